#![feature(generic_const_parameter_types, generic_const_exprs)]
fn table<const N: usize, const ROW: [u8; N * 2]>() {}
