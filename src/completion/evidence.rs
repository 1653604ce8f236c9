//! From a partial shape to observations, and the prior fitted to them.

use super::cuts::flat_faces;
use super::matches::{Matches, Spot, depth};
use super::{Partial, Prior};
use crate::align::{Elastic, Observation};
use crate::geometry::{
    Boundary, Bvh, Filter, Hint, Pose, SurfacePoint, Vector, farthest_point_sampling, gather, mix, unit,
};
use crate::model::State;
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    struct EvidenceParameters<const D: usize> {
        /// The samples of the given boundary.
        samples: usize = if D == 2 { 400 } else { 1500 },
        /// A cloud is first thinned by a stride to this many times as many, which bounds the time.
        cloud_oversampling: usize = 10,
        /// A flat face is a cut if it lies this many times the fit's residual inside the fitted shape.
        cut_depth: f64 = 2.5,
        /// That depth is measured to cells with this cosine to the face, since the shape's sides are near a cut too.
        cut_cosine: f64 = 0.7,
        /// The standard deviation, in radii, that a landmark gains in a fit with only the first modes.
        truncation_error: f64 = 0.03,
        /// The share of the unseen variance that a landmark has.
        landmark_unseen: f64 = 0.3,
        /// The last fit measures gaps along the normals of the shape with only so many modes. With its own normals,
        /// fine bumps would seem to stop it sliding, though other weights could make them anywhere.
        normal_modes: usize = 6,
    }
}

/// A given landmark.
#[derive(Clone, Copy)]
pub(super) struct Mark<const D: usize> {
    /// Its index among the landmarks, and among the prior's points.
    pub number: usize,
    pub vertex: usize,
    pub target: Vector<D>,
}

#[derive(Clone)]
pub(super) struct Evidence<'a, const D: usize> {
    pub prior: &'a Prior<'a, D>,
    pub marks: Vec<Mark<D>>,
    spots: Vec<Spot<D>>,
    /// The outward normal of each flat face.
    faces: Vec<Vector<D>>,
}

/// How closely to fit.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// How many learned modes to use. With `None`, all of them and the smooth prior's.
    pub modes: Option<usize>,
    pub spots: usize,
    /// The gaps at places this many radii apart count as independent.
    pub spacing: f64,
}

impl Effort {
    /// The last fit.
    pub const FULL: Self = Self { modes: None, spots: usize::MAX, spacing: 0.15 };
    /// Enough to rank poses.
    pub const ROUGH: Self = Self { modes: Some(6), spots: 80, spacing: 0.3 };
    /// Enough to decide between the best poses.
    pub const CLOSE: Self = Self { modes: Some(25), spots: 300, spacing: 0.3 };
}

#[derive(Clone)]
pub(super) struct Fit<const D: usize> {
    pub state: State<D>,
    /// The observations at that state, whose weights are their precisions.
    pub observations: Vec<Observation<D>>,
    /// The root mean square distance of the boundary's samples, outliers aside; or else of the landmarks.
    pub residual: f64,
    /// The same for the boundary alone, and so zero without one.
    pub roughness: f64,
    /// The mean distance of the boundary's samples, outliers and all.
    pub distance: f64,
    /// Minus twice the logarithm of its probability, up to a constant.
    pub cost: f64,
}

impl<'a, const D: usize> Evidence<'a, D> {
    pub fn new(prior: &'a Prior<'a, D>, partial: &Partial<D>) -> Result<Self> {
        let Partial { boundary, landmarks } = partial;
        let are_own = landmarks.len() != prior.scatter.len() || prior.shape.mean.is_bare();
        let first = if are_own { 0 } else { prior.points };
        let mark = |(number, point): (usize, &Option<Vector<D>>)| {
            Some(Mark { number, vertex: first + number, target: (*point)? })
        };
        let marks = landmarks.iter().enumerate().filter_map(mark).collect();

        let EvidenceParameters::<D> { samples: count, cloud_oversampling, .. } = Default::default();
        let has_parts = !prior.shape.mean.labels.is_empty();
        let label = |shape: &Boundary<D>, vertex: usize| shape.label(vertex).filter(|_| has_parts);
        if boundary.is_bare() {
            // Thinned evenly, a cloud counts the same where it is dense and where it is sparse.
            let stride = boundary.points.len().div_ceil(cloud_oversampling * count).max(1);
            let gap = |a: usize, b: usize| (boundary.points[a * stride] - boundary.points[b * stride]).norm();
            let mut kept = match boundary.points.len().div_ceil(stride) {
                0 => Vec::new(),
                total => farthest_point_sampling(total, count, 0.0, gap),
            };
            kept.sort_unstable();
            let spot = |at: usize| {
                let (point, label) = (boundary.points[at * stride], label(boundary, at * stride));
                Spot { point, normal: Vector::zeros(), piece: 0, label, face: None }
            };
            return Ok(Self { prior, marks, spots: kept.into_iter().map(spot).collect(), faces: Vec::new() });
        }
        if !boundary.area().is_normal() {
            return Err(Error::invalid("its boundary has no extent"));
        }
        let pieces = boundary.pieces();
        let piece_of: Vec<usize> =
            pieces.iter().enumerate().flat_map(|(at, piece)| vec![at; piece.points.len()]).collect();
        let surface = Bvh::new(Boundary::join(pieces));
        let samples = surface.samples(count);
        let spot = |(place, face): (&SurfacePoint<D>, Option<usize>)| {
            let vertex = place.cell[0] as usize;
            let label = label(surface.boundary(), vertex);
            Spot { point: place.point, normal: place.normal, piece: piece_of[vertex], label, face }
        };
        let (on_faces, faces) = flat_faces(boundary, &samples);
        Ok(Self { prior, marks, spots: samples.iter().zip(on_faces).map(spot).collect(), faces })
    }

    /// The same, reflected.
    pub fn mirrored(&self) -> Self {
        let (mut other, mirror) = (self.clone(), Pose::mirror());
        other.marks.iter_mut().for_each(|mark| mark.target = mirror.apply(&mark.target));
        for spot in &mut other.spots {
            (spot.point, spot.normal) = (mirror.apply(&spot.point), mirror.apply(&spot.normal));
        }
        other.faces = mirror.apply_all(&self.faces);
        other
    }

    /// At most `count` of the samples that lie on no flat face.
    fn sure(&self, count: usize) -> Vec<Spot<D>> {
        let all: Vec<_> = self.spots.iter().filter(|spot| spot.face.is_none()).collect();
        let count = count.min(all.len());
        (0..count).map(|k| *all[k * all.len() / count]).collect()
    }

    /// The positions of the same.
    pub fn points(&self, count: usize) -> Vec<Vector<D>> {
        self.sure(count).iter().map(|spot| spot.point).collect()
    }

    /// Decides which flat faces are cuts, and counts them. A face that `fit` follows, though it was made without
    /// the faces, is taken as true boundary.
    pub fn classify_faces(&mut self, fit: &Fit<D>) -> usize {
        let mut shape = self.prior.surface.clone();
        shape.move_to(&self.prior.fitter().shape(&fit.state).points);
        let EvidenceParameters::<D> { cut_depth, cut_cosine, .. } = Default::default();
        let deep =
            (cut_depth * fit.roughness).max(fit.state.pose.scale() * self.prior.variance_after(0).sqrt());
        let is_cut = |(face, &facing): (usize, &Vector<D>)| {
            let excess = |spot: &Spot<D>| {
                let filter = Filter { facing, least_cosine: cut_cosine, label: spot.label };
                depth(spot, &shape.nearest_where(&spot.point, &filter, Hint::default())) - deep
            };
            self.spots.iter().filter(|spot| spot.face == Some(face)).map(excess).sum::<f64>() > 0.0
        };
        let are_cuts: Vec<bool> = self.faces.iter().enumerate().map(is_cut).collect();
        self.spots.iter_mut().for_each(|spot| spot.face = spot.face.filter(|&face| are_cuts[face]));
        are_cuts.into_iter().filter(|&is_cut| is_cut).count()
    }

    /// The effective sample size: how many of the gaps are independent, for a shape of this `scale`.
    pub fn independent(&self, effort: Effort, scale: f64) -> f64 {
        let points = self.points(effort.spots);
        let gap = |a: usize, b: usize| (points[a] - points[b]).norm();
        match points.len() {
            0 => 0.0,
            total => farthest_point_sampling(total, total, effort.spacing * self.prior.radius * scale, gap)
                .len() as f64,
        }
    }

    /// Lets `points` leave the prior to follow the given boundary. Gives the distance that remains, and how
    /// free of that boundary each of the model's points still is, from zero to one.
    pub fn release(&self, points: &mut [Vector<D>], scale: f64) -> (f64, Vec<f64>) {
        const TENSION: f64 = 0.5;
        let (mut matches, own) =
            (Matches::new(&self.prior.surface, self.sure(usize::MAX)), self.prior.points);
        if matches.spots.is_empty() {
            return (0.0, vec![1.0; own]);
        }
        let rest = self.prior.shape.mean.with_points(points[..own].to_vec());
        let elastic = Elastic::new(&rest);
        let rails = elastic.neighbours.normals(&rest);
        let (mut observations, mut roughness, _) = matches.observe(points, scale * scale * self.prior.least);
        let mut pulls = vec![0.0; own];
        observations
            .iter()
            .for_each(|o| pulls[o.vertices[Vector::from(o.barycentric).imax()] as usize] += o.weight);
        // The samples together count as much as the vertices that have any.
        let share = pulls.iter().filter(|&&pull| pull > 0.0).count() as f64 / observations.len() as f64;
        let least = (0.5 * roughness).powi(2) + f64::MIN_POSITIVE;
        for _ in 0..3 {
            observations.iter_mut().for_each(|observation| observation.weight *= share / own as f64);
            elastic.step(&mut points[..own], &rest.points, Some(&rails), &observations, TENSION);
            (observations, roughness, _) = matches.observe(points, least);
        }
        let free =
            elastic.neighbours.smooth(pulls, 1).into_iter().map(|pull| TENSION / (TENSION + share * pull));
        (roughness, free.collect())
    }

    /// The most probable state near `start`, given that so many gaps are `independent`.
    pub fn fit(&self, mut start: State<D>, effort: Effort, independent: f64) -> Fit<D> {
        let (prior, scale) = (self.prior, start.pose.scale());
        let EvidenceParameters::<D> { truncation_error, landmark_unseen, normal_modes, .. } =
            Default::default();
        let all = prior.shape.modes();
        start.weights.resize(effort.modes.map_or(all, |modes| all.min(prior.learned.start + modes)), 0.0);
        let least = scale * scale * prior.least;
        let left_out = effort.modes.map_or(0.0, |_| (truncation_error * prior.radius).powi(2));
        let mark = |&Mark { vertex, target, .. }: &Mark<D>| {
            let scatter = vertex.checked_sub(prior.points).map_or(0.0, |landmark| prior.scatter[landmark]);
            let variance = scale * scale * (scatter + left_out + landmark_unseen * prior.unseen);
            Observation::of_vertex(vertex, target, None, variance.recip())
        };
        let marks: Vec<_> = self.marks.iter().map(mark).collect();

        let normals = effort.modes.is_none().then(|| {
            let weights = start.weights.iter().copied().take(prior.learned.start + normal_modes).collect();
            prior.fitter().shape(&State { weights, pose: start.pose }).normals()
        });
        let mut matches = Matches::new(&self.prior.surface, self.sure(effort.spots));
        let mut observe = |points: &[Vector<D>]| {
            let (mut observations, roughness, distance) = matches.observe(points, least);
            if let Some(normals) = &normals {
                observations
                    .iter_mut()
                    .for_each(|o| o.normal = Some(unit(mix(&gather(normals, &o.vertices), &o.barycentric))));
            }
            let weight = independent / observations.len() as f64 / (roughness * roughness + least);
            observations.iter_mut().for_each(|observation| observation.weight *= weight);
            observations.extend(&marks);
            (observations, roughness, distance)
        };
        let state = prior.fitter().fit(start, |points| observe(points).0);

        let points = prior.fitter().shape(&state).points;
        let (observations, roughness, distance) = observe(&points);
        let squares = || marks.iter().map(|mark| (mark.weight, mark.gap(&points).norm_squared()));
        let cost = independent * (distance * distance + least).ln()
            + squares().map(|(weight, square)| weight * square).sum::<f64>()
            + state.weights.iter().map(|weight| weight * weight).sum::<f64>();
        let residual = match self.spots.is_empty() {
            true => (squares().map(|pair| pair.1).sum::<f64>() / marks.len() as f64).sqrt(),
            false => roughness,
        };
        Fit { state, observations, residual, roughness, distance, cost }
    }
}
