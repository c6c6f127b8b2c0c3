#![feature(min_generic_const_args)]
static SIZE: usize = 4;
struct Buffer<const N: usize>;
impl Buffer<SIZE> {}
