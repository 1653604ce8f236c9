//! Closest points and line crossings for eight cells at once.
//!
//! No operation is fused or reordered, so every processor gives the same bits.

use fearless_simd::{Simd, prelude::*};

use super::lanes::{Real, WIDTH, dot, load, minus};

#[derive(Clone)]
#[repr(align(32))]
pub(super) struct Packet<T, const D: usize> {
    /// By corner, then by axis.
    corners: [[[T; WIDTH]; D]; D],
    pub normals: [[T; WIDTH]; D],
    pub areas: [T; WIDTH],
}

/// A cost for each cell, and the barycentric coordinates of the second and third corners where it is reached.
pub(super) type Costs<V> = (V, [V; 2]);

/// A triangle counts as its edges alone if the squared sine of its first angle is under this many epsilons.
const THINNEST: f64 = 45.0;

/// `a / b` held between 0 and 1, and 0 on an edge of no length.
#[inline(always)]
fn fraction<S: Simd, T: Real>(a: T::Lanes<S>, b: T::Lanes<S>) -> T::Lanes<S> {
    (a / b.max(T::TINY)).max(T::of(0.0)).min(T::of(1.0))
}

impl<T: Real, const D: usize> Packet<T, D> {
    /// Packs up to eight cells. The last one fills the spare lanes, and never wins a tie.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, points: &[[T; D]], cells: &[[u32; D]]) -> Self {
        let mut corners = [[[T::default(); WIDTH]; D]; D];
        for lane in 0..WIDTH {
            for (corner, &vertex) in corners.iter_mut().zip(&cells[lane.min(cells.len() - 1)]) {
                corner.iter_mut().zip(&points[vertex as usize]).for_each(|(axis, x)| axis[lane] = *x);
            }
        }
        let first = load(simd, &corners[0]);
        let (u, v) = (minus(load(simd, &corners[1]), &first), minus(load(simd, &corners[D - 1]), &first));
        let mut normal = u;
        for k in 0..D {
            let (i, j) = ((k + 1) % D, (k + 2) % D);
            normal[k] = if D == 2 { u[i] * T::of([1.0, -1.0][k % 2]) } else { u[i] * v[j] - u[j] * v[i] };
        }
        let length = dot(&normal, &normal).sqrt().max(T::TINY);
        let mut normals = corners[0];
        for k in 0..D {
            normals[k] = (normal[k] / length).to_array();
        }
        Self { corners, normals, areas: (length * T::of(1.0 / (D - 1) as f64)).to_array() }
    }

    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S) -> [[f32; D]; 2] {
        let mut bounds = [[0.0; D]; 2];
        let (a, b, c) =
            (load(simd, &self.corners[0]), load(simd, &self.corners[1]), load(simd, &self.corners[D - 1]));
        for k in 0..D {
            bounds[0][k] = a[k].min(b[k]).min(c[k]).reduce_min().into() as f32;
            bounds[1][k] = a[k].max(b[k]).max(c[k]).reduce_max().into() as f32;
        }
        bounds
    }

    /// The squared distance to each cell.
    #[inline(always)]
    pub fn closest<S: Simd>(&self, simd: S, point: &[T::Lanes<S>; D]) -> Costs<T::Lanes<S>> {
        let zero = T::Lanes::splat(simd, T::of(0.0));
        let a = load(simd, &self.corners[0]);
        let (ab, ac) = (minus(load(simd, &self.corners[1]), &a), minus(load(simd, &self.corners[D - 1]), &a));
        let mut gap = minus(*point, &a);
        let (bb, pb) = (dot(&ab, &ab), dot(&gap, &ab));
        let (mut u, mut v) = (fraction::<S, T>(pb, bb), zero);
        if D == 3 {
            // The nearest of the three edges. Their squared distances share a constant term, which is left out.
            let (cc, bc, pc) = (dot(&ac, &ac), dot(&ab, &ac), dot(&gap, &ac));
            let (far_length, far_offset) = (bb - (bc + bc) + cc, pc - pb - bc + bb);
            let (on_ac, on_bc) = (fraction::<S, T>(pc, cc), fraction::<S, T>(far_offset, far_length));
            let (cost_ab, cost_ac) = (u * (u * bb - (pb + pb)), on_ac * (on_ac * cc - (pc + pc)));
            let cost_bc = bb - (pb + pb) + on_bc * (on_bc * far_length - (far_offset + far_offset));
            let better = cost_ac.simd_lt(cost_ab);
            (u, v) = (better.select(zero, u), better.select(on_ac, v));
            let better = cost_bc.simd_lt(cost_ab.min(cost_ac));
            (u, v) = (better.select(-on_bc + T::of(1.0), u), better.select(on_bc, v));
            // The interior, unless the triangle is too thin to have one.
            let area = bb * cc - bc * bc;
            let (s, t) = (cc * pb - bc * pc, bb * pc - bc * pb);
            let is_wide = area.simd_gt(bb * cc * T::of(THINNEST * T::EPSILON));
            let inside = s.min(t).min(area - s - t).simd_ge(zero) & is_wide;
            (u, v) = (inside.select(s / area, u), inside.select(t / area, v));
        }
        for k in 0..D {
            gap[k] -= if D == 2 { ab[k] * u } else { ab[k] * u + ac[k] * v };
        }
        (dot(&gap, &gap), [u, v])
    }

    /// How far along a line, either way, it crosses each cell that faces along it; else infinity. `axes` are
    /// two directions across the line, and then its own.
    ///
    /// Watertight (Woop, Benthin and Wald 2013): a vertex projects to the same bits in each of its
    /// cells, so the cells on the two sides of an edge cannot both reject the line.
    #[inline(always)]
    pub fn cross<S: Simd>(
        &self,
        simd: S,
        origin: &[T::Lanes<S>; D],
        axes: &[[T::Lanes<S>; D]; 3],
    ) -> Costs<T::Lanes<S>> {
        let zero = T::Lanes::splat(simd, T::of(0.0));
        let [mut x, mut y, mut depth] = [[zero; 3]; 3];
        for k in 0..D {
            let corner = minus(load(simd, &self.corners[k]), origin);
            (x[k], y[k], depth[k]) = (dot(&corner, &axes[0]), dot(&corner, &axes[1]), dot(&corner, &axes[2]));
        }
        let [a, b, c] = match D {
            2 => [x[1], -x[0], x[2]],
            _ => [x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]],
        };
        let sum = a + b + c;
        let hit = a.min(b).min(c).simd_ge(zero) & sum.simd_gt(zero);
        let distance = ((a * depth[0] + b * depth[1] + c * depth[2]) / sum).abs();
        (hit.select(distance, zero + T::of(f64::INFINITY)), [b / sum, c / sum])
    }
}
