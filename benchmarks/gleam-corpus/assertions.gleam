fn halve(number: Int) -> Int {
  assert number % 2 == 0 as "the number must be even"
  number / 2
}

pub fn main() {
  let half = halve(10)
  assert half > 1
  assert !{ half == 0 } || half < 0
  echo half
}
