use rayon::prelude::*;
use shapefit::geometry::{Boundary, Bvh, Vector};
use shapefit::image::Image;
use shapefit::landmarking::{ImageKind, Outline, Settings, Stack, Start, propose};
use shapefit::{Progress, Result};

use super::User;
use crate::bootstrap::mean;

/// The cases that are landmarked with no help.
pub(crate) const BY_HAND: usize = 3;

/// A case to landmark: an oriented volume's slices, or one picture.
#[derive(Clone, Debug)]
pub struct Subject {
    /// Each slice's image.
    pub images: Vec<Image<f32, 2>>,
    /// Each slice's true outline, as a fine polygon.
    pub truths: Vec<Outline>,
}

/// The shares of points that need no correction. A proposal that fails counts with none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shares {
    /// As proposed from all the earlier cases, each of them corrected and accepted.
    pub progressive: f64,
    /// As proposed from the first three cases alone.
    pub from_three: f64,
    /// The first three cases' mean outline, with no search.
    pub no_search: f64,
}

/// What a user's work came to.
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    /// Each case's accepted outlines.
    pub outlines: Vec<Vec<Outline>>,
    /// For each case after the first three.
    pub shares: Vec<Shares>,
}

impl Session {
    /// The shares over all the proposed points.
    pub fn mean(&self) -> Shares {
        let mean = |share: fn(&Shares) -> f64| mean(self.shares.iter().map(share));
        Shares {
            progressive: mean(|s| s.progressive),
            from_three: mean(|s| s.from_three),
            no_search: mean(|s| s.no_search),
        }
    }
}

/// The user clicks round the first three subjects, and corrects and accepts proposals for the others. Where
/// there is no proposal, or its corrected points cross, the user clicks instead.
///
/// # Errors
/// If a true outline is too small to click round.
pub fn landmark(
    subjects: &[Subject],
    settings: &Settings,
    ground: ImageKind,
    user: &mut User,
    progress: &dyn Progress,
) -> Result<Session> {
    progress.stage("Landmarking", subjects.len());
    let (mut done, mut shares): (Vec<Vec<Option<Outline>>>, _) = (Vec::new(), Vec::new());
    for subject in subjects {
        let polygon = |truth: &Outline| Boundary::outline(truth.points.iter().map(|&p| p.into()).collect());
        let truths: Vec<_> = subject.truths.iter().map(|truth| Bvh::new(polygon(truth))).collect();
        let mut proposals = vec![None; settings.slices()];
        if done.len() >= BY_HAND {
            let stacks: Vec<_> = subjects
                .iter()
                .zip(&done)
                .map(|(s, outlines)| Stack { images: &s.images, outlines })
                .collect();
            let case = Stack { images: &subject.images, outlines: &vec![None; settings.slices()] };
            let from = |others: &[Stack]| -> Vec<_> {
                let one = |slice| propose(others, case, slice, settings, ground, &Start::Mean).ok();
                (0..settings.slices()).into_par_iter().map(one).collect()
            };
            let share = |outlines: &[Option<Outline>]| {
                let points = outlines.iter().zip(&truths).flat_map(|(outline, truth)| {
                    outline.iter().flat_map(|outline| &outline.points).map(move |point| (point, truth))
                });
                let right = points.filter(|(point, truth)| user.correction(point, truth).is_none()).count();
                right as f64 / settings.points.iter().sum::<usize>() as f64
            };
            proposals = from(&stacks);
            let mean = |slice: usize| {
                Some(mean_outline(done[..BY_HAND].iter().filter_map(|case| case[slice].as_ref())))
            };
            shares.push(Shares {
                progressive: share(&proposals),
                from_three: share(&from(&stacks[..BY_HAND])),
                no_search: share(&Vec::from_iter((0..settings.slices()).map(mean))),
            });
        }
        let accept = |(slice, proposal): (usize, Option<Outline>)| {
            let (count, like) =
                (settings.points[slice], done.first().and_then(|first| first[slice].as_ref()));
            let mut accepted =
                proposal.map(|p| user.corrected(p, &truths[slice]).conformed(count, like, ground));
            for _ in 0..5 {
                if !matches!(accepted, Some(Ok(_))) {
                    accepted =
                        Some(user.clicks(&subject.truths[slice], count)?.conformed(count, like, ground));
                }
            }
            accepted.transpose()
        };
        let accepted = proposals.into_iter().enumerate().map(accept).collect::<Result<_>>()?;
        done.push(accepted);
        progress.step()?;
    }
    Ok(Session {
        outlines: done.into_iter().map(|case| case.into_iter().flatten().collect()).collect(),
        shares,
    })
}

pub(super) fn mean_outline<'a>(outlines: impl Iterator<Item = &'a Outline>) -> Outline {
    let outlines: Vec<_> = outlines.collect();
    let mean = |i: usize| {
        outlines.iter().map(|o| Vector::from(o.points[i])).sum::<Vector<2>>() / outlines.len() as f64
    };
    Outline::new((0..outlines[0].points.len()).map(mean))
}
