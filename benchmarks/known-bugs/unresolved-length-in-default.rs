#![feature(generic_const_exprs)]
fn make<T = Vec<[u8; LIMIT]>>() {}
fn main() { make::<2>(); }
