fn sum(numbers: List(Int), total: Int) -> Int {
  case numbers {
    [] -> total
    [first, ..rest] -> sum(rest, total + first)
  }
}

pub fn main() {
  echo sum([3, 5, 8], 0)
  echo sum([], -1)
}
