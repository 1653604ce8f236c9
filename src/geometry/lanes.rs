//! Eight numbers or vectors at once, in single or double precision.

use fearless_simd::{Simd, SimdFloatElement, f32x8, f64x8, prelude::*};

use super::Vector;

pub(super) const WIDTH: usize = 8;

/// A precision to work in.
pub(super) trait Real: SimdFloatElement + Into<f64> + Send + Sync {
    type Lanes<S: Simd>: SimdFloat<S, Element = Self, Array = [Self; WIDTH]>;
    const EPSILON: f64;
    const TINY: Self;
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    type Lanes<S: Simd> = f32x8<S>;
    const EPSILON: f64 = f32::EPSILON as f64;
    const TINY: Self = f32::MIN_POSITIVE;
    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    type Lanes<S: Simd> = f64x8<S>;
    const EPSILON: f64 = f64::EPSILON;
    const TINY: Self = f64::MIN_POSITIVE;
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

// Plain loops throughout: a closure would be compiled without the vector instructions.

#[inline(always)]
pub(super) fn dot<S: Simd, V: SimdFloat<S>, const D: usize>(a: &[V; D], b: &[V; D]) -> V {
    let mut sum = a[0] * b[0];
    for k in 1..D {
        sum += a[k] * b[k];
    }
    sum
}

#[inline(always)]
pub(super) fn minus<S: Simd, V: SimdFloat<S>, const D: usize>(mut a: [V; D], b: &[V; D]) -> [V; D] {
    for k in 0..D {
        a[k] -= b[k];
    }
    a
}

#[inline(always)]
pub(super) fn load<S: Simd, T: Real, const D: usize>(simd: S, lanes: &[[T; WIDTH]; D]) -> [T::Lanes<S>; D] {
    let mut wide = [T::Lanes::splat(simd, T::default()); D];
    for k in 0..D {
        wide[k] = T::Lanes::load_array(simd, lanes[k]);
    }
    wide
}

#[inline(always)]
pub(super) fn splat<S: Simd, T: Real, const D: usize>(simd: S, v: &Vector<D>) -> [T::Lanes<S>; D] {
    let mut wide = [T::Lanes::splat(simd, T::default()); D];
    for k in 0..D {
        wide[k] = T::Lanes::splat(simd, T::of(v[k]));
    }
    wide
}
