fn try(result: Result(a, e), then: fn(a) -> Result(b, e)) -> Result(b, e) {
  case result {
    Ok(value) -> then(value)
    Error(error) -> Error(error)
  }
}

fn divide(top: Int, bottom: Int) -> Result(#(Int, Int), String) {
  case bottom {
    0 -> Error("division by zero")
    _ -> Ok(#(top / bottom, top % bottom))
  }
}

pub fn main() {
  echo {
    use #(whole, rest) <- try(divide(17, 5))
    use _ <- try(divide(whole, rest - 2))
    Ok(whole)
  }
}
