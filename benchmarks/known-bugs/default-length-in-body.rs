#![feature(generic_const_exprs)]
struct Row<const A: usize, const B: usize = { A + 1 }> where Self: Sized;
fn first<const A: u32>() { let _: Row<A>; }
