#![feature(transmutability)]
enum Level { Low }
impl<T: std::mem::TransmuteFrom<Level>> Default for T {}
