pub type Point {
  Point(x: Int, y: Int)
}

pub type Line {
  Line(start: Point, end: Point)
}

pub fn main() {
  let line = Line(Point(0, 1), Point(4, 5))
  let moved = Line(..line, end: Point(..line.end, y: line.start.y))
  let Line(end: Point(x:, y: height), ..) = moved
  echo #(moved, x, height)
}
