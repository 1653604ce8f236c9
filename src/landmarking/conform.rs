//! From points as anyone clicks them to points that correspond.

use super::Outline;
use super::outline::require_count;
use super::spline::Spline;
use crate::align::{centroid_size, procrustes_pose};
use crate::geometry::{Alignment, Matrix, Pose, Vector, centroid, traces_outline};
use crate::parameters::parameters;
use crate::words::counted;
use crate::{Error, Result};

parameters! {
    struct PairingParameters {
        /// The starting points that are tried on a picture's outline with no key points.
        starts: usize = 128,
        /// Another pairing must fit this many times better than that of the first key points, or with none than the
        /// upright one, so that nearly symmetric objects are not rotated by chance.
        preference: f64 = 2.0,
        /// A misfit of this share of the radius is only an unsteady hand. It is added to both.
        noise: f64 = 0.03,
    }
}

/// What an outline is drawn on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ImageKind {
    /// A slice of an oriented volume, on which the object lies much as in every other case.
    Slice,
    /// A plain 2D image, in which the object may be anywhere, and turned.
    Picture,
}

impl Outline {
    /// `count` points on the spline that correspond to those of `like`, another case's conformed outline,
    /// whichever way round these were placed, from wherever, and however many they are.
    ///
    /// The result winds from x towards y, and lists its key points in that order. They get the indices of those
    /// of `like`: the first that is listed is paired with the first, unless another pairing fits clearly better.
    /// On a slice, the outline starts on its side of least x, level with its centre. On a picture with no `like`
    /// it starts there too, or at a key point. With no key points, it starts on other pictures where it fits
    /// `like` best: upright, or rotated if that is clearly better.
    ///
    /// # Errors
    /// If the points do not go once round an area, or `like` has another number of key points.
    pub fn conformed(&self, count: usize, like: Option<&Self>, kind: ImageKind) -> Result<Self> {
        self.check()?;
        let forwards = if self.is_reversed() { self.reversed() } else { self.clone() };
        let outline = match like {
            Some(like) => forwards.paired(&like.with_count(count)?, kind)?,
            None => forwards.without_pattern(count, kind)?.keyed_like(self),
        };
        let mut closed = outline.vectors();
        closed.push(closed[0]);
        match traces_outline(&closed) && !outline.is_reversed() {
            true => Ok(outline),
            false => Err(Error::invalid("the outline crosses itself or encloses nothing")),
        }
    }

    /// A conformed outline with another number of points, and the same start.
    pub fn with_count(&self, count: usize) -> Result<Self> {
        self.check()?;
        match self.points.len() == count {
            true => Ok(self.clone()),
            false => Ok(self.redistributed(count)?.started_near(self.points[0].into()).keyed_like(self)),
        }
    }

    fn without_pattern(&self, count: usize, kind: ImageKind) -> Result<Self> {
        let spline = Spline::through(self)?;
        require_count(count, spline.keys.len())?;
        match (spline.keys.is_empty(), kind) {
            (true, _) => Ok(Self::new(spline.spread(count, &[0], &[spline.seam()]))),
            (false, ImageKind::Picture) => self.redistributed(count),
            // Slices are stitched from their first points, so these must line up whatever the keys are.
            (false, ImageKind::Slice) => {
                Ok(self.redistributed(count)?.started_near(spline.at(spline.seam())))
            }
        }
    }

    fn paired(&self, like: &Self, kind: ImageKind) -> Result<Self> {
        let (spline, mut keys) = (Spline::through(self)?, like.keys.clone());
        keys.sort_unstable();
        keys.dedup();
        require_count(like.points.len(), keys.len())?;
        if spline.keys.len() != keys.len() {
            return Err(Error::invalid(format!(
                "the outline has {}, and those accepted in other cases have {}; all need the same",
                counted(spline.keys.len(), "key point", "key points"),
                keys.len()
            )));
        }
        let PairingParameters { starts, preference, noise } = Default::default();
        let (count, seam, pattern) = (like.points.len(), spline.seam(), like.vectors());
        let candidate = |turn: usize| match keys.len() {
            0 => spline.spread(count, &[0], &[seam + spline.length() * turn as f64 / starts as f64]),
            _ => spline.spread(count, &keys, &[&spline.keys[turn..], &spline.keys[..turn]].concat()),
        };
        // On an oriented slice the seam corresponds between cases, like a key point. On a picture it does not.
        let turns = if keys.is_empty() && kind == ImageKind::Picture { starts } else { keys.len().max(1) };
        let best = |may_rotate: bool| {
            let misfits = (0..turns).map(|turn| (misfit(&candidate(turn), &pattern, may_rotate), turn));
            misfits.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
        };
        let may_rotate = kind == ImageKind::Picture;
        let first = keys.iter().position(|key| like.keys.first() == Some(key)).unwrap_or(0);
        let usual = match self.first_key_among(spline.keys.iter().map(|&place| spline.at(place))) {
            Some(own) => (own + turns - first) % turns,
            None => best(false).1,
        };
        let (least, other) = best(may_rotate);
        let is_clearer =
            preference * (least + noise) < misfit(&candidate(usual), &pattern, may_rotate) + noise;
        let points = candidate(if is_clearer { other } else { usual });
        keys.rotate_left(first);
        Ok(Self { points, keys })
    }

    /// Which of `places` is nearest to the key point that is listed first.
    fn first_key_among(&self, places: impl Iterator<Item = Vector<2>>) -> Option<usize> {
        let first = Vector::from(self.points[*self.keys.first()?]);
        let gaps = places.map(|place| (place - first).norm()).enumerate();
        gaps.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
    }

    /// Lists first the key point that is first in `original`, of which this is a respaced copy.
    fn keyed_like(mut self, original: &Self) -> Self {
        let first = original.first_key_among(self.keys.iter().map(|&key| self.points[key].into()));
        self.keys.rotate_left(first.unwrap_or(0));
        self
    }

    /// The other way round, from the same first key point, or with none the same first point.
    fn reversed(&self) -> Self {
        let (count, first) = (self.points.len(), self.keys.iter().copied().min().unwrap_or(0));
        let other = |index: usize| (first + count - index) % count;
        Self {
            points: (0..count).map(|index| self.points[other(index)]).collect(),
            keys: self.keys.iter().map(|&key| other(key)).collect(),
        }
    }

    fn started_near(mut self, place: Vector<2>) -> Self {
        let (count, gap) =
            (self.points.len(), |index: usize| (Vector::from(self.points[index]) - place).norm());
        let first = (0..count).min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap_or(0);
        self.points.rotate_left(first);
        self.keys.iter_mut().for_each(|key| *key = (*key + count - first) % count);
        self.keys.sort_unstable();
        self
    }
}

/// The Procrustes distance between two point sets, as a share of their centroid size.
pub(super) fn misfit(points: &[[f64; 2]], pattern: &[Vector<2>], may_rotate: bool) -> f64 {
    let points: Vec<Vector<2>> = points.iter().map(|&point| point.into()).collect();
    let mut pose = procrustes_pose(&points, pattern, Alignment::Similarity);
    if !may_rotate {
        pose = Pose::through(Matrix::identity() * pose.scale(), &centroid(&points), &centroid(pattern));
    }
    let squares: f64 = points.iter().zip(pattern).map(|(p, q)| (pose.apply(p) - q).norm_squared()).sum();
    squares.sqrt() / centroid_size(pattern)
}
