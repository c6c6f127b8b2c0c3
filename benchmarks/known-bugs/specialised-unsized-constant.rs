#![feature(specialization)]
trait Zero { type Value; const ZERO: Self::Value; }
impl<T> Zero for T { default type Value = u8; const ZERO: Self::Value = loop {}; }
impl Zero for u8 { type Value = str; }
fn main() { let _ = u8::ZERO; }
