fn counter(start: Int, step: Int) -> fn(Int) -> Int {
  let start = start * 10
  fn(times) { start + step * times }
}

pub fn main() {
  let step = 3
  let count = counter(1, step)
  let step = fn(step) { count(step) + step }
  echo #(count(0), step(2))
}
