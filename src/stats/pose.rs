//! Keeps an orientation that the shapes do not fix from passing for a difference of shape.
//!
//! A model leaves round shapes, and nearly symmetric ones, in the orientation that they came in. That is the
//! sharpest alignment if they all came alike. So a difference that it shows is tested again with each case turned
//! to fit best, which is the same however the case came.

use super::cohort::{flattened, points_under};
use super::design::Design;
use super::inference::test_allowing_for;
use super::regression::goes_with_trait;
use super::resolution::Coarseness;
use super::scorer::Response;
use super::{Confounder, Effect, Question, SIGNIFICANCE, Shapes, Test};
use crate::align::{Finish, Judge, Registration, RotationPrior};
use crate::geometry::Alignment;
use crate::training::{Cases, Model, Subset, for_each, for_each_silently};
use crate::{Progress, Result, Silent};

/// So many cases are tried, to see whether any fits better when it is turned far.
const TRIED_CASES: usize = 16;

/// Tests the `shapes` that a `model` made of `cases`, allowing for their poses and their `coarseness`.
///
/// If the result is that of the cases turned to fit best, `shapes` become those.
#[inline(never)]
pub(crate) fn test_cohort<const D: usize>(
    model: &Model<D>,
    cases: &dyn Cases<D>,
    coarseness: Option<&Coarseness<D>>,
    shapes: &mut Shapes<D>,
    question: &Question,
    progress: &dyn Progress,
) -> Result<Effect> {
    let as_posed = test_allowing_for(coarseness, shapes, question, progress)?;
    let Some(registration) = pose_keeping(model) else { return Ok(as_posed) };
    let is_round = registration.aligner.rotation_prior == RotationPrior::Never;
    if !as_posed.finds_shape() || !(is_round || is_ambiguous(registration, cases)?) {
        return Ok(as_posed);
    }
    let turned = turned_to_fit(model, registration, cases, shapes, progress)?;
    let mut effect = test_allowing_for(coarseness, &turned, question, &Silent)?;
    // The mean of groups that lie opposite ways is symmetric, so turning may flip cases at random and still remove
    // the difference.
    let stands =
        !is_round && effect.shape.p <= SIGNIFICANCE && !turning_goes_with_trait(shapes, &turned, question)?;
    mark_overturned(&as_posed, &mut effect);
    // Its map must stand too.
    if stands && effect.map.cannot_be_told_from != Some(Confounder::Pose) {
        return Ok(as_posed);
    }
    effect.confounders.insert(0, Confounder::Pose);
    *shapes = turned;
    Ok(effect)
}

/// Turns each of the `shapes` to fit best, if they do not fix their own orientation, and says whether it did.
pub(crate) fn fix_poses<const D: usize>(
    model: &Model<D>,
    cases: &dyn Cases<D>,
    shapes: &mut Shapes<D>,
    progress: &dyn Progress,
) -> Result<bool> {
    let Some(registration) = pose_keeping(model) else { return Ok(false) };
    let is_open =
        registration.aligner.rotation_prior == RotationPrior::Never || is_ambiguous(registration, cases)?;
    if is_open {
        *shapes = turned_to_fit(model, registration, cases, shapes, progress)?;
    }
    Ok(is_open)
}

/// A model's registration, if it may leave a case in the orientation that it came in.
fn pose_keeping<const D: usize>(model: &Model<D>) -> Option<&Registration<D>> {
    // To ask for no alignment is to say that the world's axes are meant.
    let registration = model.encoder.registration().filter(|own| own.aligner.alignment != Alignment::None);
    registration.filter(|own| own.aligner.rotation_prior != RotationPrior::Free)
}

/// Whether any of a sample of the cases fits about as well, or better, in another pose than it is given.
fn is_ambiguous<const D: usize>(registration: &Registration<D>, cases: &dyn Cases<D>) -> Result<bool> {
    let (count, tried) = (cases.count(), cases.count().min(TRIED_CASES));
    // Neighbours are taken in turn, so that groups which alternate are all among them.
    let indices = Vec::from_iter((0..tried).map(|at| at * count / tried + at % (count / tried)));
    let is_kept = for_each_silently(&Subset { all: cases, indices: &indices }, |_, shape| {
        Ok(Judge::new(registration, &registration.aligner.explore(shape)).poses().is_ambiguous())
    })?;
    Ok(is_kept.contains(&true))
}

/// The same `shapes`, each from the rotation that fits it best.
fn turned_to_fit<const D: usize>(
    model: &Model<D>,
    registration: &Registration<D>,
    cases: &dyn Cases<D>,
    shapes: &Shapes<D>,
    progress: &dyn Progress,
) -> Result<Shapes<D>> {
    let mut free = registration.clone();
    free.aligner.rotation_prior = RotationPrior::Free;
    if free.aligner.alignment == Alignment::Rigid {
        free.aligner.alignment = Alignment::Similarity;
    }
    let all = for_each(cases, "Turning the shapes to fit", progress, |_, shape| {
        let pose = free.fitted(shape, Finish::Fine).0.pose;
        Ok((flattened(&points_under(model, shape, &pose)?), pose.rotation()))
    })?;
    let (coordinates, rotations) = all.into_iter().unzip();
    Ok(Shapes {
        rotations,
        ..Shapes::new(&shapes.mean, shapes.ids.clone(), coordinates, shapes.sizes.clone())?
    })
}

/// Whether turning changes the groups differently. If not, it only flips some cases by chance, and blurs them.
fn turning_goes_with_trait<const D: usize>(
    shapes: &Shapes<D>,
    turned: &Shapes<D>,
    question: &Question,
) -> Result<bool> {
    let change =
        |(to, from): (&Vec<f64>, &Vec<f64>)| to.iter().zip(from).map(|(to, from)| to - from).collect();
    let changes: Vec<Vec<f64>> = turned.coordinates.iter().zip(&shapes.coordinates).map(change).collect();
    let design = Design::new(question, &shapes.ids, &shapes.sizes, &Silent)?;
    goes_with_trait(&design, &Response { cases: &changes, ..shapes.response("") }, question.seed)
}

/// Marks each test of shape that is significant `as_posed`, and no longer is once the cases are `turned`.
fn mark_overturned(as_posed: &Effect, turned: &mut Effect) {
    let cause = |before: f64, after: f64| {
        (before <= SIGNIFICANCE && after > SIGNIFICANCE).then_some(Confounder::Pose)
    };
    let mark = |before: &Test, after: &mut Test| {
        after.cannot_be_told_from = cause(before.p, after.p).or(after.cannot_be_told_from);
    };
    mark(&as_posed.shape, &mut turned.shape);
    as_posed.spread.iter().zip(&mut turned.spread).for_each(|(before, after)| mark(before, after));
    as_posed
        .pairs
        .iter()
        .zip(&mut turned.pairs)
        .for_each(|(before, after)| mark(&before.shape, &mut after.shape));
    turned.map.cannot_be_told_from = cause(as_posed.map.p, turned.map.p).or(turned.map.cannot_be_told_from);
}
