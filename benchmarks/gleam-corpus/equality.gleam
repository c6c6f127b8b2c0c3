pub type Colour {
  Red
  Mixed(List(Colour))
}

pub fn main() {
  echo Mixed([Red, Mixed([])]) == Mixed([Red, Mixed([])])
  echo #(1, "a") != #(1, "b")
  echo <<1, 2>> == <<258:16>>
  echo Ok(Nil) == Error(Red)
}
