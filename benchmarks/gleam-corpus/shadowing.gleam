fn value() -> Int {
  1
}

pub fn main() {
  let value = value() + 1
  let other = case value + 1 {
    3 as value -> value * 2
    value -> value
  }
  let value = [value, other]
  echo value
}
