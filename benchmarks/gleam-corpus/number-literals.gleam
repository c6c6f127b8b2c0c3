pub fn main() {
  echo [0xFF, 0o17, 0b1010, 1_000_000, -42]
  echo [1.5e3, 2.0e-2, 10.]
  echo case 0x10 {
    16 -> -{ 3 - 5 }
    _ -> 0
  }
}
