pub type Tagged(a) {
  Tagged(Int, label: String, value: a)
}

pub fn main() {
  let number = Tagged(1, label: "count", value: 3)
  let text = Tagged(..number, value: "three")
  echo text
  echo Tagged(..text, label: text.value).label
}
