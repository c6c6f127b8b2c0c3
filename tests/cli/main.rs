//! The `clozebench` command as a user meets it, on the real rustc and the real model.

mod ablations;
mod checkpoints;
mod compare;
mod compilers;
mod confinement;
mod contamination;
mod corpus;
mod coverage;
mod coverage_runs;
mod differential;
mod documents;
mod findings;
mod fuzzers;
mod generators;
mod http;
mod llvm;
mod models;
mod mutants;
mod oracle;
mod real_rustc;
mod reports;
mod runs;
mod served;
mod support;
mod toy;
mod training;
