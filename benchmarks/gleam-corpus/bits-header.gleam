pub type Packet {
  Packet(version: Int, kind: Int, body: BitArray)
}

fn decode(bytes: BitArray) -> Result(Packet, Nil) {
  case bytes {
    <<version:4, kind:4, length, body:bytes-size(length), _:bits>> ->
      Ok(Packet(version:, kind:, body:))
    _ -> Error(Nil)
  }
}

pub fn main() {
  echo decode(<<0x21, 2, 200, 201, 7>>)
  echo decode(<<0x21, 9>>)
}
