pub type Option(a) {
  Some(a)
  None
}

fn map(option: Option(a), function: fn(a) -> b) -> Option(b) {
  case option {
    Some(value) -> Some(function(value))
    None -> None
  }
}

pub fn main() {
  echo map(Some(2), Some)
  echo map(None, fn(number) { number + 1 }) == None
}
