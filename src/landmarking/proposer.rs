//! The 2D model behind a proposal.

use std::borrow::Cow;

use rayon::prelude::*;

use super::conform::misfit;
use super::detector::Detector;
use super::prior::{Points, augmented, flat};
use super::{ImageKind, Outline};
use crate::align::{procrustes_mean, procrustes_pose};
use crate::appearance::{ProfileOptions, Profiles};
use crate::geometry::{Alignment, Boundary, Neighbours, Pose, Vector};
use crate::image::Image;
use crate::model::State;
use crate::parameters::parameters;
use crate::search::{Appearance, Refinement, Search, SearchOptions};
use crate::training::{Built, Cases, Encoding, Model};
use crate::{Error, Result, Silent};

/// The model has at least this many points however few a slice keeps, so that it sees the whole edge.
const LEAST_POINTS: usize = 48;

parameters! {
    struct ProposalParameters {
        /// The samples of a grey-level profile on each side of its point.
        half_length: usize = 5,
        /// The rotations in which a rough outline is tried, if the object may lie at any angle.
        rotations: usize = 12,
        /// An outline of more points is thinned to these for the model.
        most_points: usize = 192,
    }
}

/// An accepted outline on its image.
#[derive(Clone, Copy)]
pub(super) struct Example<'a> {
    pub image: &'a Image<f32, 2>,
    pub outline: &'a Outline,
}

pub(super) struct Proposer {
    model: Model<2, Points>,
    profiles: Profiles,
    detector: Detector,
    /// The outline that proposals correspond to.
    like: Outline,
    kind: ImageKind,
}

impl Proposer {
    /// The first `typical` examples give the mean, and the very first the key points.
    pub fn train(examples: &[Example], typical: usize, count: usize, kind: ImageKind) -> Result<Self> {
        let like = examples[0].outline.with_count(count)?;
        let fine = finer(&like)?;
        let drawn = |example: &Example<'_>| Some(fine_like(example.outline, &fine, kind).ok()?.vectors());
        let (images, sets): (Vec<_>, Vec<_>) =
            examples.iter().filter_map(|e| Some((e.image, drawn(e)?))).unzip();
        let usual: Vec<&[Vector<2>]> = sets.iter().take(typical).map(Vec::as_slice).collect();
        if usual.is_empty() {
            return Err(Error::invalid("the accepted outlines enclose nothing"));
        }
        let alignment = if kind == ImageKind::Slice { Alignment::None } else { Alignment::Similarity };
        let encoder = Points(Boundary::outline(procrustes_mean(&usual, alignment)));
        let encode = |points: &Vec<Vector<2>>| {
            let pose = procrustes_pose(&encoder.0.points, points, alignment);
            Encoding { pose, features: flat(&pose.inverse().apply_all(points)), missed_rays: 0 }
        };
        let mut encodings: Vec<_> = sets.iter().map(encode).collect();
        let shape = augmented(&encoder, &encodings)?;
        let detector = Detector::learn(&encoder.0, &images, &sets);

        // Profiles need two cases for a variance. Giving one case twice leaves the variance at its floor.
        let mut cases = Examples(images.into_iter().zip(sets.into_iter().map(Boundary::outline)).collect());
        if encodings.len() == 1 {
            encodings.push(encodings[0].clone());
            cases.0.push(cases.0[0].clone());
        }
        let built = Built {
            model: Model {
                shape,
                encoder,
                pose_statistics: None,
                selection: Default::default(),
                conventions: Default::default(),
            },
            encodings,
        };
        let options = ProfileOptions {
            half_length: ProposalParameters::default().half_length,
            ..ProfileOptions::default()
        };
        let profiles = Profiles::train(&built, &cases, options, &Silent)?;
        Ok(Self { model: built.model, profiles, detector, like, kind })
    }

    pub fn propose(&self, image: &Image<f32, 2>, from: Option<&Outline>) -> Result<Outline> {
        let (mean, modes) = (&self.model.encoder.0, self.model.shape.modes());
        let keys = finer(&self.like)?.keys;
        let mean_at = |(pose, penalty)| (State { pose, weights: vec![0.0; modes] }, penalty);
        let starts = match (from, self.kind) {
            (None, ImageKind::Slice) => vec![mean_at((Pose::identity(), 0.0))],
            (None, ImageKind::Picture) => self.detector.candidates(image).into_iter().map(mean_at).collect(),
            (Some(from), _) => {
                let mean = Outline { keys: keys.clone(), ..Outline::new(mean.points.clone()) };
                let mut points = fine_like(from, &mean, self.kind)?.vectors();
                // A rough outline with no key points hardly shows the object's rotation, so several are searched.
                let is_loose =
                    self.kind == ImageKind::Picture && from.keys.is_empty() && self.detector.is_rotated();
                let (count, rotations) = (points.len(), ProposalParameters::default().rotations);
                let turned = |turn: usize| {
                    points.rotate_left(if turn == 0 { 0 } else { count / rotations });
                    (self.state_at(&points), 0.0)
                };
                (0..if is_loose { rotations } else { 1 }).map(turned).collect()
            }
        };
        let search = |(start, penalty): (State<2>, f64)| {
            let search = Search::new(&self.model, &self.profiles, image, start, SearchOptions::default())?;
            let mut shape = search.last().expect("profiles have a level").shape;
            self.refine(&mut shape, image)?;
            let similarity = self.detector.similarity(image, &shape.points);
            let outline = Outline { keys: keys.clone(), ..Outline::new(shape.points) };
            // The samples deform with the outline, so their similarity cannot show an unusual shape. The misfit does.
            let score = similarity - penalty - misfit(&outline.points, &mean.points, true);
            let lost = |_| Error::invalid("the search lost the object; place this outline by hand");
            Ok((outline.conformed(self.like.points.len(), Some(&self.like), self.kind).map_err(lost)?, score))
        };
        let results: Vec<Result<(Outline, f64)>> = starts.into_par_iter().map(search).collect();
        let score = |result: &Result<(Outline, f64)>| result.as_ref().map_or(f64::MIN, |found| found.1);
        let best = results.into_iter().max_by(|a, b| score(a).total_cmp(&score(b)));
        best.unwrap_or_else(|| Err(Error::invalid("the image is blank"))).map(|found| found.0)
    }

    /// The model's nearest shape to `points`. The pose takes their position and size, so the prior is centred on those.
    fn state_at(&self, points: &[Vector<2>]) -> State<2> {
        let pose = procrustes_pose(&self.model.encoder.0.points, points, Alignment::Similarity);
        let features = flat(&pose.inverse().apply_all(points));
        State { pose, weights: self.model.shape.project(&features, usize::MAX) }
    }

    /// Lets `shape` leave the model's span to follow the profiles.
    fn refine(&self, shape: &mut Boundary<2>, image: &Image<f32, 2>) -> Result<()> {
        let (views, usual) = (self.profiles.look(image, shape)?, Refinement::default());
        // The matches spread over the same share of the outline, however many points it has.
        let smoothing =
            (usual.smoothing as f64 * (shape.points.len() as f64 / LEAST_POINTS as f64).powi(2)) as usize;
        let (view, neighbours) = (views.last().expect("profiles have a level"), Neighbours::new(shape));
        Refinement { smoothing, ..usual }.follow(&**view, shape, &neighbours);
        Ok(())
    }
}

/// An outline with each step cut into equal ones, until it has enough points for a model.
fn finer(like: &Outline) -> Result<Outline> {
    let (count, most_points) = (like.points.len(), ProposalParameters::default().most_points);
    if count > most_points && like.keys.len() < LEAST_POINTS {
        return like.with_count(most_points);
    }
    let cuts = LEAST_POINTS.div_ceil(count);
    let (points, keys) = (like.vectors(), like.keys.iter().map(|key| key * cuts).collect());
    let point =
        |i: usize| points[i / cuts].lerp(&points[(i / cuts + 1) % count], (i % cuts) as f64 / cuts as f64);
    Ok(Outline { keys, ..Outline::new((0..count * cuts).map(point)) })
}

/// An outline's points that correspond to those of `like`. If its key points are others, they are ignored.
fn fine_like(outline: &Outline, like: &Outline, kind: ImageKind) -> Result<Outline> {
    let bare = |outline: &Outline| Outline::new(outline.points.clone());
    match outline.keys.len() == like.keys.len() {
        true => outline.conformed(like.points.len(), Some(like), kind),
        false => bare(outline).conformed(like.points.len(), Some(&bare(like)), kind),
    }
}

struct Examples<'a>(Vec<(&'a Image<f32, 2>, Boundary<2>)>);

impl Cases<2> for Examples<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn id(&self, _index: usize) -> &str {
        "an accepted outline"
    }

    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<2>>> {
        Ok(Cow::Borrowed(&self.0[index].1))
    }

    fn image(&self, index: usize) -> Result<Cow<'_, Image<f32, 2>>> {
        Ok(Cow::Borrowed(self.0[index].0))
    }
}
