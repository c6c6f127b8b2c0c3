#![feature(generic_const_exprs)]
struct Row<const A: usize, const B: usize = { A + 1 }> where Self: Sized;
impl<const A: u32> Row<A> {}
