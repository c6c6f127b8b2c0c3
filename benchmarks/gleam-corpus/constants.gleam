const limit = 10

const greeting = "hello" <> ", " <> "you"

const origin = #(0, [limit, 2], <<1, 2:4>>)

const action = double

fn double(number: Int) -> Int {
  number * 2
}

pub fn main() {
  echo origin
  echo case action(7) {
    number if number > limit -> greeting
    _ -> ""
  }
}
