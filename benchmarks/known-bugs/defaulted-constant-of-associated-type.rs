#![feature(generic_const_exprs)]
trait Store {
    type Slot<const N: usize = { 1 + 1 }, T>;
    fn slot<T>() -> Self::Slot;
}
impl Store for () { fn slot<T>() {} }
