#![feature(transmutability)]
impl<T, const N: usize> Default for T where [u8; N]: std::mem::TransmuteFrom<u8> {}
