use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::UnitCircle;
use rayon::prelude::*;
use serde::Serialize;
use shapefit::geometry::{Pose, Vector};
use shapefit::image::{Grid, rasterise};
use shapefit::{Error, Result};

use super::random::{random_direction, random_turn};
use super::{Kidney, Scan, Scans};

const SIZE: usize = 128;
/// On a background of zero. With noise of 0 to 100, it gives the dissertation's signal-to-noise ratio, 0.70.
const BRIGHTNESS: f32 = 184.0;
/// Fine enough that the mesh stays within a small part of a voxel of the true surface.
const MESH_SPACING: f64 = 1.5;

/// The recipe for 19 volumes of 128³ unit voxels: one kidney, and the same scaled by ±5, 10 and 15% along
/// each axis. By default they have no other variation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct KidneyVolumes {
    /// Uniform noise from zero to this, up to 1000, is added to each voxel. The kidney is 184 on 0.
    pub noise: f64,
    /// Each kidney is turned about a random axis by up to this many degrees, at most 180.
    pub rotation: f64,
    /// Its poles lean in a random direction by up to this many voxels more, at most 15.
    pub bending: f64,
    /// In this share of the directions from its centre, at most 0.9, an equally bright neighbour hides its
    /// edge.
    pub missing_edges: f64,
}

impl KidneyVolumes {
    /// The volumes, each with its [landmarks](Kidney::landmarks) as its shape.
    ///
    /// # Errors
    /// If an option is outside its range.
    pub fn generate(&self, seed: u64) -> Result<Scans<3>> {
        self.check()?;
        let scan = |(index, (kidney, mut random)): (usize, (Kidney, ChaCha8Rng))| {
            self.scan(format!("kidney{:02}", index + 1), &kidney, &mut random)
        };
        Ok(Scans(self.draws(seed).into_par_iter().enumerate().map(scan).collect()))
    }

    /// The kidneys in the volumes of the same seed.
    pub fn kidneys(&self, seed: u64) -> Vec<Kidney> {
        self.draws(seed).into_iter().map(|(kidney, _)| kidney).collect()
    }

    /// Each kidney, and the random stream that its image goes on from.
    fn draws(&self, seed: u64) -> Vec<(Kidney, ChaCha8Rng)> {
        let stretch = |(axis, sign): (usize, f64)| {
            [0.05, 0.1, 0.15].map(|step| Vector::repeat(1.0) + Vector::ith(axis, sign * step))
        };
        // In this order, volumes 10 and 13 are the longest and the shortest, as in the dissertation.
        let stretches = [(0, 1.0), (1, 1.0), (2, 1.0), (2, -1.0), (1, -1.0), (0, -1.0)].map(stretch);
        let draw = |(scales, stream): (Vector<3>, u64)| {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            random.set_stream(stream);
            let lean = Vector::from(random.sample::<[f64; 2], _>(UnitCircle)) * random.random::<f64>();
            let degrees = self.rotation * random.random::<f64>();
            let pose = Pose { linear: random_turn(degrees, &mut random), shift: grid().centre() };
            let mut kidney = Kidney { scales, pose, ..Kidney::default() };
            kidney.bend += lean * self.bending;
            (kidney, random)
        };
        [Vector::repeat(1.0)].into_iter().chain(stretches.concat()).zip(0..).map(draw).collect()
    }

    fn check(&self) -> Result<()> {
        let limits = [
            ("noise", self.noise, 1000.0),
            ("rotation", self.rotation, 180.0),
            ("bending", self.bending, 15.0),
            ("share of missing edges", self.missing_edges, 0.9),
        ];
        match limits.into_iter().find(|(_, value, most)| !(0.0..=*most).contains(value)) {
            Some((name, value, most)) => {
                Err(Error::invalid(format!("the {name} must be from 0 to {most}, not {value}")))
            }
            None => Ok(()),
        }
    }

    fn scan(&self, id: String, kidney: &Kidney, random: &mut impl Rng) -> Scan<3> {
        let (grid, pose) = (grid(), kidney.pose);
        let mask = rasterise(&kidney.surface(MESH_SPACING), &grid);
        let (neighbour, cosine) = (random_direction(random), 1.0 - 2.0 * self.missing_edges);
        let hidden = |voxel| (grid.position(voxel) - pose.shift).normalize().dot(&neighbour) > cosine;
        let mut image = mask.map(|&inside| f32::from(inside) * BRIGHTNESS);
        for (voxel, value) in image.values.iter_mut().enumerate() {
            if self.missing_edges > 0.0 && hidden(voxel) {
                *value = BRIGHTNESS;
            }
            // Whole numbers, as a scanner gives, keep the files small.
            *value += (self.noise as f32 * random.random::<f32>()).round();
        }
        Scan { id, image, shape: kidney.landmarks(), mask }
    }
}

fn grid() -> Grid<3> {
    Grid { size: [SIZE; 3], to_world: Pose::identity() }
}
