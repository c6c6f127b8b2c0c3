fn read(bytes: BitArray) -> Float {
  case bytes {
    <<value:float>> -> value
    <<value:float-size(32)-little>> -> value
    _ -> 0.0
  }
}

pub fn main() {
  echo read(<<2.5:float>>)
  echo read(<<0.25:float-size(32)-little>>)
  echo <<1.5:float-size(16)>>
}
