pub fn main() {
  let size = 2
  let area = {
    let size = size + 1
    let other = {
      let size = size * 2
      size - 1
    }
    size * other
  }
  echo #(size, area, { 1 + 2 } * 3)
}
