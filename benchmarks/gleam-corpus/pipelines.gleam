fn subtract(from total: Int, take amount: Int) -> Int {
  total - amount
}

fn adder(amount: Int) -> fn(Int) -> Int {
  fn(number) { number + amount }
}

pub fn main() {
  20
  |> subtract(3)
  |> subtract(100, _)
  |> echo
  |> adder(1)
  |> fn(number) { [number] }
  |> echo as "at the end"
}
