//! Closest points and line crossings for eight cells at once.
//!
//! No operation is fused or reordered, so every processor gives the same bits.

use fearless_simd::{Simd, f64x8, mask64x8, prelude::*};

use super::{Boundary, Filter, Vector};

pub(super) const WIDTH: usize = 8;
pub(super) type Lanes = [f64; WIDTH];

/// Eight vectors, one a lane.
type Wide<S, const D: usize> = [f64x8<S>; D];

#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Packet<const D: usize> {
    /// By corner, then by axis.
    corners: [[Lanes; D]; D],
    normals: [Lanes; D],
    labels: Lanes,
    pub areas: Lanes,
}

#[inline(always)]
fn dot<S: Simd, const D: usize>(a: &Wide<S, D>, b: &Wide<S, D>) -> f64x8<S> {
    let mut sum = a[0] * b[0];
    for k in 1..D {
        sum += a[k] * b[k];
    }
    sum
}

#[inline(always)]
fn minus<S: Simd, const D: usize>(mut a: Wide<S, D>, b: &Wide<S, D>) -> Wide<S, D> {
    for k in 0..D {
        a[k] -= b[k];
    }
    a
}

#[inline(always)]
fn load<S: Simd, const D: usize>(simd: S, lanes: &[Lanes; D]) -> Wide<S, D> {
    let mut wide = [f64x8::splat(simd, 0.0); D];
    for k in 0..D {
        wide[k] = f64x8::load_array(simd, lanes[k]);
    }
    wide
}

#[inline(always)]
fn splat<S: Simd, const D: usize>(simd: S, v: &Vector<D>) -> Wide<S, D> {
    let mut wide = [f64x8::splat(simd, 0.0); D];
    for k in 0..D {
        wide[k] = f64x8::splat(simd, v[k]);
    }
    wide
}

/// `a / b` held between 0 and 1, and 0 on an edge of no length.
#[inline(always)]
fn share<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    (a / b.max(f64::MIN_POSITIVE)).max(0.0).min(1.0)
}

impl<const D: usize> Packet<D> {
    /// Packs up to eight cells. The last one fills the spare lanes, and never wins a tie.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, boundary: &Boundary<D>, cells: &[u32]) -> Self {
        let (mut corners, mut labels) = ([[[0.0; WIDTH]; D]; D], [0.0; WIDTH]);
        for lane in 0..WIDTH {
            let cell = &boundary.cells[cells[lane.min(cells.len() - 1)] as usize];
            labels[lane] = boundary.label(cell[0] as usize).unwrap_or(0) as f64;
            for (corner, &vertex) in corners.iter_mut().zip(cell) {
                let point = &boundary.points[vertex as usize];
                corner.iter_mut().zip(point.as_slice()).for_each(|(axis, x)| axis[lane] = *x);
            }
        }
        let first = load(simd, &corners[0]);
        let (u, v) = (minus(load(simd, &corners[1]), &first), minus(load(simd, &corners[D - 1]), &first));
        let mut normal = u;
        for k in 0..D {
            let (i, j) = ((k + 1) % D, (k + 2) % D);
            normal[k] = if D == 2 { u[i] * [1.0, -1.0][k % 2] } else { u[i] * v[j] - u[j] * v[i] };
        }
        let length = dot(&normal, &normal).sqrt().max(f64::MIN_POSITIVE);
        let mut normals = [[0.0; WIDTH]; D];
        for k in 0..D {
            normals[k] = (normal[k] / length).to_array();
        }
        Self { corners, normals, labels, areas: (length / (D - 1) as f64).to_array() }
    }

    /// `costs`, but infinite for the cells that are not `allowed` or not of the part `label`.
    #[inline(always)]
    fn only<S: Simd>(&self, costs: f64x8<S>, mut allowed: mask64x8<S>, label: Option<i64>) -> f64x8<S> {
        if let Some(label) = label {
            allowed &= f64x8::load_array(costs.simd, self.labels).simd_eq(label as f64);
        }
        allowed.select(costs, f64x8::splat(costs.simd, f64::INFINITY))
    }

    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S) -> [Vector<D>; 2] {
        let mut bounds = [Vector::zeros(); 2];
        let (a, b, c) =
            (load(simd, &self.corners[0]), load(simd, &self.corners[1]), load(simd, &self.corners[D - 1]));
        for k in 0..D {
            bounds[0][k] = a[k].min(b[k]).min(c[k]).reduce_min();
            bounds[1][k] = a[k].max(b[k]).max(c[k]).reduce_max();
        }
        bounds
    }

    #[inline(always)]
    pub fn normal(&self, lane: usize) -> Vector<D> {
        Vector::from_fn(|k, _| self.normals[k][lane])
    }

    /// The squared distance to each cell, infinite if `filter` rejects it, and the weights of
    /// the second and third corners at the closest point.
    #[inline(always)]
    pub fn closest<S: Simd>(
        &self,
        simd: S,
        point: &Vector<D>,
        filter: &Filter<D>,
    ) -> (f64x8<S>, [f64x8<S>; 2]) {
        let zero = f64x8::splat(simd, 0.0);
        let a = load(simd, &self.corners[0]);
        let (ab, ac) = (minus(load(simd, &self.corners[1]), &a), minus(load(simd, &self.corners[D - 1]), &a));
        let mut gap = minus(splat(simd, point), &a);
        let (bb, pb) = (dot(&ab, &ab), dot(&gap, &ab));
        let (mut u, mut v) = (share(pb, bb), zero);
        if D == 3 {
            // The best of the three edges, by the squared distance less its constant term.
            let (cc, bc, pc) = (dot(&ac, &ac), dot(&ab, &ac), dot(&gap, &ac));
            let (on_ac, far_length, far_offset) = (share(pc, cc), bb - bc * 2.0 + cc, pc - pb - bc + bb);
            let on_bc = share(far_offset, far_length);
            let (cost_ab, cost_ac) = (u * (u * bb - pb * 2.0), on_ac * (on_ac * cc - pc * 2.0));
            let cost_bc = bb - pb * 2.0 + on_bc * (on_bc * far_length - far_offset * 2.0);
            let better = cost_ac.simd_lt(cost_ab);
            (u, v) = (better.select(zero, u), better.select(on_ac, v));
            let better = cost_bc.simd_lt(cost_ab.min(cost_ac));
            (u, v) = (better.select(-on_bc + 1.0, u), better.select(on_bc, v));
            // The interior, unless the triangle is too thin to have one.
            let area = bb * cc - bc * bc;
            let (s, t) = (cc * pb - bc * pc, bb * pc - bc * pb);
            let inside = s.min(t).min(area - s - t).simd_ge(0.0) & area.simd_gt(bb * cc * 1e-14);
            let scale = area.recip();
            (u, v) = (inside.select(s * scale, u), inside.select(t * scale, v));
        }
        for k in 0..D {
            gap[k] -= ab[k] * u + ac[k] * v;
        }
        let allowed =
            dot(&load(simd, &self.normals), &splat(simd, &filter.facing)).simd_ge(filter.least_cosine);
        (self.only(dot(&gap, &gap), allowed, filter.label), [u, v])
    }

    /// How far along a line, either way, it crosses each cell that faces along it; else infinity.
    ///
    /// Watertight (Woop, Benthin and Wald 2013): a vertex projects to the same bits in each of its
    /// cells, so the cells on the two sides of an edge cannot both reject the line.
    #[inline(always)]
    pub fn cross<S: Simd>(
        &self,
        simd: S,
        origin: &Vector<D>,
        direction: &Vector<D>,
        across: &[Vector<D>; 2],
        label: Option<i64>,
    ) -> (f64x8<S>, [f64x8<S>; 2]) {
        let [mut x, mut y, mut depth] = [[f64x8::splat(simd, 0.0); 3]; 3];
        for k in 0..D {
            let corner = minus(load(simd, &self.corners[k]), &splat(simd, origin));
            x[k] = dot(&corner, &splat(simd, &across[0]));
            y[k] = dot(&corner, &splat(simd, &across[1]));
            depth[k] = dot(&corner, &splat(simd, direction));
        }
        let [a, b, c] = match D {
            2 => [x[1], -x[0], x[2]],
            _ => [x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]],
        };
        let sum = a + b + c;
        let hit = a.min(b).min(c).simd_ge(0.0) & sum.simd_gt(0.0);
        let distance = ((a * depth[0] + b * depth[1] + c * depth[2]) / sum).abs();
        (self.only(distance, hit, label), [b / sum, c / sum])
    }
}
