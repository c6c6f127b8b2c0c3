//@ edition:2024
#![feature(gen_blocks)]
fn main() { let _ = async gen || 0; }
