fn classify(pair: #(Int, Int)) -> String {
  case pair {
    #(0, n) | #(n, 0) if n > 5 -> "far along an axis"
    #(0, _) | #(_, 0) -> "on an axis"
    #(1, 1) | #(2, 2) | #(3, 3) -> "diagonal"
    _ -> "elsewhere"
  }
}

pub fn main() {
  echo [classify(#(0, 9)), classify(#(2, 0)), classify(#(2, 2))]
}
