use std::borrow::Cow;

use rayon::prelude::*;

use super::Cases;
use super::average::{keeps_extent, regridded};
use super::cases::{peek, require_like, require_two};
use crate::geometry::{Boundary, Moments, Vector};
use crate::median::median;
use crate::{Error, Result};

/// The most cases in a sample. A domain is only a frame to measure from, and the mean of every case's
/// measurements is added to it, so averaging more would cost time and change little.
const MOST: usize = 24;

/// A shape of more cells is finer than any domain, and is held at about half as many. That bounds the memory.
const MOST_CELLS: usize = 60_000;

/// Some of the cases, from the typical to the odd, chosen the same whatever their poses and order.
pub(super) struct Sample<'a, const D: usize> {
    /// The most typical comes first.
    pub shapes: Vec<Cow<'a, Boundary<D>>>,
    /// Which cases the others are.
    others: Vec<usize>,
    /// The mean radius of all the cases.
    pub mean_radius: f64,
    /// The median number of pieces, and the lower quartile and the median of the number of handles.
    topology: [usize; 3],
}

impl<'a, const D: usize> Sample<'a, D> {
    pub fn of(cases: &'a dyn Cases<D>) -> Result<Self> {
        Self::with(cases, |_, _| None)
    }

    /// The same with very fine shapes made lighter, so that their points no longer correspond.
    pub fn light_of(cases: &'a dyn Cases<D>) -> Result<Self> {
        Self::with(cases, |sample, shape| {
            let light = (shape.cells.len() > MOST_CELLS).then(|| regridded(shape, MOST_CELLS / 6))??;
            let is_alike = sample.shares_topology(&light) || topology(&light) == topology(shape);
            (is_alike && light.cells.len() < shape.cells.len() && keeps_extent(&light, shape))
                .then_some(light)
        })
    }

    fn with(
        cases: &'a dyn Cases<D>,
        stand_in: impl Fn(&Self, &Boundary<D>) -> Option<Boundary<D>> + Sync,
    ) -> Result<Self> {
        let mut sample = Self::typical_of(cases)?;
        let other = |&index: &usize| {
            cases.shape(index).map(|shape| stand_in(&sample, &shape).map_or(shape, Cow::Owned))
        };
        let others = Error::gather(sample.others.par_iter().map(other).collect::<Vec<_>>())?;
        sample.shapes.extend(others);
        Ok(sample)
    }

    /// The same with the most typical shape alone.
    pub fn typical_of(cases: &'a dyn Cases<D>) -> Result<Self> {
        require_two(cases)?;
        let first = cases.shape(0)?;
        // Proportions: the spread along each axis, and how full the shape is.
        let traits = peek(cases, |_, shape| {
            require_like(shape, &first)?;
            let moments = Moments::of(shape);
            Ok((moments.spread, shape.size().powf(1.0 / D as f64) / moments.radius, moments.radius))
        })?;
        let spread = Vector::<D>::from_fn(|k, _| median(traits.iter().map(|t| t.0[k])));
        let fullness = median(traits.iter().map(|t| t.1));
        let oddness =
            |i: usize| (traits[i].0 - spread).norm_squared() + (traits[i].1 / fullness - 1.0).powi(2);
        let mut order: Vec<usize> = (0..traits.len()).collect();
        // Two cases are equally far from their median; rounding must not be what decides between them.
        let key = |i: usize| oddness(i) + 1e-6 * traits[i].1;
        order.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        let count = order.len().min(MOST);
        let mut others: Vec<usize> = (0..count).map(|k| order[k * order.len() / count]).collect();

        let topologies = others.par_iter().map(|&index| cases.shape(index).map(|shape| topology(&shape)));
        let topologies = Error::gather(topologies.collect::<Vec<_>>())?;
        let ranked = |which: usize, rank: usize| {
            *topologies.iter().map(|t| t[which]).collect::<Vec<_>>().select_nth_unstable(rank).1
        };
        let topology = [ranked(0, (count - 1) / 2), ranked(1, count / 4), ranked(1, (count - 1) / 2)];
        let first = topologies.iter().position(|own| *own == [topology[0], topology[2]]).unwrap_or(0);
        Ok(Self {
            shapes: vec![cases.shape(others.remove(first))?],
            others,
            mean_radius: traits.iter().map(|t| t.2).sum::<f64>() / traits.len() as f64,
            topology,
        })
    }

    /// Whether `shape` has the pieces and handles of most cases. It may lack handles that come and go.
    pub fn shares_topology(&self, shape: &Boundary<D>) -> bool {
        let [pieces, few, usual] = self.topology;
        let [own_pieces, handles] = topology(shape);
        own_pieces == pieces && (few.min(usual)..=usual).contains(&handles)
    }

    /// At most `count` of the shapes, evenly from the typical to the odd.
    pub fn thinned(&self, count: usize) -> Vec<&Boundary<D>> {
        self.shapes.iter().step_by(self.shapes.len().div_ceil(count)).map(|shape| &**shape).collect()
    }
}

/// The numbers of pieces and of handles.
fn topology<const D: usize>(shape: &Boundary<D>) -> [usize; 2] {
    [shape.piece_count(), shape.handles()]
}
