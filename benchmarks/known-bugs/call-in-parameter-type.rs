#![feature(generic_const_parameter_types, generic_const_exprs, inline_const)]
fn table<const N: usize, const ROW: [u8; { table::<1, N>; 1 }]>() {}
