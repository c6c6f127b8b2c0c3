#![feature(return_type_notation)]
trait Fetch { fn get<'a>() -> impl Sized; }
fn spawn<T: for<'b> Fetch>() where T::get(..): Fetch {}
