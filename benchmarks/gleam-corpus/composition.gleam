fn compose(first: fn(a) -> b, second: fn(b) -> c) -> fn(a) -> c {
  fn(value) { second(first(value)) }
}

fn twice(function: fn(a) -> a) -> fn(a) -> a {
  compose(function, function)
}

pub fn main() {
  echo twice(twice(fn(n) { n + 3 }))(0)
  echo compose(fn(text) { text <> "!" }, Ok)("hey")
}
