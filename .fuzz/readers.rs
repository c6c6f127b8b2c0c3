//! The readers' own source files, without the rest of clozebench, which takes far longer to build.

#![allow(dead_code, unused)]

#[path = "../src/error.rs"]
mod error;
#[path = "../src/record/mod.rs"]
pub mod record;
#[path = "../src/syntax/mod.rs"]
pub mod syntax;

#[path = "../src/corpus"]
pub mod corpus {
    pub mod directives;
    mod flags;
    mod platform;
}

#[path = "../src/coverage"]
pub mod coverage {
    mod bytes;
    pub mod profile;
}

#[path = "../src/store"]
pub mod store {
    pub mod log;
}
