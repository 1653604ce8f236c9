use std::borrow::Cow;

use rayon::prelude::*;

use super::Cases;
use super::average::{keeps_extent, regridded};
use super::cases::{for_each_silently, require_like, require_two};
use crate::align::Parts;
use crate::geometry::{Boundary, Matrix, Moments, Pose, Vector};
use crate::median::median;
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    struct SampleParameters {
        /// The most cases in a sample. A domain is only a frame to measure from, and the model's mean comes from every
        /// case, so averaging more would cost time and change little.
        most_cases: usize = 24,
        /// A shape of more cells than this is finer than any domain, and is simplified to bound the memory.
        most_cells: usize = 60_000,
        /// The voxels on the boundary of the grid that it is contoured on, which gives about half as many cells.
        simplified_detail: usize = 10_000,
        /// The weight of a case's compactness in the ranking. Two cases are equally far from their median, and rounding
        /// must not be what decides between them.
        tie_break: f64 = 1e-6,
    }
}

/// Some of the cases, ranked from the most typical to the least. The choice does not depend on their poses or order.
pub(super) struct Sample<'a, const D: usize> {
    /// The most typical comes first.
    pub shapes: Vec<Cow<'a, Boundary<D>>>,
    /// The indices of the sampled cases, in that order.
    pub indices: Vec<usize>,
    /// The indices of all the cases, from the most typical to the least.
    ranking: Vec<usize>,
    /// The mean radius of all the cases.
    pub mean_radius: f64,
    /// The median number of pieces, and the lower quartile and the median of the number of handles.
    topology: [usize; 3],
}

impl<'a, const D: usize> Sample<'a, D> {
    pub fn of(cases: &'a dyn Cases<D>) -> Result<Self> {
        Self::with(cases, |_, _| None)
    }

    /// A sample in which very fine shapes are simplified. Their points then no longer correspond.
    pub fn simplified_of(cases: &'a dyn Cases<D>) -> Result<Self> {
        let SampleParameters { most_cells, simplified_detail, .. } = Default::default();
        Self::with(cases, |sample, shape| {
            let simplified = (shape.cells.len() > most_cells && !Parts::of(shape).are_many())
                .then(|| regridded(shape, simplified_detail))??;
            let is_alike = sample.shares_topology(&simplified) || topology(&simplified) == topology(shape);
            (is_alike && simplified.cells.len() < shape.cells.len() && keeps_extent(&simplified, shape))
                .then_some(simplified)
        })
    }

    fn with(
        cases: &'a dyn Cases<D>,
        substitute: impl Fn(&Self, &Boundary<D>) -> Option<Boundary<D>> + Sync,
    ) -> Result<Self> {
        let mut sample = Self::typical_of(cases)?;
        let other = |&index: &usize| {
            cases.shape(index).map(|shape| substitute(&sample, &shape).map_or(shape, Cow::Owned))
        };
        let others = Error::gather(sample.indices[1..].par_iter().map(other).collect::<Vec<_>>())?;
        sample.shapes.extend(others);
        Ok(sample)
    }

    /// A sample that holds only the most typical shape.
    pub fn typical_of(cases: &'a dyn Cases<D>) -> Result<Self> {
        require_two(cases)?;
        let first = cases.shape(0)?;
        // For each case: its spread along its principal axes, its compactness (size against radius), and its radius.
        let traits = for_each_silently(cases, |_, shape| {
            require_like(shape, &first)?;
            let moments = Moments::of(shape);
            Ok((
                moments.spread,
                shape.size().powf(1.0 / shape.size_dimension() as f64) / moments.radius,
                moments.radius,
            ))
        })?;
        let spread = Vector::<D>::from_fn(|k, _| median(traits.iter().map(|t| t.0[k])));
        let compactness = median(traits.iter().map(|t| t.1));
        let oddness =
            |i: usize| (traits[i].0 - spread).norm_squared() + (traits[i].1 / compactness - 1.0).powi(2);
        let mut order: Vec<usize> = (0..traits.len()).collect();
        let SampleParameters { most_cases, tie_break, .. } = Default::default();
        let key = |i: usize| oddness(i) + tie_break * traits[i].1;
        order.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        let count = order.len().min(most_cases);
        let mut indices = evenly(&order, count);

        let topologies = indices.par_iter().map(|&index| cases.shape(index).map(|shape| topology(&shape)));
        let topologies = Error::gather(topologies.collect::<Vec<_>>())?;
        let ranked = |which: usize, rank: usize| {
            *topologies.iter().map(|t| t[which]).collect::<Vec<_>>().select_nth_unstable(rank).1
        };
        let topology = [ranked(0, (count - 1) / 2), ranked(1, count / 4), ranked(1, (count - 1) / 2)];
        let first = topologies.iter().position(|own| *own == [topology[0], topology[2]]).unwrap_or(0);
        indices[..=first].rotate_right(1);
        Ok(Self {
            shapes: vec![cases.shape(indices[0])?],
            indices,
            ranking: order,
            mean_radius: traits.iter().map(|t| t.2).sum::<f64>() / traits.len() as f64,
            topology,
        })
    }

    /// The same, with each shape rotated by its own of these `rotations`.
    pub fn turned(&self, rotations: &[Matrix<D>]) -> Self {
        let turn = |(shape, &linear): (&Cow<Boundary<D>>, _)| {
            Cow::Owned(shape.transformed(&Pose { linear, ..Pose::identity() }))
        };
        Self {
            shapes: self.shapes.iter().zip(rotations).map(turn).collect(),
            indices: self.indices.clone(),
            ranking: self.ranking.clone(),
            ..*self
        }
    }

    /// Whether `shape` has the pieces and handles of most cases. It may have fewer handles if a quarter of them do.
    pub fn shares_topology(&self, shape: &Boundary<D>) -> bool {
        let [pieces, few, usual] = self.topology;
        let [own_pieces, handles] = topology(shape);
        own_pieces == pieces && (few.min(usual)..=usual).contains(&handles)
    }

    /// The indices of up to `count` of all the cases, evenly spaced in the ranking.
    pub fn spread(&self, count: usize) -> Vec<usize> {
        evenly(&self.ranking, count.min(self.ranking.len()))
    }

    /// The factor from the mean size of the sample to that of all the cases.
    pub fn scale_to_all(&self) -> f64 {
        let radii: Vec<_> = self.shapes.par_iter().map(|shape| Moments::of(shape).radius).collect();
        self.mean_radius * self.shapes.len() as f64 / radii.iter().sum::<f64>()
    }

    /// At most `count` of the shapes, evenly spaced in the ranking.
    pub fn subsample(&self, count: usize) -> Vec<&Boundary<D>> {
        self.shapes.iter().step_by(self.shapes.len().div_ceil(count)).map(|shape| &**shape).collect()
    }
}

fn evenly(all: &[usize], count: usize) -> Vec<usize> {
    (0..count).map(|k| all[k * all.len() / count]).collect()
}

/// The numbers of pieces, and of handles and rims.
fn topology<const D: usize>(shape: &Boundary<D>) -> [usize; 2] {
    [shape.piece_count(), shape.handles() + shape.rims().len()]
}
