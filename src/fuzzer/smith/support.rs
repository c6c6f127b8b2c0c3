//! The fixed text around the generated items: the checksum, and helpers that some programs use.

const PRELUDE: &str = "\
#![allow(warnings, arithmetic_overflow, unconditional_panic)]

use std::convert::TryFrom;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{cell::Cell, fmt::Debug, rc::Rc};

thread_local!(static CHECKSUM: Cell<u64> = Cell::new(0));
static DROPPED: AtomicU64 = AtomicU64::new(0);

const fn mix(sum: u64, word: u64) -> u64 {
    (sum.rotate_left(23) ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn record(word: u64) {
    CHECKSUM.with(|sum| sum.set(mix(sum.get(), word)));
}

macro_rules! absorb {
    ($($value:expr),+ $(,)?) => { $(record($value.digest());)+ };
}

trait Digest {
    fn digest(&self) -> u64;
}

trait Value: Digest + Clone + Debug + Default + PartialOrd + 'static {}
impl<T> Value for T where T: Digest + Clone + Debug + Default + PartialOrd + 'static {}

macro_rules! digest {
    ($generics:tt $ty:ty, $($more:ty),+ => $($rule:tt)+) => {
        digest!($generics $ty => $($rule)+);
        digest!($generics $($more),+ => $($rule)+);
    };
    ([$($generics:tt)*] $ty:ty => |$value:ident| $body:expr) => {
        impl<$($generics)*> Digest for $ty {
            fn digest(&self) -> u64 {
                let $value = self;
                $body
            }
        }
    };
}

digest!([] u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, bool, char => |v| *v as u64);
digest!([] u128, i128 => |v| mix((*v >> 64) as u64, *v as u64));
digest!([] f32, f64 => |v| if v.is_nan() { 1 } else { v.to_bits() as u64 });
digest!([] str, String => |v| v.as_bytes().digest());
digest!([T: Digest + ?Sized] &T, Box<T>, Rc<T> => |v| T::digest(v));
digest!([T: Digest] [T], Vec<T>, Option<T> => |v| v.iter().fold(7, |sum, it| mix(sum, it.digest())));
digest!([T: Digest, const N: usize] [T; N] => |v| v[..].digest());
digest!([T: Digest, E: Digest] Result<T, E> => |v| v.as_ref().map_or_else(|e| !e.digest(), T::digest));
digest!([A: Digest] (A,) => |v| v.0.digest());
digest!([A: Digest, B: Digest] (A, B) => |v| mix(v.0.digest(), v.1.digest()));
digest!([A: Digest, B: Digest, C: Digest] (A, B, C) => |v| mix((&v.0, &v.1).digest(), v.2.digest()));";

const MAIN: &str = r#"fn main() {
    run();
    let checksum = mix(CHECKSUM.with(Cell::get), DROPPED.load(Ordering::Relaxed));
    println!("{checksum:016x}");
}"#;

/// Pairs of a marker and a helper. The helper is included if the generated items contain the
/// marker.
const HELPERS: [(&str, &str); 7] = [
    (
        "clipped(",
        "/// Keeps strings short, and the checksum aware of what is cut.
        fn clipped(text: impl AsRef<str>) -> String {
            absorb!(text.as_ref());
            text.as_ref().chars().take(12).collect()
        }",
    ),
    (
        "shuffled(",
        "fn shuffled<T, const N: usize>(mut items: [T; N], by: usize) -> [T; N] {
            for index in 0..N {
                items.swap(index, (index + by) % N);
            }
            items
        }",
    ),
    (
        "either(",
        "fn either<'a, 'b: 'a, T: ?Sized>(first: &'a T, second: &'b T, is_first: bool) -> &'a T {
            if is_first { first } else { second }
        }",
    ),
    (
        "Guard(",
        "struct Guard(u64);

        impl Drop for Guard {
            fn drop(&mut self) {
                record(self.0);
            }
        }",
    ),
    (
        "Walk(",
        "struct Walk(u64);

        impl Iterator for Walk {
            type Item = u64;
            fn next(&mut self) -> Option<Self::Item> {
                self.0 = mix(self.0, 1);
                Some(self.0)
            }
        }",
    ),
    (
        "Lens {",
        "struct Lens<'a, T: 'a> {
            target: &'a mut T,
        }

        impl<T> std::ops::Deref for Lens<'_, T> {
            type Target = T;
            fn deref(&self) -> &T { self.target }
        }

        impl<T> std::ops::DerefMut for Lens<'_, T> {
            fn deref_mut(&mut self) -> &mut T { self.target }
        }",
    ),
    (
        ".lend()",
        "trait Lend {
            type Item<'a> where Self: 'a;
            fn lend<'a>(&'a self) -> impl DoubleEndedIterator<Item = Self::Item<'a>>;
        }

        impl<T> Lend for [T] {
            type Item<'a> = &'a T where T: 'a;
            fn lend<'a>(&'a self) -> impl DoubleEndedIterator<Item = &'a T> { self.iter() }
        }",
    ),
];

/// The whole program, for items that define `run`.
pub fn whole_program(items: &str) -> String {
    let used = HELPERS.iter().filter(|(sign, _)| items.contains(sign));
    let mut parts = vec![PRELUDE];
    parts.extend(used.map(|(_, helper)| *helper));
    parts.extend([items, MAIN]);
    parts.join("\n\n")
}
