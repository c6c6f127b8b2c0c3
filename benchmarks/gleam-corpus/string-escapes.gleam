pub fn main() {
  echo "tab\there \"quoted\" back\\slash\n"
  echo "\u{1F600}" <> "é" <> "\u{7}"
  echo case "\u{61}b" {
    "ab" -> "same"
    _ -> "other"
  }
}
