fn tokens(text: String, found: List(String)) -> List(String) {
  case text {
    "let" as word <> rest | "fn" as word <> rest -> tokens(rest, [word, ..found])
    " " <> rest -> tokens(rest, found)
    "" -> found
    other -> [other, ..found]
  }
}

pub fn main() {
  echo tokens("let fn x", [])
}
