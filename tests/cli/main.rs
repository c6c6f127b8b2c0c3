//! The `clozebench` command as a user meets it, on the real rustc and the real model.
//!
//! A test that lacks a tool passes after printing a line that starts with `SKIPPED` and says how to
//! get the tool. If the variable `CI` is set, it fails instead. See `support::Need`.

mod ablations;
mod agents;
mod budgets;
mod bugs;
mod checkpoints;
mod compare;
mod compilers;
mod confinement;
mod contamination;
mod corpora;
mod corpus;
mod coverage;
mod coverage_runs;
mod detection;
mod dialects;
mod differential;
mod documents;
mod findings;
mod focus;
mod fuzzers;
mod gate;
mod generators;
mod gleam;
mod gleam_runs;
mod growing;
mod http;
mod hunting;
mod install;
mod known_bugs;
mod library;
mod limits;
mod llvm;
mod models;
mod mutants;
mod oracle;
mod pairing;
mod protocols;
mod rankings;
mod real_rustc;
mod reports;
mod resume;
mod reuse;
mod runs;
mod served;
mod shortcuts;
mod slurm;
mod support;
mod toy;
mod training;
mod warm;
