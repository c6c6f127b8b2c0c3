//! SIMD vectors of sixteen floats, in the best instruction set detected at run time.

#[cfg(target_arch = "x86_64")]
mod x86;

pub const WIDTH: usize = 16;

/// A vector of [`WIDTH`] floats. Its implementations are private, and [`dispatch`] hands one to
/// a kernel only after checking the processor, which is what makes their intrinsics sound.
pub trait Lanes: Copy {
    /// How many accumulator vectors fit in the registers alongside their operands.
    const SUMS: usize;

    type Int: IntLanes;

    fn splat(value: f32) -> Self;
    fn load(values: &[f32; WIDTH]) -> Self;
    /// The bf16 numbers in the low halves of `pairs`, or those in the high halves.
    fn widen(pairs: &[u32; WIDTH], is_high: bool) -> Self;
    /// `self * factor + sum`.
    fn mul_add(self, factor: Self, sum: Self) -> Self;
    fn to_array(self) -> [f32; WIDTH];
}

/// A vector of [`WIDTH`] integer lanes, each holding two 16-bit numbers or one 32-bit sum.
pub trait IntLanes: Copy {
    fn splat(pair: [i16; 2]) -> Self;
    fn widen(pairs: &[[i8; 2]; WIDTH]) -> Self;
    /// In each lane, both products of the pairs, plus `sum`.
    fn mul_add(self, factor: Self, sum: Self) -> Self;
    fn to_sums(self) -> [i32; WIDTH];
}

/// Work to be compiled once for each instruction set. `run` must be `#[inline(always)]`.
pub trait Kernel {
    fn run<L: Lanes>(self);
}

/// pulp gives out each of its tokens only on a processor that has those instructions.
#[derive(Clone, Copy)]
enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    Portable,
}

/// The instruction sets that this processor has, best first.
fn available() -> impl Iterator<Item = InstructionSet> {
    let sets = [
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V4::try_new().map(InstructionSet::Avx512),
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V3::try_new().map(InstructionSet::Avx2),
        Some(InstructionSet::Portable),
    ];
    sets.into_iter().flatten()
}

fn best() -> InstructionSet {
    available().next().unwrap_or(InstructionSet::Portable)
}

pub fn instruction_set() -> &'static str {
    match best() {
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2(_) => "avx2",
        InstructionSet::Portable => "portable",
    }
}

/// Writes `values` as the vector at `index` in `target`, as far as `target` goes.
#[inline(always)]
pub fn store(target: &mut [f32], index: usize, values: [f32; WIDTH]) {
    let target = target.get_mut(index * WIDTH..).unwrap_or_default();
    match target.first_chunk_mut() {
        Some(whole) => *whole = values,
        None => target.copy_from_slice(&values[..target.len()]),
    }
}

pub fn dispatch(kernel: impl Kernel) {
    best().run(kernel);
}

/// A way to run a kernel in each instruction set that this processor has.
#[cfg(test)]
pub fn every_dispatch<K: Kernel>() -> impl Iterator<Item = impl Fn(K)> {
    available().map(|set| move |kernel| set.run(kernel))
}

impl InstructionSet {
    fn run(self, kernel: impl Kernel) {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(token) => x86::with_avx512(token, kernel),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(token) => x86::with_avx2(token, kernel),
            Self::Portable => kernel.run::<Portable>(),
        }
    }
}

/// Plain arrays, which the compiler vectorises; on Arm, to NEON.
#[derive(Clone, Copy)]
struct Portable([f32; WIDTH]);

#[derive(Clone, Copy)]
struct PortableInt([i32; WIDTH]);

#[inline(always)]
fn joined([low, high]: [i16; 2]) -> i32 {
    i32::from(low.cast_unsigned()) | i32::from(high) << 16
}

impl IntLanes for PortableInt {
    #[inline(always)]
    fn splat(pair: [i16; 2]) -> Self {
        Self([joined(pair); WIDTH])
    }

    #[inline(always)]
    fn widen(pairs: &[[i8; 2]; WIDTH]) -> Self {
        Self(pairs.map(|pair| joined(pair.map(i16::from))))
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        Self(std::array::from_fn(|lane| {
            let (a, b) = (self.0[lane], factor.0[lane]);
            sum.0[lane] + i32::from(a as i16) * i32::from(b as i16) + (a >> 16) * (b >> 16)
        }))
    }

    #[inline(always)]
    fn to_sums(self) -> [i32; WIDTH] {
        self.0
    }
}

impl Lanes for Portable {
    const SUMS: usize = 4;

    type Int = PortableInt;

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; WIDTH])
    }

    #[inline(always)]
    fn load(values: &[f32; WIDTH]) -> Self {
        Self(*values)
    }

    #[inline(always)]
    fn widen(pairs: &[u32; WIDTH], is_high: bool) -> Self {
        Self(pairs.map(|pair| {
            f32::from_bits(if is_high {
                pair & 0xFFFF_0000
            } else {
                pair << 16
            })
        }))
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        // An x86 without AVX2 has no fused instruction, and emulating one is far too slow.
        Self(std::array::from_fn(|lane| {
            match cfg!(target_arch = "x86_64") {
                true => self.0[lane] * factor.0[lane] + sum.0[lane],
                false => self.0[lane].mul_add(factor.0[lane], sum.0[lane]),
            }
        }))
    }

    #[inline(always)]
    fn to_array(self) -> [f32; WIDTH] {
        self.0
    }
}
