import gleam.{Error as Failure}

pub type Outcome {
  Ok
  Skipped
}

pub fn main() {
  let results = [gleam.Ok(Ok), Failure(Skipped)]
  echo case results {
    [gleam.Ok(Ok), Failure(reason)] -> reason
    _ -> Ok
  }
}
