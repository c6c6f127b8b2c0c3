pub fn main() {
  let assert [first, second, ..rest] = [1, 2, 3]
  let assert Ok(#(name, _)) = Ok(#("pair", first)) as "must be a pair"
  let assert "pa" <> ending = name
  echo #(second, rest, ending)
}
