fn describe(list: List(List(Int))) -> Int {
  case list {
    [] -> 0
    [[]] -> 1
    [[only]] -> only
    [[first, ..], [second, ..], ..] -> first * second
    [_, ..rest] -> describe(rest) - 1
  }
}

pub fn main() {
  echo [describe([[7]]), describe([[2], [3, 4]]), describe([[], []])]
}
