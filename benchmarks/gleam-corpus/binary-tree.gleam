pub type Tree(a) {
  Leaf
  Node(left: Tree(a), value: a, right: Tree(a))
}

fn insert(tree: Tree(Int), new: Int) -> Tree(Int) {
  case tree {
    Leaf -> Node(Leaf, new, Leaf)
    Node(left:, value:, right:) if new < value ->
      Node(insert(left, new), value, right)
    Node(right:, ..) -> Node(..tree, right: insert(right, new))
  }
}

pub fn main() {
  echo Leaf |> insert(2) |> insert(1) |> insert(3)
}
