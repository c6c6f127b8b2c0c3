fn range(from start: Int, to end: Int, by step: Int) -> List(Int) {
  case start > end {
    True -> []
    False -> [start, ..range(by: step, to: end, from: start + step)]
  }
}

pub fn main() {
  let by = 3
  echo range(1, by:, to: 10)
}
