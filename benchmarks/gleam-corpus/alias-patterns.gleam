pub type Shape {
  Circle(radius: Int)
  Square(side: Int)
}

fn larger(shapes: #(Shape, Shape)) -> Shape {
  case shapes {
    #(Circle(a) as first, Circle(b)) if a > b -> first
    #(_, Square(_) as second) -> second
    #(first, _) -> first
  }
}

pub fn main() {
  echo larger(#(Circle(3), Circle(1)))
  echo larger(#(Circle(3), Square(side: 2)))
}
