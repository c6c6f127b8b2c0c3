fn fold(over list: List(a), from initial: b, with combine: fn(b, a) -> b) -> b {
  case list {
    [] -> initial
    [first, ..rest] -> fold(rest, combine(initial, first), combine)
  }
}

pub fn main() {
  echo fold(["a", "b", "c"], with: fn(all, one) { one <> all }, from: "")
  echo [1, 2, 3] |> fold([], fn(all, one) { [one * one, ..all] })
}
