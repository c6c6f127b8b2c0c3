fn both_ways(bytes: BitArray) -> #(Int, Int) {
  let assert <<signed:16-signed-little>> = bytes
  let assert <<unsigned:16>> = bytes
  #(signed, unsigned)
}

pub fn main() {
  echo both_ways(<<254, 255>>)
}
