#![feature(min_generic_const_args)]
trait Length { type const LEN: usize; }
impl Length for u8 { type const LEN: bool = true; }
const SIZE: usize = u8::LEN + 1;
