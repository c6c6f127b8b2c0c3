fn noisy(value: Bool) -> Bool {
  echo value
}

pub fn main() {
  echo noisy(False) && noisy(True)
  echo noisy(True) || noisy(False)
  echo !noisy(False) == { 1 < 2 }
}
