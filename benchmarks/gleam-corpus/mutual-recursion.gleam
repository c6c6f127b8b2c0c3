fn is_even(number: Int) -> Bool {
  case number <= 0 {
    True -> True
    False -> is_odd(number - 1)
  }
}

fn is_odd(number: Int) -> Bool {
  number > 0 && is_even(number - 1)
}

pub fn main() {
  echo #(is_even(10), is_odd(7), is_even(3))
}
