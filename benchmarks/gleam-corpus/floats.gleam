fn clamp(value: Float, low low: Float, high high: Float) -> Float {
  case value {
    _ if value <. low -> low
    _ if value >=. high -> high
    0.5 -> 0.75
    _ -> value *. 1.5 -. 0.125
  }
}

pub fn main() {
  echo [clamp(0.5, 0.0, 1.0), clamp(100_000.0, high: 2.0e1, low: 1.0)]
}
