pub fn main() {
  let width = 12
  let flags = <<1:1, 0:1, 5:6>>
  echo <<flags:bits, 300:size(width), 9:4>>
  echo <<258:16-little, 258:16-big>>
  echo <<-1:size(2)-unit(4)>>
}
