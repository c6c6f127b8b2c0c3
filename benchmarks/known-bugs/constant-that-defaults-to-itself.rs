#![feature(generic_const_exprs)]
fn grow<const N: usize = N>() -> [u8; N + 1] { loop {} }
