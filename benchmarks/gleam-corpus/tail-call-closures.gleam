fn collect(count: Int, made: List(fn() -> Int)) -> List(fn() -> Int) {
  case count <= 0 {
    True -> made
    False -> collect(count - 1, [fn() { count * count }, ..made])
  }
}

pub fn main() {
  case collect(3, []) {
    [first, second, ..] -> echo first() + second()
    _ -> 0
  }
}
