fn merge(left: List(Int), right: List(Int)) -> List(Int) {
  case left, right {
    [], rest | rest, [] -> rest
    [a, ..left], [b, ..] if a <= b -> [a, ..merge(left, right)]
    _, [b, ..right] -> [b, ..merge(left, right)]
  }
}

pub fn main() {
  echo merge([1, 4, 9], [2, 3, 10])
}
