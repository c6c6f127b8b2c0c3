//! The readers' own source files, without the rest of clozebench, which takes far longer to build.

#![allow(dead_code, unused)]

#[path = "../src/util"]
mod util {
    pub mod choice;
    pub mod error;
    pub mod text;
    pub mod units;
}

#[path = "../src/record/mod.rs"]
pub mod record;

/// The one type that the reader of profiles takes from `src/process`.
mod process {
    pub struct CounterFile {
        pub name: std::ffi::OsString,
        pub bytes: std::ops::Range<usize>,
    }
}

#[path = "../src/language"]
pub mod language {
    pub mod rust {
        pub mod directives;
        mod flags;
        mod platform;
        pub mod syntax;
    }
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
