pub opaque type Queue(a) {
  Queue(front: List(a), back: List(a))
}

fn push(queue: Queue(a), item: a) -> Queue(a) {
  Queue(..queue, back: [item, ..queue.back])
}

fn turn(queue: Queue(a)) -> Queue(a) {
  case queue {
    Queue(back: [], ..) -> queue
    Queue(front, [last, ..back]) -> turn(Queue([last, ..front], back))
  }
}

pub fn main() {
  echo Queue([], []) |> push("a") |> push("b") |> turn
}
