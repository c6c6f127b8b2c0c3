#![feature(min_generic_const_args)]
fn buffer() -> [u8; buffer] { loop {} }
fn main() {}
