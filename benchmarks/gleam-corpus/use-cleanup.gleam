fn with_resource(name: String, body: fn(String, Int) -> a) -> a {
  echo "open " <> name
  let result = body(name, 7)
  echo "close " <> name
  result
}

pub fn main() {
  use name, handle <- with_resource("outer")
  use name, _ <- with_resource(name <> " inner")
  echo #(name, handle)
}
