//! A benchmark of correspondence: how truly a model carries marks between shapes on which they are known.

mod families;

use std::f64::consts::FRAC_PI_4;

use rayon::prelude::*;
use shapefit::align::procrustes_pose;
use shapefit::geometry::{Alignment, Boundary, Bvh, Vector};
use shapefit::training::{Case, Correspondence, Kind, Options, Plan, build, build_auto};
use shapefit::{Progress, Result};

pub use self::families::{Family, Marked};
use crate::bootstrap::mean;
use crate::carrying::{Mark, carried};

/// How far the marks that a model carries to each case, from all the others, lie from the case's own.
#[derive(Clone, Debug, PartialEq)]
pub struct Truth {
    /// The kind of the model.
    pub kind: Kind,
    /// The mean distance, in the shapes' units.
    pub mean: f64,
    /// The greatest.
    pub worst: f64,
    /// The shapes' mean radius: the root mean square distance of a model's points from their centre.
    pub radius: f64,
    /// How many cases got their marks turned by over 45°.
    pub turned: usize,
}

impl Truth {
    /// Builds a model of this `kind`, or the default one, that finds its own correspondence and never sees the marks.
    ///
    /// # Errors
    /// If the model cannot be built.
    pub fn measure<const D: usize>(
        set: &[Marked<D>],
        kind: Option<Kind>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let blind = |case: &Marked<D>| Boundary { anchors: Vec::new(), ..case.shape.clone() };
        let cases = Case::numbered("case", set.iter().map(blind));
        let options = Options { correspondence: Correspondence::Find, ..Options::default() };
        let plan = Plan::new(&cases, &options, progress)?;
        let built = match kind {
            Some(kind) => build(&cases, kind, &plan, progress),
            None => build_auto(&cases, &plan, progress),
        }?;
        let encoded = Vec::from_iter(built.encodings.iter().map(|own| Bvh::new(built.model.floor(own))));
        let marks = Vec::from_iter(set.iter().zip(&encoded).map(|(case, own)| Mark::all(own, &case.marks)));
        let judge = |case: usize| {
            let others = Vec::from_iter(marks[..case].iter().chain(&marks[case + 1..]));
            let (found, truth) = (carried(&others, encoded[case].boundary()), &set[case].marks);
            let turn = procrustes_pose(truth, &found, Alignment::Rigid).linear;
            let cosine = (turn.trace() - (D - 2) as f64) / 2.0;
            (Vec::from_iter(found.iter().zip(truth).map(|(p, q)| (p - q).norm())), cosine < FRAC_PI_4.cos())
        };
        let (errors, turned): (Vec<_>, Vec<_>) = (0..set.len()).into_par_iter().map(judge).unzip();
        Ok(Self {
            kind: built.model.encoder.kind(),
            mean: mean(errors.iter().flatten().copied()),
            worst: errors.iter().flatten().copied().fold(0.0, f64::max),
            radius: mean(encoded.iter().map(|own| radius(&own.boundary().points))),
            turned: turned.into_iter().filter(|&is_turned| is_turned).count(),
        })
    }
}

fn radius<const D: usize>(points: &[Vector<D>]) -> f64 {
    let centre = points.iter().sum::<Vector<D>>() / points.len() as f64;
    mean(points.iter().map(|point| (point - centre).norm_squared())).sqrt()
}
