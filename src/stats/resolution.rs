//! How much of a difference the cases' voxels, meshes or point clouds could explain.
//!
//! What coarse sampling took from a shape cannot be put back, and where each site has a scanner of its own it
//! cannot be adjusted for. But it has a bound, and only what lies beyond that bound counts as an effect.

use std::f64::consts::LN_2;

use faer::ColRef;

use super::design::Design;
use super::fit::mean_of;
use super::regression::goes_with_trait;
use super::scorer::Response;
use super::{Confounder, Shapes};
use crate::Result;
use crate::geometry::{Boundary, Matrix, PointIndex, Pose, Vector, area_normal, resize, resize_matrix};
use crate::image::Grid;
use crate::parameters::parameters;
use crate::training::{Cases, for_each_silently};

parameters! {
    /// The bias that a difference in voxel size can cause, as shares of that difference.
    struct BiasParameters {
        /// In the root mean square over the boundary. Slices of 5 mm against 1 mm gave 0.10. A rhombus at four times
        /// the pixel size gave 0.21 beside `aliasing`, as its points slid from the lost tips.
        whole: f64 = 0.22,
        /// At any one point. The same slices gave 0.29, and contouring cuts a right angle by 0.35.
        point: f64 = 0.4,
        /// A wedge of half-angle θ loses 1 / sin θ times as much at its tip, but no point counts as losing more than
        /// this many times. The acute tips of that rhombus gave three.
        sharpest: f64 = 4.0,
        /// The same as `point` for clouds, whose surface rounds off each tip. With `point`, the corners of a box stood out.
        cloud_point: f64 = 1.0,
        /// In the mean over the boundary, which changes the size.
        mean: f64 = 0.1,
        /// Two grids of nearly one size still leave different steps, so the bounds grow by up to this factor.
        aliasing: f64 = 2.0,
        /// A mesh is as coarse as voxels of this many times its chords' distance from the smooth boundary. The
        /// bounds then cover that of a polygon inscribed in an ellipse.
        voxel_per_sagitta: f64 = 7.0,
        /// A cloud is as coarse as voxels of this many times the root of the mean area of its surface's triangles.
        voxel_per_cloud_cell: f64 = 1.0,
        /// Voxel sizes that differ by less than this share are one size, as two headers round it.
        rounding: f64 = 1e-3,
    }
}

/// How finely a case's file samples its boundary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolution {
    /// A mask. The columns are its voxel's edges in the world, after any mirroring; in 2D, the first two are.
    Voxel(Matrix<3>),
    /// A mesh or an outline with this many triangles or segments.
    Cells(usize),
    /// A point cloud. The surface through it has triangles in proportion to the spacing of its points.
    Cloud,
}

impl Resolution {
    /// That of a mask on this `grid`.
    pub(crate) fn of_grid<const D: usize>(grid: &Grid<D>) -> Self {
        Self::Voxel(resize_matrix(&grid.to_world.linear))
    }

    /// The shortest and the longest edge of a mask's voxels.
    pub(crate) fn voxel_range<const D: usize>(self) -> Option<[f64; 2]> {
        let Self::Voxel(edges) = self else { return None };
        let lengths = Vector::<D>::from_fn(|axis, _| edges.column(axis).norm());
        Some([lengths.min(), lengths.max()])
    }

    /// That of the same case once it is reflected.
    pub(crate) fn mirrored(self) -> Self {
        if let Self::Voxel(edges) = self { Self::Voxel(Pose::<3>::mirror().linear * edges) } else { self }
    }
}

/// The extent of each case's voxel in every direction of its own world, as a symmetric matrix.
pub(crate) struct Coarseness<const D: usize> {
    cause: Confounder,
    voxels: Vec<Matrix<D>>,
}

impl<const D: usize> Coarseness<D> {
    /// That of `cases`, unless they are all sampled alike.
    pub fn of(cases: &dyn Cases<D>, resolutions: &[Resolution]) -> Result<Option<Self>> {
        let is_mesh = |own: &Resolution| matches!(own, Resolution::Cells(_));
        if resolutions.iter().all(|own| is_mesh(own) && *own == resolutions[0]) {
            return Ok(None);
        }
        let of_mask = |case: usize| {
            let Resolution::Voxel(edges) = resolutions[case] else { return None };
            let edges = (0..D).map(|axis| resize::<3, D>(&edges.column(axis).into_owned()));
            Some(edges.map(|edge| edge * edge.transpose() / edge.norm()).sum::<Matrix<D>>())
        };
        let BiasParameters { voxel_per_sagitta, voxel_per_cloud_cell, .. } = Default::default();
        let of_any = |case: usize, shape: &Boundary<D>| {
            let voxel = || match resolutions[case] {
                Resolution::Cloud => voxel_per_cloud_cell * (shape.area() / shape.cells.len() as f64).sqrt(),
                _ => voxel_per_sagitta * sagitta(shape),
            };
            Ok(of_mask(case).unwrap_or_else(|| Matrix::identity() * voxel() / (D as f64).sqrt()))
        };
        let has_clouds = resolutions.contains(&Resolution::Cloud);
        let cause = if has_clouds { Confounder::PointDensity } else { Confounder::MeshResolution };
        Ok(Some(match (0..cases.count()).map(of_mask).collect() {
            Some(voxels) => Self { cause: Confounder::VoxelSize, voxels },
            None => Self { cause, voxels: for_each_silently(cases, of_any)? },
        }))
    }
}

/// The mean distance of an edge's middle from the arc that has the normals of its ends.
fn sagitta<const D: usize>(shape: &Boundary<D>) -> f64 {
    let normals = shape.normals();
    let of_cell = |cell: &[u32; D]| {
        let of_edge = |corner: usize| {
            let [a, b] = [cell[corner], cell[(corner + 1) % D]].map(|vertex| vertex as usize);
            let bend: Vector<D> = normals[a] - normals[b];
            bend.dot(&(shape.points[a] - shape.points[b])).abs() / 8.0
        };
        area_normal(&shape.corners(cell)).norm() * (0..D).map(of_edge).sum::<f64>() / D as f64
    };
    shape.cells.iter().map(of_cell).sum::<f64>() / shape.area()
}

/// The bound on the bias of a response: between any cases, `gain` times the difference of their `coarseness`.
#[derive(Clone, Copy)]
pub(super) struct Allowance<'a> {
    pub cause: Confounder,
    pub coarseness: &'a [Vec<f64>],
    pub gain: f64,
}

/// The bias in one comparison. There is none unless resolution goes with the trait.
#[derive(Default)]
pub(super) struct Bias {
    pub cause: Option<Confounder>,
    /// Each case's voxel in the model's frame, and at the model's size.
    coarseness: Vec<Vec<f64>>,
    /// What the bounds on shape are multiplied by.
    factor: f64,
    /// The bound on the logarithm of size, for one unit of coarseness.
    size_gain: f64,
}

impl Bias {
    pub fn new<const D: usize>(
        coarseness: Option<&Coarseness<D>>,
        shapes: &Shapes<D>,
        design: &Design,
        seed: u64,
    ) -> Result<Self> {
        let Some(Coarseness { cause, voxels }) = coarseness else { return Ok(Self::default()) };
        let (parameters, mean_size) = (BiasParameters::default(), shapes.mean.size().abs());
        let goes = |values: &[Vec<f64>]| {
            let noise = parameters.rounding * ColRef::from_slice(&values[0]).norm_l2();
            goes_with_trait(design, &Response::whole("", values, noise), seed)
        };
        let in_model = |((voxel, rotation), scale): ((&Matrix<D>, &Matrix<D>), f64)| {
            (rotation.transpose() * voxel * rotation * scale).as_slice().to_vec()
        };
        let coarseness: Vec<_> =
            voxels.iter().zip(&shapes.rotations).zip(shapes.scales()).map(in_model).collect();
        let files_differ = goes(&Vec::from_iter(voxels.iter().map(|voxel| voxel.as_slice().to_vec())))?;
        if !files_differ && !goes(&coarseness)? {
            return Ok(Self::default());
        }
        let contrast = contrast(&coarseness, &design.cases());
        let (factor, size_gain) = match files_differ {
            true => {
                let factor = contrast.recip().clamp(1.0, parameters.aliasing);
                (factor, factor * parameters.mean * shapes.mean.area() / mean_size / LN_2)
            }
            // On one grid, only the objects' sizes or poses differ. The steps then fall alike on objects that
            // are nearly alike, and a difference in size is the cause of the bias, and not its result.
            false => (contrast.sqrt(), 0.0),
        };
        Ok(Self { cause: Some(*cause), coarseness, factor, size_gain })
    }

    fn allowance(&self, gain: f64) -> Option<Allowance<'_>> {
        Some(Allowance { cause: self.cause?, coarseness: &self.coarseness, gain })
    }

    /// For a response that is this many `times` a root mean square distance over the boundary.
    pub fn of_shape(&self, times: f64) -> Option<Allowance<'_>> {
        self.allowance(times * self.factor * BiasParameters::default().whole)
    }

    /// For the movement of one point.
    pub fn of_point(&self) -> Option<Allowance<'_>> {
        let BiasParameters { point, cloud_point, .. } = Default::default();
        self.allowance(
            self.factor * if self.cause? == Confounder::PointDensity { cloud_point } else { point },
        )
    }

    /// For each point of the `mean`, the factor on that bound for how sharp or thin the shape is within a voxel of it.
    pub fn sharpness<const D: usize>(&self, mean: &Boundary<D>) -> Vec<f64> {
        /// No more of the points within a voxel are looked at.
        const MOST_NEIGHBOURS: usize = 64;
        if self.cause.is_none() {
            return vec![1.0; mean.points.len()];
        }
        let voxel = self.coarseness.iter().flatten().fold(0.0, |most, x| x.abs().max(most));
        let (index, normals) = (PointIndex::new(&mean.points), mean.normals());
        let factor = |(point, normal): (&Vector<D>, &Vector<D>)| {
            let near = index.neighbours(point, MOST_NEIGHBOURS.min(mean.points.len())).into_iter();
            let near = near.filter(|&other| (mean.points[other] - point).norm() < voxel);
            let least = near.map(|other| normals[other].dot(normal)).fold(1.0, f64::min);
            least.max(BiasParameters::default().sharpest.recip()).recip()
        };
        mean.points.iter().zip(&normals).map(factor).collect()
    }

    /// For the logarithm of size to base 2.
    pub fn of_size(&self) -> Option<Allowance<'_>> {
        self.allowance(self.size_gain)
    }
}

/// How much the `coarseness` of some `cases` varies. For two equal sets, it is their difference over the coarser.
fn contrast(coarseness: &[Vec<f64>], cases: &[usize]) -> f64 {
    let mean = mean_of(cases, coarseness);
    let squares = cases.iter().map(|&case| (ColRef::from_slice(&coarseness[case]) - &mean).squared_norm_l2());
    let deviation = (squares.sum::<f64>() / cases.len() as f64).sqrt();
    2.0 * deviation / (mean.norm_l2() + deviation)
}
