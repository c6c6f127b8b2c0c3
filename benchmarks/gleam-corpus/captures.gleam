fn between(low: Int, value: Int, high: Int) -> Bool {
  low <= value && value <= high
}

pub fn main() {
  let is_digit = between(0, _, 9)
  let pair_with_one = fn(a, b) { #(a, b) }(1, _)
  echo #(is_digit(4), is_digit(12))
  echo pair_with_one("x")
}
