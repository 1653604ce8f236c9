//! From a partial shape to observations, and the prior fitted to them.

use super::cuts::flat_faces;
use super::matches::{Matches, Sample, depth};
use super::{Partial, Prior};
use crate::align::{Elastic, Observation};
use crate::geometry::{
    Boundary, Bvh, Filter, Hint, Pose, SurfacePoint, Vector, farthest_point_sampling, gather, mix, unit,
};
use crate::model::State;
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    struct PartRegistrationParameters {
        /// The weight of the springs between neighbouring vertices, against that of the matches.
        tension: f64 = 0.5,
        /// The rounds of matching and moving.
        iterations: usize = 3,
        /// The least scale of the robust weights, as a share of the distance that the model's fit left.
        outlier_scale: f64 = 0.5,
    }
}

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
pub(super) struct GivenLandmark<const D: usize> {
    /// Its index among the landmarks, and among the prior's points.
    pub number: usize,
    pub vertex: usize,
    pub target: Vector<D>,
}

#[derive(Clone)]
pub(super) struct Evidence<'a, const D: usize> {
    pub prior: &'a Prior<'a, D>,
    pub landmarks: Vec<GivenLandmark<D>>,
    samples: Vec<Sample<D>>,
    /// The outward normal of each flat face.
    faces: Vec<Vector<D>>,
}

/// How closely to fit.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// How many learned modes to use. With `None`, all of them and the smooth prior's.
    pub modes: Option<usize>,
    pub samples: usize,
    /// The gaps at places this many radii apart count as independent.
    pub spacing: f64,
}

impl Effort {
    /// The last fit.
    pub const FULL: Self = Self { modes: None, samples: usize::MAX, spacing: 0.15 };
    /// Enough to rank poses.
    pub const ROUGH: Self = Self { modes: Some(6), samples: 80, spacing: 0.3 };
    /// Enough to decide between the best poses.
    pub const CLOSE: Self = Self { modes: Some(25), samples: 300, spacing: 0.3 };
}

#[derive(Clone)]
pub(super) struct Fit<const D: usize> {
    pub state: State<D>,
    /// The observations at that state, whose weights are their precisions.
    pub observations: Vec<Observation<D>>,
    /// The root mean square distance of the boundary's samples, outliers aside; or else of the landmarks.
    pub residual: f64,
    /// The same for the boundary alone, and so zero without one.
    pub boundary_residual: f64,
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
        let landmark = |(number, point): (usize, &Option<Vector<D>>)| {
            Some(GivenLandmark { number, vertex: first + number, target: (*point)? })
        };
        let landmarks = landmarks.iter().enumerate().filter_map(landmark).collect();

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
            let sample = |at: usize| {
                let (point, label) = (boundary.points[at * stride], label(boundary, at * stride));
                Sample { point, normal: Vector::zeros(), piece: 0, label, face: None }
            };
            return Ok(Self {
                prior,
                landmarks,
                samples: kept.into_iter().map(sample).collect(),
                faces: Vec::new(),
            });
        }
        if !boundary.area().is_normal() {
            return Err(Error::invalid("its boundary has no extent"));
        }
        let pieces = boundary.pieces();
        let piece_of: Vec<usize> =
            pieces.iter().enumerate().flat_map(|(at, piece)| vec![at; piece.points.len()]).collect();
        let surface = Bvh::new(Boundary::join(pieces));
        let places = surface.samples(count);
        let sample = |(place, face): (&SurfacePoint<D>, Option<usize>)| {
            let vertex = place.cell[0] as usize;
            let label = label(surface.boundary(), vertex);
            Sample { point: place.point, normal: place.normal, piece: piece_of[vertex], label, face }
        };
        let (on_faces, faces) = flat_faces(boundary, &places);
        Ok(Self { prior, landmarks, samples: places.iter().zip(on_faces).map(sample).collect(), faces })
    }

    /// The same, reflected.
    pub fn mirrored(&self) -> Self {
        let (mut other, mirror) = (self.clone(), Pose::mirror());
        other.landmarks.iter_mut().for_each(|landmark| landmark.target = mirror.apply(&landmark.target));
        for sample in &mut other.samples {
            (sample.point, sample.normal) = (mirror.apply(&sample.point), mirror.apply(&sample.normal));
        }
        other.faces = mirror.apply_all(&self.faces);
        other
    }

    /// At most `count` of the samples that lie on no flat face.
    fn off_faces(&self, count: usize) -> Vec<Sample<D>> {
        let all: Vec<_> = self.samples.iter().filter(|sample| sample.face.is_none()).collect();
        let count = count.min(all.len());
        (0..count).map(|k| *all[k * all.len() / count]).collect()
    }

    /// The positions of the same.
    pub fn points(&self, count: usize) -> Vec<Vector<D>> {
        self.off_faces(count).iter().map(|sample| sample.point).collect()
    }

    /// Decides which flat faces are cuts, and counts them. A face that `fit` follows, though it was made without
    /// the faces, is taken as true boundary.
    pub fn classify_faces(&mut self, fit: &Fit<D>) -> usize {
        let mut shape = self.prior.surface.clone();
        shape.move_to(&self.prior.fitter().shape(&fit.state).points);
        let EvidenceParameters::<D> { cut_depth, cut_cosine, .. } = Default::default();
        let deep = (cut_depth * fit.boundary_residual)
            .max(fit.state.pose.scale() * self.prior.variance_after(0).sqrt());
        let is_cut = |(face, &facing): (usize, &Vector<D>)| {
            let excess = |sample: &Sample<D>| {
                let filter = Filter { facing, least_cosine: cut_cosine, label: sample.label };
                depth(sample, &shape.nearest_where(&sample.point, &filter, Hint::default())) - deep
            };
            self.samples.iter().filter(|sample| sample.face == Some(face)).map(excess).sum::<f64>() > 0.0
        };
        let are_cuts: Vec<bool> = self.faces.iter().enumerate().map(is_cut).collect();
        self.samples.iter_mut().for_each(|sample| sample.face = sample.face.filter(|&face| are_cuts[face]));
        are_cuts.into_iter().filter(|&is_cut| is_cut).count()
    }

    /// The effective sample size: how many of the gaps are independent, for a shape of this `scale`.
    pub fn independent(&self, effort: Effort, scale: f64) -> f64 {
        let points = self.points(effort.samples);
        let gap = |a: usize, b: usize| (points[a] - points[b]).norm();
        match points.len() {
            0 => 0.0,
            total => farthest_point_sampling(total, total, effort.spacing * self.prior.radius * scale, gap)
                .len() as f64,
        }
    }

    /// Non-rigid ICP of `points` onto the given boundary, along their normals. Gives the distance that remains,
    /// and how free of that boundary each of the model's points still is, from zero to one.
    pub fn register(&self, points: &mut [Vector<D>], scale: f64) -> (f64, Vec<f64>) {
        let PartRegistrationParameters { tension, iterations, outlier_scale } = Default::default();
        let (mut matches, own) =
            (Matches::new(&self.prior.surface, self.off_faces(usize::MAX)), self.prior.points);
        if matches.samples.is_empty() {
            return (0.0, vec![1.0; own]);
        }
        let rest = self.prior.shape.mean.with_points(points[..own].to_vec());
        let elastic = Elastic::new(&rest);
        let rays = elastic.neighbours.normals(&rest);
        let (mut observations, mut boundary_residual, _) =
            matches.observe(points, scale * scale * self.prior.least);
        let mut pulls = vec![0.0; own];
        observations.iter().for_each(|o| pulls[o.nearest_vertex()] += o.weight);
        // The samples together count as much as the vertices that have any.
        let share = pulls.iter().filter(|&&pull| pull > 0.0).count() as f64 / observations.len() as f64;
        let least = (outlier_scale * boundary_residual).powi(2) + f64::MIN_POSITIVE;
        for _ in 0..iterations {
            observations.iter_mut().for_each(|observation| observation.weight *= share / own as f64);
            elastic.step(&mut points[..own], &rest.points, Some(&rays), &observations, tension);
            (observations, boundary_residual, _) = matches.observe(points, least);
        }
        let free =
            elastic.neighbours.smooth(pulls, 1).into_iter().map(|pull| tension / (tension + share * pull));
        (boundary_residual, free.collect())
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
        let landmark = |&GivenLandmark { vertex, target, .. }: &GivenLandmark<D>| {
            let scatter = vertex.checked_sub(prior.points).map_or(0.0, |landmark| prior.scatter[landmark]);
            let variance = scale * scale * (scatter + left_out + landmark_unseen * prior.unseen);
            Observation::of_vertex(vertex, target, None, variance.recip())
        };
        let landmarks: Vec<_> = self.landmarks.iter().map(landmark).collect();

        let normals = effort.modes.is_none().then(|| {
            let weights = start.weights.iter().copied().take(prior.learned.start + normal_modes).collect();
            prior.fitter().shape(&State { weights, pose: start.pose }).normals()
        });
        let mut matches = Matches::new(&self.prior.surface, self.off_faces(effort.samples));
        let mut observe = |points: &[Vector<D>]| {
            let (mut observations, boundary_residual, distance) = matches.observe(points, least);
            if let Some(normals) = &normals {
                observations
                    .iter_mut()
                    .for_each(|o| o.normal = Some(unit(mix(&gather(normals, &o.vertices), &o.barycentric))));
            }
            let weight =
                independent / observations.len() as f64 / (boundary_residual * boundary_residual + least);
            observations.iter_mut().for_each(|observation| observation.weight *= weight);
            observations.extend(&landmarks);
            (observations, boundary_residual, distance)
        };
        let state = prior.fitter().fit(start, |points| observe(points).0);

        let points = prior.fitter().shape(&state).points;
        let (observations, boundary_residual, distance) = observe(&points);
        let squares =
            || landmarks.iter().map(|landmark| (landmark.weight, landmark.gap(&points).norm_squared()));
        let cost = independent * (distance * distance + least).ln()
            + squares().map(|(weight, square)| weight * square).sum::<f64>()
            + state.weights.iter().map(|weight| weight * weight).sum::<f64>();
        let residual = match self.samples.is_empty() {
            true => (squares().map(|pair| pair.1).sum::<f64>() / landmarks.len() as f64).sqrt(),
            false => boundary_residual,
        };
        Fit { state, observations, residual, boundary_residual, distance, cost }
    }
}
