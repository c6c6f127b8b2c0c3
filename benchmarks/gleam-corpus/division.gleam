pub fn main() {
  let zero = 0
  echo #(7 / 2, -7 / 2, 7 / zero)
  echo #(7 % 3, -7 % 3, 7 % zero)
  echo #(1.0 /. 4.0, 1.0 /. 0.0)
}
