type Pair(a) =
  #(a, a)

fn swap(pair: Pair(a)) -> Pair(a) {
  #(pair.1, pair.0)
}

pub fn main() {
  let nested = #(swap(#(1, 2)), #("a", #(True, Nil)))
  let #(#(first, _), #(_, inner)) = nested
  echo #(first, inner.0, nested.1.0, #())
}
