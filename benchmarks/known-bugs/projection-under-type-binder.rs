//@ compile-flags: -Znext-solver=globally
#![feature(non_lifetime_binders)]
trait Has { type Part; }
fn all() where for<T> <T as Has>::Part: Copy { const {} }
