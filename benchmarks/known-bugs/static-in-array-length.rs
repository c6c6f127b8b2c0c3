#![feature(min_generic_const_args)]
static SIZE: usize = 4;
fn fill(_: [u8; SIZE]) {}
