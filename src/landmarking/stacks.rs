//! Which outlines a proposal learns from, and where it starts.

use serde::{Deserialize, Serialize};

use super::proposer::{Example, Proposer};
use super::{ImageKind, Outline, Settings};
use crate::geometry::{Vector, centroid};
use crate::image::Image;
use crate::{Error, Result};

/// More examples than this would only make the user wait.
const MOST_EXAMPLES: usize = 40;
/// The points on which outlines of different slices are compared.
const COMPARED: usize = 48;

/// One case's slices, or its one picture.
#[derive(Clone, Copy, Debug)]
pub struct Stack<'a> {
    /// Each slice's image.
    pub images: &'a [Image<f32, 2>],
    /// Each slice's accepted outline, if it has one.
    pub outlines: &'a [Option<Outline>],
}

/// Where the search for a proposal begins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// At the other cases' mean outline. A picture is first searched all over for the object.
    #[default]
    Mean,
    /// At the case's accepted outline on a neighbouring slice, moved as the other cases' outlines move between
    /// those two slices.
    Neighbour,
    /// At a rough outline.
    Outline(Outline),
}

/// Proposes a conformed outline for one slice of `case`, with a 2D model that it trains on the spot.
///
/// The model learns from the accepted outlines on the slice and its group, first those of the earliest of
/// `others`. If there are none, it learns from the neighbouring slices', so that even the first case gets help.
///
/// # Errors
/// If there is nothing to learn from or to start at, or the image is blank there.
pub fn propose(
    others: &[Stack],
    case: Stack,
    slice: usize,
    settings: &Settings,
    kind: ImageKind,
    start: &Start,
) -> Result<Outline> {
    settings.check()?;
    settings.require_slice(slice)?;
    let stacks = || others.iter().chain([&case]);
    if stacks().any(|stack| [stack.images.len(), stack.outlines.len()] != [settings.slices(); 2]) {
        return Err(Error::invalid("a case has another number of slices than the settings"));
    }
    let on = |slices: &[usize]| {
        let all = slices.iter().flat_map(|&k| {
            // The outline that the proposal would replace is not an example.
            let stacks = stacks().take(others.len() + usize::from(k != slice));
            stacks.filter_map(move |stack| {
                Some(Example { image: &stack.images[k], outline: stack.outlines[k].as_ref()? })
            })
        });
        all.take(MOST_EXAMPLES).collect::<Vec<_>>()
    };
    let beside: Vec<usize> =
        [slice.wrapping_sub(1), slice + 1].into_iter().filter(|&k| k < settings.slices()).collect();
    let (own, examples) = (on(&[slice]), Some(on(&settings.group(slice))).filter(|all| !all.is_empty()));
    let examples = examples.unwrap_or_else(|| on(&beside));
    if examples.is_empty() {
        return Err(Error::invalid("there is nothing to learn from yet; accept an outline first"));
    }
    let from = match start {
        Start::Mean => None,
        Start::Outline(outline) => Some(outline.clone()),
        Start::Neighbour => {
            let accepted = beside.iter().find_map(|&k| Some((k, case.outlines[k].as_ref()?)));
            let (k, outline) = accepted
                .ok_or_else(|| Error::invalid("neither neighbouring slice has an accepted outline"))?;
            Some(carried(
                outline,
                others.iter().filter_map(|o| o.outlines[k].as_ref().zip(o.outlines[slice].as_ref())),
            )?)
        }
    };
    // The whole group gives the modes, but only the slice's own outlines give the mean.
    let typical = if own.is_empty() { examples.len() } else { own.len() };
    let proposer = Proposer::train(&examples, typical, settings.points[slice], kind)?;
    proposer.propose(&case.images[slice], from.as_ref())
}

/// An outline, displaced by the mean displacement from the first to the second of each of `pairs`.
fn carried<'a>(
    outline: &Outline,
    pairs: impl Iterator<Item = (&'a Outline, &'a Outline)>,
) -> Result<Outline> {
    let even = |outline: &Outline| {
        Ok(Outline::new(outline.points.clone()).conformed(COMPARED, None, ImageKind::Slice)?.vectors())
    };
    let pairs = pairs.map(|(from, to)| Ok([even(from)?, even(to)?])).collect::<Result<Vec<_>>>()?;
    let mut points: Vec<Vector<2>> = even(outline)?;
    for (i, point) in points.iter_mut().enumerate().filter(|_| !pairs.is_empty()) {
        *point += centroid(&pairs.iter().map(|[from, to]| to[i] - from[i]).collect::<Vec<_>>());
    }
    Ok(Outline::new(points))
}
