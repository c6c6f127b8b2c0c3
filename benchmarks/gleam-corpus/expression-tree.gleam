pub type Term {
  Number(Int)
  Add(Term, Term)
  Negate(Term)
}

fn simplify(term: Term) -> Term {
  case term {
    Negate(Negate(inner)) -> simplify(inner)
    Add(Number(0), other) | Add(other, Number(0)) -> simplify(other)
    Add(Number(a), Number(b)) -> Number(a + b)
    _ -> term
  }
}

pub fn main() {
  echo simplify(Negate(Negate(Add(Number(0), Add(Number(2), Number(3))))))
}
