pub type Class {
  Class(new: Int, end: String)
}

fn delete(this: Class, receive: Int) -> Class {
  let class = this.new - receive
  Class(..this, new: class)
}

pub fn main() {
  let await = Class(new: 5, end: "when")
  echo delete(await, 2)
}
