//! One boundary in patches, measured against another.

use super::draw::Draw;
use super::patch::Patch;
use crate::geometry::{Surface, area_normal, longest_edge, side_of, subdivide};

pub(super) struct Survey<'a, const D: usize> {
    pub to: &'a Surface<D>,
    /// Distances, each with the area that it stands for.
    pub weighted: Vec<(f64, f64)>,
    /// The patches that may hold the largest distance.
    pub patches: Vec<Patch<D>>,
    /// The largest distance that was met.
    pub most: f64,
    /// The size that patches were cut to.
    pub side: f64,
}

impl<'a, const D: usize> Survey<'a, D> {
    #[inline(never)]
    pub fn new(from: &Surface<D>, to: &'a Surface<D>) -> Self {
        // At these densities the mean is within about 1% of its limit, unless the gap is far below a cell's size.
        let side = side_of::<D>(from.area() / if D == 2 { 1500.0 } else { 2500.0 });
        let (shape, Draw { areas, mut most, rare }) = (from.boundary(), Draw::new(from.boundary(), to));
        let (mut weighted, mut patches, mut last) = (Vec::new(), Vec::new(), None::<Patch<D>>);
        for &cell in from.order() {
            let (corners, area) = (shape.corners(&shape.cells[cell as usize]), areas[cell as usize]);
            if area == 0.0 && last.as_ref().is_some_and(|last| last.rules_out(corners, to, most.min(rare))) {
                continue;
            }
            // The offset keeps regular shapes away from where rounding would change the count.
            let cuts =
                ((longest_edge(&corners) / side + 0.417) as usize).clamp(1, if D == 2 { 1500 } else { 64 });
            subdivide(&corners, cuts, |corners| {
                let patch = Patch::new(corners, to, last.map(|last| last.nearest).unwrap_or_default());
                (most, last) = (most.max(patch.distance), Some(patch));
                match patch.distance > rare {
                    true => weighted.push((patch.distance, area_normal(&corners).norm())),
                    false if area > 0.0 => {
                        weighted.push((patch.distance, area / cuts.pow(D as u32 - 1) as f64))
                    }
                    false => {}
                }
                if patch.may_exceed(most) {
                    patches.push(patch);
                }
            });
        }
        Self { to, weighted, patches, most, side }
    }
}
