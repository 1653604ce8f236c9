//! Small studies of two groups, as files, each with one artefact that can pass for a difference.

use std::f64::consts::TAU;
use std::fmt::Write;
use std::fs;

use rand::RngExt;
use shapefit::geometry::{Boundary, Matrix, Pose, Vector};
use shapefit::image::{Grid, rasterise};
use shapefit::io::{image_bytes, shape_bytes};
use shapefit::stats::Effect;
use shapefit::training::Kind;
use shapefit::{BuildOptions, Model, StatsOptions, Study};
use tempfile::TempDir;

use crate::shapes::*;

/// A folder whose `all.csv` has a column `group`.
pub struct Files(pub TempDir);

impl Files {
    pub fn new(table: &str) -> Self {
        let files = Self(tempfile::tempdir().unwrap());
        files.put("all.csv", table);
        files
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    /// The model that `build` chooses.
    pub fn model(&self) -> Model {
        Model::build(self.0.path().join("all.csv"), &BuildOptions::default()).unwrap()
    }

    /// A model of boundaries that is quick to build.
    pub fn small_model(&self) -> Model {
        let options = BuildOptions { kind: Some(Kind::Ddm), points: Some(24), ..Default::default() };
        Model::build(self.0.path().join("all.csv"), &options).unwrap()
    }

    pub fn study(&self, model: &Model, options: &StatsOptions) -> Study {
        model.stats(self.0.path().join("all.csv"), options).unwrap()
    }

    pub fn effect(&self, model: &Model, seed: u64) -> Effect {
        self.study(model, &by_group(seed)).effect().unwrap().clone()
    }
}

pub fn by_group(seed: u64) -> StatsOptions<'static> {
    StatsOptions { by: Some("group".into()), permutations: 199, seed, ..Default::default() }
}

/// One group of specimens of eight landmarks.
#[derive(Clone, Copy)]
pub struct Specimens {
    pub name: &'static str,
    pub subjects: usize,
    /// How often each subject is digitised.
    pub replicates: usize,
    /// The error of that, against the variation between subjects.
    pub error: f64,
    pub spread: f64,
    /// How far the first landmark is moved, in standard deviations.
    pub effect: f64,
}

impl Specimens {
    pub fn new(name: &'static str, subjects: usize) -> Self {
        Self { name, subjects, replicates: 1, error: 0.0, spread: 1.0, effect: 0.0 }
    }
}

/// A long table of the `groups`, in which the `column` says whose each specimen is, unless it is empty.
pub fn landmarks(random: &mut Random, groups: &[Specimens], column: &str) -> Files {
    let corner = |at: usize| {
        Vector::from([30.0, 20.0, 12.0]).map_with_location(|k, _, side| side * (at >> k & 1) as f64)
    };
    let mut table = format!("specimen,x,y,z,group,{}\n", if column.is_empty() { "remark" } else { column });
    for (number, group) in groups.iter().enumerate() {
        for subject in 0..group.subjects {
            // A strong mode, and some variation at every point.
            let bend = 2.0 * vector::<1>(random).x;
            let own = |at: usize| {
                let change = vector::<3>(random) + Vector::z() * bend * f64::from(at % 4 == 3);
                corner(at) + 0.3 * (change * group.spread + Vector::y() * group.effect * f64::from(at == 0))
            };
            let own = Vec::from_iter((0..8).map(own));
            let whose = if column.is_empty() { String::new() } else { format!("t{number}-{subject}") };
            for replicate in 0..group.replicates {
                let pose = rigid::<3>(random);
                for point in &own {
                    let [x, y, z] = pose.apply(&(point + 0.3 * group.error * vector::<3>(random))).into();
                    writeln!(table, "s{number}-{subject}-{replicate},{x},{y},{z},{},{whose}", group.name)
                        .unwrap();
                }
            }
        }
    }
    Files::new(&table)
}

/// How the outlines of one group are shaped and stored.
#[derive(Clone, Copy)]
pub struct Outlines {
    /// The amplitudes of the mean's first waves, from two round the outline, in radii.
    pub waves: [f64; 3],
    pub radius: f64,
    /// In turns.
    pub angle: f64,
    pub points: usize,
    /// With a pixel size, they are masks.
    pub pixel: Option<[f64; 2]>,
}

impl Outlines {
    /// Too round to fix a rotation.
    pub const ROUND: Self =
        Self { waves: [0.025, 0.0, 0.0], radius: 20.0, angle: 0.0, points: 40, pixel: None };
    /// Long, with ends that differ by about as much as the cases do.
    pub const NEARLY_SYMMETRIC: Self = Self { waves: [0.25, 0.008, 0.0], ..Self::ROUND };
    pub const PEAR: Self = Self { waves: [0.25, 0.12, 0.0], points: 60, ..Self::ROUND };

    fn draw(&self, random: &mut Random) -> Boundary<2> {
        let (noise, start) = (0.006 * vector::<8>(random), random.random::<f64>());
        // Outlines with equal counts might be taken to correspond.
        let count = self.points + random.random_range(0..2);
        let point = |at: usize| {
            let angle = TAU * (at as f64 + start) / count as f64;
            let wave = |k: usize| {
                let (sin, cos) = ((k + 2) as f64 * angle).sin_cos();
                (self.waves.get(k).unwrap_or(&0.0) + noise[2 * k]) * cos + noise[2 * k + 1] * sin
            };
            let (sin, cos) = (angle + TAU * self.angle).sin_cos();
            Vector::from([cos, sin]) * (1.0 + (0..4).map(wave).sum::<f64>())
        };
        let size = Pose::scaling(self.radius * (0.03 * vector::<1>(random).x).exp());
        Boundary::outline((0..count).map(point).collect()).transformed(&size)
    }
}

/// A manifest of `count` outlines or masks in each of the groups a and b.
pub fn outlines(random: &mut Random, count: usize, groups: [Outlines; 2]) -> Files {
    let (files, mut table) = (Files::new(""), "shape,group,spacing\n".to_owned());
    for case in 0..2 * count {
        let (group, name) = (groups[case % 2], ["a", "b"][case % 2]);
        let shape = group.draw(random);
        let Some([x, y]) = group.pixel else {
            files.put(&format!("{case}.csv"), shape_bytes(&shape));
            writeln!(table, "{case}.csv,{name},").unwrap();
            continue;
        };
        // The object is centred on the grid, so that the steps fall alike on all cases, which is the worst case.
        let size = [x, y].map(|pixel| (3.6 * group.radius / pixel) as usize + 2);
        let (linear, middle) =
            (Matrix::from_diagonal(&[x, y].into()), size.map(|side| (side - 1) as f64 / 2.0));
        let grid = Grid { size, to_world: Pose::through(linear, &middle.into(), &Vector::zeros()) };
        files.put(&format!("{case}.png"), image_bytes(&rasterise(&shape, &grid)).unwrap());
        writeln!(table, "{case}.png,{name},{x}x{y}").unwrap();
    }
    files.put("all.csv", table);
    files
}
