//! Proptest strategies for shapes, poses and masks. They shrink towards the plain blob, the identity and one voxel.

use std::f64::consts::PI;

use nalgebra::{Rotation3, Vector3};
use proptest::array::uniform;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;
use shapefit::geometry::{Matrix, Pose, Vector};
use shapefit::image::{Grid, Image};

use crate::shapes::{Blob, cases};

/// Runs `test` on `count` inputs. If it panics, this fails with the simplest input on which it still does.
#[track_caller]
pub fn check<S: Strategy>(count: u32, inputs: S, test: impl Fn(S::Value)) {
    let outcome = TestRunner::new(cases(count)).run(&inputs, |input| {
        test(input);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

/// Each coordinate is within `reach` of zero.
pub fn any_vector<const D: usize>(reach: f64) -> impl Strategy<Value = Vector<D>> {
    uniform::<_, D>(-reach..reach).prop_map(Vector::from)
}

pub fn any_rotation<const D: usize>() -> impl Strategy<Value = Pose<D>> {
    any_vector::<3>(PI).prop_map(|angles| {
        let rotation = Rotation3::new(if D == 2 { Vector3::z() * angles.z } else { angles });
        Pose { linear: Matrix::from_fn(|i, j| rotation[(i, j)]), shift: Vector::zeros() }
    })
}

/// Any rotation, and a shift within `reach` along each axis.
pub fn any_rigid_within<const D: usize>(reach: f64) -> impl Strategy<Value = Pose<D>> {
    (any_rotation(), any_vector(reach)).prop_map(|(rotation, shift)| Pose { shift, ..rotation })
}

pub fn any_rigid<const D: usize>() -> impl Strategy<Value = Pose<D>> {
    any_rigid_within(60.0)
}

pub fn any_similarity<const D: usize>() -> impl Strategy<Value = Pose<D>> {
    (any_rigid(), -4.0..4.0f64).prop_map(|(pose, log)| pose.then(&Pose::scaling(log.exp())))
}

pub fn any_blob() -> impl Strategy<Value = Blob> {
    any_vector(2.0).prop_map(Blob)
}

/// Blobs that vary in every weight, also when they shrink, so that a model of them has modes to compare.
pub fn any_blobs(count: usize) -> impl Strategy<Value = Vec<Blob>> {
    vec(any_blob(), count).prop_filter("a weight hardly varies", |blobs| {
        (0..4).all(|k| blobs.iter().any(|blob| (blob.0[k] - blobs[0].0[k]).abs() > 1.0))
    })
}

/// Noise on an oblique, perhaps left-handed grid of unequal spacings, with up to `most` voxels a side. Voxels are
/// set by drawing them, from `fewest` times to about `density` times their number.
pub fn any_mask<const D: usize>(
    most: usize,
    fewest: usize,
    density: f64,
) -> impl Strategy<Value = Image<u8, D>> {
    let spacing =
        (0.3..3.0, any::<bool>()).prop_map(|(step, flip): (f64, _)| if flip { -step } else { step });
    let voxels = uniform::<_, D>(1..=most).prop_flat_map(move |size| {
        let draws = (density * size.iter().product::<usize>() as f64).ceil() as usize;
        (Just(size), vec(any::<Index>(), fewest..=draws))
    });
    (voxels, uniform::<_, D>(spacing), any_rigid()).prop_map(|((size, set), spacing, pose)| {
        let stretch = Pose { linear: Matrix::from_diagonal(&spacing.into()), shift: Vector::zeros() };
        let mut mask = Image::from_fn(Grid { size, to_world: stretch.then(&pose) }, |_| 0);
        set.iter().for_each(|voxel| *voxel.get_mut(&mut mask.values) = 1);
        mask
    })
}

/// The same with at least one voxel set, and up to most of them.
pub fn any_dense_mask<const D: usize>(most: usize) -> impl Strategy<Value = Image<u8, D>> {
    any_mask(most, 1, 2.3)
}
