//! Everything that depends on the language of the programs under test.

pub mod rust;
