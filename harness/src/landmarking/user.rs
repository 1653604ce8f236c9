use nalgebra::Rotation3;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use shapefit::Result;
use shapefit::geometry::{Bvh, Hint, Vector};
use shapefit::landmarking::{Marks, Outline};

/// A point needs no correction if it is within this many voxels of the true outline, on its slice.
const TOLERANCE: f64 = 1.5;
/// The standard deviation of each coordinate of a click on an edge, in voxels.
const CLICK: f64 = 0.5;
/// The same for the end of a line or of the axis, which no edge shows as clearly.
const MARK: f64 = 1.5;
/// The standard deviation of the angle about the axis by which the whole plane is misjudged, in degrees.
const TWIST: f64 = 5.0;

/// Someone who marks and clicks near the right places.
pub struct User {
    random: ChaCha8Rng,
    voxel: f64,
}

impl User {
    /// For images whose voxels are `voxel` wide.
    pub fn new(voxel: f64, seed: u64) -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(seed), voxel }
    }

    /// The `ideal` marks, with the plane twisted about the axis and every end off its place.
    pub fn marks(&mut self, ideal: &Marks) -> Marks {
        let [start, end] = ideal.axis.unwrap_or_default().map(Vector::from);
        let angle = TWIST.to_radians() * self.random.sample::<f64, _>(StandardNormal);
        let twist = Rotation3::new((end - start).try_normalize(0.0).unwrap_or_default() * angle);
        let mut place = |ends: [[f64; 3]; 2]| {
            ends.map(|point| (start + twist * (Vector::from(point) - start) + self.slip::<3>(MARK)).into())
        };
        Marks { lines: ideal.lines.iter().map(|&line| place(line)).collect(), axis: ideal.axis.map(place) }
    }

    /// From 75 to 125% of `count` clicks round `truth`: unevenly spaced, from anywhere, and either way round.
    pub fn clicks(&mut self, truth: &Outline, count: usize) -> Result<Outline> {
        const FINE: usize = 500;
        let (fine, first) = (truth.redistributed(FINE)?, self.random.random::<f64>());
        let count = (count as f64 * self.random.random_range(0.75..1.25)).round().max(4.0);
        let way = if self.random.random() { 1.0 } else { -1.0 };
        let click = |step: usize| {
            let round = first + way * (step as f64 + self.random.random_range(-0.25..0.25)) / count;
            Vector::from(fine.points[(round.rem_euclid(1.0) * FINE as f64) as usize % FINE])
                + self.slip::<2>(CLICK)
        };
        Ok(Outline::new((0..count as usize).map(click)))
    }

    /// Drags each point that is over 1.5 voxels off to the nearest place on `truth`, and leaves the rest.
    pub fn corrected(&mut self, mut outline: Outline, truth: &Bvh<2>) -> Outline {
        for point in &mut outline.points {
            if let Some(place) = self.correction(point, truth) {
                *point = (place + self.slip::<2>(CLICK)).into();
            }
        }
        outline
    }

    pub(super) fn correction(&self, &point: &[f64; 2], truth: &Bvh<2>) -> Option<Vector<2>> {
        let place = truth.nearest(&point.into(), Hint::default()).point;
        ((place - Vector::from(point)).norm() > TOLERANCE * self.voxel).then_some(place)
    }

    fn slip<const D: usize>(&mut self, deviation: f64) -> Vector<D> {
        Vector::from_fn(|_, _| self.random.sample::<f64, _>(StandardNormal) * deviation * self.voxel)
    }
}
