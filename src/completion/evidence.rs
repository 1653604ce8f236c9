//! From a partial shape to observations, and the prior fitted to them.

use super::cuts::flat_faces;
use super::{Partial, Prior};
use crate::align::{Elastic, Observation};
use crate::geometry::{
    Boundary, Filter, Hint, Neighbours, Place, Pose, Surface, Vector, gather, mix, spread, unit,
};
use crate::median::median;
use crate::model::State;
use crate::{Error, Result};

/// A sample of the given boundary.
#[derive(Clone, Copy)]
struct Spot<const D: usize> {
    point: Vector<D>,
    /// Zero in a cloud. All those of a piece face outwards, or all inwards.
    normal: Vector<D>,
    piece: usize,
    label: Option<i64>,
    /// The flat face that it lies on, which may be a cut.
    face: Option<usize>,
}

/// A given landmark.
#[derive(Clone, Copy)]
pub(super) struct Mark<const D: usize> {
    /// Its place among the landmarks, and among the prior's points.
    pub number: usize,
    pub vertex: usize,
    pub target: Vector<D>,
}

#[derive(Clone)]
pub(super) struct Evidence<'a, const D: usize> {
    pub prior: &'a Prior<'a, D>,
    pub marks: Vec<Mark<D>>,
    spots: Vec<Spot<D>>,
    pieces: usize,
}

/// How closely to fit.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// How many learned modes to use. With none given, the smooth warps are used too.
    pub modes: Option<usize>,
    pub spots: usize,
    /// The gaps at places this many radii apart count as independent.
    pub spacing: f64,
}

impl Effort {
    pub fn full() -> Self {
        Self { modes: None, spots: usize::MAX, spacing: 0.15 }
    }
}

#[derive(Clone)]
pub(super) struct Fit<const D: usize> {
    pub state: State<D>,
    /// The last ones, whose weights are their precisions.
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

        let count = if D == 2 { 400 } else { 1500 };
        let has_parts = !prior.shape.mean.labels.is_empty();
        let label = |shape: &Boundary<D>, vertex: usize| shape.label(vertex).filter(|_| has_parts);
        if boundary.is_bare() {
            // Thinned evenly, a cloud counts the same where it is dense and where it is sparse.
            let stride = boundary.points.len().div_ceil(10 * count).max(1);
            let gap = |a: usize, b: usize| (boundary.points[a * stride] - boundary.points[b * stride]).norm();
            let mut kept = match boundary.points.len().div_ceil(stride) {
                0 => Vec::new(),
                total => spread(total, count, 0.0, gap),
            };
            kept.sort_unstable();
            let spot = |at: usize| {
                let (point, label) = (boundary.points[at * stride], label(boundary, at * stride));
                Spot { point, normal: Vector::zeros(), piece: 0, label, face: None }
            };
            return Ok(Self { prior, marks, spots: kept.into_iter().map(spot).collect(), pieces: 1 });
        }
        if !boundary.area().is_normal() {
            return Err(Error::invalid("its boundary has no extent"));
        }
        let pieces = boundary.pieces();
        let piece_of: Vec<usize> =
            pieces.iter().enumerate().flat_map(|(at, piece)| vec![at; piece.points.len()]).collect();
        let (pieces, surface) = (pieces.len(), Surface::new(Boundary::join(pieces)));
        let samples = surface.samples(count);
        let spot = |(place, face): (&Place<D>, Option<usize>)| {
            let vertex = place.cell[0] as usize;
            let label = label(surface.boundary(), vertex);
            Spot { point: place.point, normal: place.normal, piece: piece_of[vertex], label, face }
        };
        let mut faces = flat_faces(boundary, &samples);
        // What is flat nearly all over is a flat patch or a box, and no cut.
        if 4 * faces.iter().flatten().count() > 3 * count {
            faces.fill(None);
        }
        Ok(Self { prior, marks, spots: samples.iter().zip(faces).map(spot).collect(), pieces })
    }

    /// The same, reflected.
    pub fn mirrored(&self) -> Self {
        let (mut other, mirror) = (self.clone(), Pose::mirror());
        other.marks.iter_mut().for_each(|mark| mark.target = mirror.apply(&mark.target));
        for spot in &mut other.spots {
            (spot.point, spot.normal) = (mirror.apply(&spot.point), mirror.apply(&spot.normal));
        }
        other
    }

    /// At most `count` samples that are surely boundary.
    fn sure(&self, count: usize) -> Vec<Spot<D>> {
        let all: Vec<_> = self.spots.iter().filter(|spot| spot.face.is_none()).collect();
        let count = count.min(all.len());
        (0..count).map(|k| *all[k * all.len() / count]).collect()
    }

    /// The positions of the same.
    pub fn points(&self, count: usize) -> Vec<Vector<D>> {
        self.sure(count).iter().map(|spot| spot.point).collect()
    }

    /// Takes as boundary the flat faces that a `fit` without them follows anyway, and counts the others.
    pub fn settle_faces(&mut self, fit: &Fit<D>) -> usize {
        let faces = self.spots.iter().filter_map(|spot| spot.face).max().map_or(0, |last| last + 1);
        let mut matches = Matches::new(self, self.spots.clone());
        matches.update(&self.prior.fitter().shape(&fit.state).points);
        let is_cut = |face: usize| {
            let on_face = matches.pairs().filter(|(spot, _)| spot.face == Some(face));
            let depths: Vec<f64> = on_face.map(|(spot, place)| depth(spot, place)).collect();
            depths.iter().sum::<f64>() > 2.5 * fit.roughness * depths.len() as f64
        };
        let are_cuts: Vec<bool> = (0..faces).map(is_cut).collect();
        self.spots.iter_mut().for_each(|spot| spot.face = spot.face.filter(|&face| are_cuts[face]));
        are_cuts.into_iter().filter(|&is_cut| is_cut).count()
    }

    /// How many of the gaps at the samples are independent, for a shape of this `scale`.
    pub fn independent(&self, effort: Effort, scale: f64) -> f64 {
        let points = self.points(effort.spots);
        let gap = |a: usize, b: usize| (points[a] - points[b]).norm();
        match points.len() {
            0 => 0.0,
            total => spread(total, total, effort.spacing * self.prior.radius * scale, gap).len() as f64,
        }
    }

    /// Lets `points` leave the prior to follow the given boundary, and gives the distance that remains.
    pub fn release(&self, points: &mut [Vector<D>]) -> f64 {
        let (mut matches, own) = (Matches::new(self, self.sure(usize::MAX)), self.prior.points);
        if matches.spots.is_empty() {
            return 0.0;
        }
        let rest = self.prior.shape.mean.with_points(points[..own].to_vec());
        let (elastic, rails) = (Elastic::new(&rest), Neighbours::new(&rest).normals(&rest));
        let (first, mut roughness, _) = matches.observe(points, f64::MIN_POSITIVE);
        // Each sample stands for its share of the vertices that have any.
        let touched: std::collections::BTreeSet<u32> =
            first.iter().map(|o| o.vertices[Vector::from(o.shares).imax()]).collect();
        let share = touched.len() as f64 / (own * first.len()) as f64;
        let (mut observations, least) = (first, (0.5 * roughness).powi(2) + f64::MIN_POSITIVE);
        for _ in 0..3 {
            observations.iter_mut().for_each(|observation| observation.weight *= share);
            elastic.step(&mut points[..own], &rest.points, Some(&rails), &observations, 0.5);
            (observations, roughness, _) = matches.observe(points, least);
        }
        roughness
    }

    /// The most probable state near `start`, given that so many gaps are `independent`.
    pub fn fit(&self, mut start: State<D>, effort: Effort, independent: f64) -> Fit<D> {
        let (prior, scale) = (self.prior, start.pose.scale());
        let all = prior.shape.modes();
        start.weights.resize(effort.modes.map_or(all, |modes| all.min(prior.learned.start + modes)), 0.0);
        let least = scale * scale * prior.least;
        let left_out = effort.modes.map_or(0.0, |_| (0.03 * prior.radius).powi(2));
        let mark = |&Mark { vertex, target, .. }: &Mark<D>| {
            let scatter = vertex.checked_sub(prior.points).map_or(0.0, |landmark| prior.scatter[landmark]);
            let variance = scale * scale * (scatter + left_out + 0.3 * prior.unseen);
            Observation::of_vertex(vertex, target, None, variance.recip())
        };
        let marks: Vec<_> = self.marks.iter().map(mark).collect();

        // Against its own normals, a shape's fine bumps would seem to hold it from sliding, though other
        // weights make them as well anywhere. So the last fit takes those of the first few modes.
        let normals = effort.modes.is_none().then(|| {
            let weights = start.weights.iter().copied().take(prior.learned.start + 6).collect();
            prior.fitter().shape(&State { weights, pose: start.pose }).normals()
        });
        let mut matches = Matches::new(self, self.sure(effort.spots));
        let mut observe = |points: &[Vector<D>]| {
            let (mut observations, roughness, distance) = matches.observe(points, least);
            if let Some(normals) = &normals {
                observations
                    .iter_mut()
                    .for_each(|o| o.normal = Some(unit(mix(&gather(normals, &o.vertices), &o.shares))));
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

/// How far a sample lies from its match: positive inside the shape, and negative outside.
fn depth<const D: usize>(spot: &Spot<D>, place: &Place<D>) -> f64 {
    let gap = place.point - spot.point;
    gap.norm().copysign(gap.dot(&place.normal))
}

/// Samples, each with the nearest place on the moving shape that faces the same way.
struct Matches<const D: usize> {
    surface: Surface<D>,
    spots: Vec<Spot<D>>,
    places: Vec<Place<D>>,
    pieces: usize,
}

impl<const D: usize> Matches<D> {
    fn new(evidence: &Evidence<D>, spots: Vec<Spot<D>>) -> Self {
        Self { surface: evidence.prior.surface.clone(), spots, places: Vec::new(), pieces: evidence.pieces }
    }

    fn pairs(&self) -> impl Iterator<Item = (&Spot<D>, &Place<D>)> {
        self.spots.iter().zip(&self.places)
    }

    fn update(&mut self, points: &[Vector<D>]) {
        self.surface.move_to(points);
        let (surface, mut hint) = (&self.surface, Hint::default());
        let nearest = |(at, spot): (usize, &Spot<D>)| {
            let from = self.places.get(at).map_or(hint, |place| place.hint);
            let place = surface.nearest_where(&spot.point, &Filter::part(spot.label), from);
            hint = place.hint;
            place
        };
        let mut places: Vec<_> = self.spots.iter().enumerate().map(nearest).collect();
        // An open piece does not say which of its sides is the outer one, so its samples vote.
        let mut votes = vec![0.0; self.pieces];
        self.spots
            .iter()
            .zip(&places)
            .for_each(|(spot, place)| votes[spot.piece] += spot.normal.dot(&place.normal));
        for (spot, place) in self.spots.iter().zip(&mut places) {
            let facing = spot.normal * votes[spot.piece].signum();
            if facing.dot(&place.normal) < 0.0 {
                let filter = Filter { facing, least_cosine: 0.0, label: spot.label };
                *place = surface.nearest_where(&spot.point, &filter, place.hint);
            }
        }
        self.places = places;
    }

    /// The observations of a shape with these points, weighted by trust; their root mean square distance
    /// under those weights, and their mean distance. The variance `least` is never an outlier's.
    fn observe(&mut self, points: &[Vector<D>], least: f64) -> (Vec<Observation<D>>, f64, f64) {
        if self.spots.is_empty() {
            return (Vec::new(), 0.0, 0.0);
        }
        self.update(points);
        let depths: Vec<f64> = self.pairs().map(|(spot, place)| depth(spot, place)).collect();
        let far = (6.0 * median(depths.iter().map(|depth| depth.abs()))).powi(2) + 9.0 * least;
        let observe = |((spot, place), depth): ((&Spot<D>, &Place<D>), &f64)| {
            // A cut or a break that is not flat lies inside the whole shape, so trust fades sooner there.
            let excess = depth * depth / far;
            let weight = (1.0 + excess + if *depth > 0.0 { excess * excess } else { 0.0 }).recip();
            let on_edge = place.weights.iter().any(|&share| share < 1e-12) && *depth != 0.0;
            let normal = Some(if on_edge { unit(spot.point - place.point) } else { place.normal });
            Observation { vertices: place.cell, shares: place.weights, target: spot.point, normal, weight }
        };
        let observations: Vec<_> = self.pairs().zip(&depths).map(observe).collect();
        let squares: f64 = observations.iter().zip(&depths).map(|(o, depth)| o.weight * depth * depth).sum();
        let roughness = (squares / observations.iter().map(|o| o.weight).sum::<f64>()).sqrt();
        (observations, roughness, depths.iter().map(|depth| depth.abs()).sum::<f64>() / depths.len() as f64)
    }
}
