//! The SIMD vector traits, implemented in AVX-512 and in AVX2.

// SAFETY, for every block below: the processor has the instructions (see `Lanes`), and each
// transmute is between vectors and arrays of the same size, of which any bits are valid.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{IntLanes, Kernel, Lanes, WIDTH, joined};

pub fn with_avx512(token: pulp::x86::V4, kernel: impl Kernel) {
    token.vectorize(
        #[inline(always)]
        || kernel.run::<Avx512>(),
    );
}

pub fn with_avx2(token: pulp::x86::V3, kernel: impl Kernel) {
    token.vectorize(
        #[inline(always)]
        || kernel.run::<Avx2>(),
    );
}

#[derive(Clone, Copy)]
struct Avx512(__m512);

impl Lanes for Avx512 {
    const SUMS: usize = 16;

    type Int = Avx512Int;

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(unsafe { _mm512_set1_ps(value) })
    }

    #[inline(always)]
    fn load(values: &[f32; WIDTH]) -> Self {
        Self(unsafe { transmute::<[f32; WIDTH], __m512>(*values) })
    }

    #[inline(always)]
    fn widen(pairs: &[u32; WIDTH], is_high: bool) -> Self {
        unsafe {
            let pairs = transmute::<[u32; WIDTH], __m512i>(*pairs);
            Self(_mm512_castsi512_ps(match is_high {
                true => _mm512_and_si512(pairs, _mm512_set1_epi32(-0x1_0000)),
                false => _mm512_slli_epi32::<16>(pairs),
            }))
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        Self(unsafe { _mm512_fmadd_ps(self.0, factor.0, sum.0) })
    }

    #[inline(always)]
    fn to_array(self) -> [f32; WIDTH] {
        unsafe { transmute(self.0) }
    }
}

#[derive(Clone, Copy)]
struct Avx2([__m256; 2]);

impl Lanes for Avx2 {
    const SUMS: usize = 6;

    type Int = Avx2Int;

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([unsafe { _mm256_set1_ps(value) }; 2])
    }

    #[inline(always)]
    fn load(values: &[f32; WIDTH]) -> Self {
        Self(unsafe { transmute::<[f32; WIDTH], [__m256; 2]>(*values) })
    }

    #[inline(always)]
    fn widen(pairs: &[u32; WIDTH], is_high: bool) -> Self {
        unsafe {
            let [first, second] = transmute::<[u32; WIDTH], [__m256i; 2]>(*pairs);
            let mask = _mm256_set1_epi32(-0x1_0000);
            Self(transmute::<[__m256i; 2], [__m256; 2]>(match is_high {
                true => [
                    _mm256_and_si256(first, mask),
                    _mm256_and_si256(second, mask),
                ],
                false => [
                    _mm256_slli_epi32::<16>(first),
                    _mm256_slli_epi32::<16>(second),
                ],
            }))
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        unsafe {
            Self([
                _mm256_fmadd_ps(self.0[0], factor.0[0], sum.0[0]),
                _mm256_fmadd_ps(self.0[1], factor.0[1], sum.0[1]),
            ])
        }
    }

    #[inline(always)]
    fn to_array(self) -> [f32; WIDTH] {
        unsafe { transmute(self.0) }
    }
}

#[derive(Clone, Copy)]
struct Avx512Int(__m512i);

impl IntLanes for Avx512Int {
    #[inline(always)]
    fn splat(pair: [i16; 2]) -> Self {
        Self(unsafe { _mm512_set1_epi32(joined(pair)) })
    }

    #[inline(always)]
    fn widen(pairs: &[[i8; 2]; WIDTH]) -> Self {
        Self(unsafe { _mm512_cvtepi8_epi16(transmute::<[[i8; 2]; WIDTH], __m256i>(*pairs)) })
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        Self(unsafe { _mm512_add_epi32(_mm512_madd_epi16(self.0, factor.0), sum.0) })
    }

    #[inline(always)]
    fn to_sums(self) -> [i32; WIDTH] {
        unsafe { transmute(self.0) }
    }
}

#[derive(Clone, Copy)]
struct Avx2Int([__m256i; 2]);

impl IntLanes for Avx2Int {
    #[inline(always)]
    fn splat(pair: [i16; 2]) -> Self {
        Self([unsafe { _mm256_set1_epi32(joined(pair)) }; 2])
    }

    #[inline(always)]
    fn widen(pairs: &[[i8; 2]; WIDTH]) -> Self {
        unsafe {
            let [first, second] = transmute::<[[i8; 2]; WIDTH], [__m128i; 2]>(*pairs);
            Self([_mm256_cvtepi8_epi16(first), _mm256_cvtepi8_epi16(second)])
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, sum: Self) -> Self {
        unsafe {
            Self([
                _mm256_add_epi32(_mm256_madd_epi16(self.0[0], factor.0[0]), sum.0[0]),
                _mm256_add_epi32(_mm256_madd_epi16(self.0[1], factor.0[1]), sum.0[1]),
            ])
        }
    }

    #[inline(always)]
    fn to_sums(self) -> [i32; WIDTH] {
        unsafe { transmute(self.0) }
    }
}
