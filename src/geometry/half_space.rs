//! Cutting a boundary by a plane, and finding the planes at which it was cut.

use std::collections::HashMap;

use super::{
    Boundary, Matrix, Moments, Pose, Vector, area_normal, centroid, longest_edge, symmetric_eigen, unit,
};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    /// Lengths are in radii.
    struct CutParameters {
        /// A rim is flat if it is within this root mean square distance of a plane.
        flatness: f64 = 0.01,
        /// Or within this share of its edges' length, as where whole triangles were dropped.
        raggedness: f64 = 0.6,
        /// The surface may reach this far past its cut.
        overhang: f64 = 0.05,
        /// At a cut, the mean cosine between the surface's normals and the plane's is under this. A hole in a smooth
        /// wall, and the edge of a sheet, lie along their planes.
        steepness: f64 = 0.7,
        /// The least share of the area that a flat face has.
        least_face: f64 = 0.002,
        /// Cells lie in one plane if their normals agree to within this.
        coplanar: f64 = 1e-3,
        /// A flat face is compared with the section at this depth behind it.
        depth: f64 = 0.15,
        /// It is a cut if it has this share of that section. A rounded end has far less.
        bluntness: f64 = 0.5,
        /// A shape with a second flat face of this share of the first is flat by nature, as a box or a cylinder is.
        second_face: f64 = 0.3,
    }
}

/// The places up to `level` along the unit vector `normal`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HalfSpace<const D: usize> {
    pub normal: Vector<D>,
    pub level: f64,
}

impl<const D: usize> HalfSpace<D> {
    /// How far `point` is beyond it.
    pub fn height(&self, point: &Vector<D>) -> f64 {
        self.normal.dot(point) - self.level
    }

    /// How far the farthest of `points` is beyond it.
    pub fn reach(&self, points: &[Vector<D>]) -> f64 {
        points.iter().map(|point| self.height(point)).fold(f64::MIN, f64::max)
    }

    /// The same, reaching `by` further.
    pub fn moved(&self, by: f64) -> Self {
        Self { level: self.level + by, ..*self }
    }

    /// Its image under a similarity.
    pub fn transformed(&self, pose: &Pose<D>) -> Self {
        let normal = unit(pose.linear * self.normal);
        Self { normal, level: normal.dot(&pose.apply(&(self.normal * self.level))) }
    }
}

impl<const D: usize> Boundary<D> {
    /// What lies within `space` of a mesh, left open where it was cut.
    pub(crate) fn clipped(&self, space: &HalfSpace<D>) -> Self {
        /// A crossing stays this share of its edge from the ends, which keeps every cell's area above zero.
        const CLEARANCE: f64 = 1e-3;
        let heights = Vec::from_iter(self.points.iter().map(|point| space.height(point)));
        let (mut kept, mut crossings) = (Self { cells: Vec::new(), ..self.clone() }, HashMap::new());
        for cell in &self.cells {
            let mut polygon = arrayvec::ArrayVec::<u32, 4>::new();
            for (from, to) in (0..D).map(|k| (cell[k] as usize, cell[(k + 1) % D] as usize)) {
                polygon.extend((heights[from] < 0.0).then_some(from as u32));
                if (heights[from] < 0.0) != (heights[to] < 0.0) {
                    polygon.push(*crossings.entry([from.min(to), from.max(to)]).or_insert_with(|| {
                        let along =
                            (heights[from] / (heights[from] - heights[to])).clamp(CLEARANCE, 1.0 - CLEARANCE);
                        kept.points.push(self.points[from].lerp(&self.points[to], along));
                        kept.labels.extend(self.label(from));
                        kept.points.len() as u32 - 1
                    }));
                }
            }
            kept.cells
                .extend((2..polygon.len()).map(|at| std::array::from_fn(|k| polygon[[0, at - 1, at][k]])));
        }
        kept.drop_unused();
        kept
    }

    /// Where a mesh was cut across, at a flat rim or at the ragged end of a shaft: for each, the side that the mesh is
    /// on, and the rim's points.
    pub(crate) fn cuts(&self) -> Vec<(HalfSpace<D>, Vec<Vector<D>>)> {
        let CutParameters { flatness, raggedness, overhang, steepness, .. } = Default::default();
        if D == 2 || !self.is_open() {
            return Vec::new();
        }
        let (Moments { centre, radius, .. }, normals) = (Moments::of(self), self.normals());
        let cut = |rim: &[[u32; 2]]| {
            let points = Vec::from_iter(rim.iter().map(|edge| self.points[edge[0] as usize]));
            let (middle, count) = (centroid(&points), rim.len() as f64);
            let scatter: Matrix<D> = points.iter().map(|p| (p - middle) * (p - middle).transpose()).sum();
            let (squares, axes) = symmetric_eigen(&scatter);
            let normal = axes.column(D - 1) * axes.column(D - 1).dot(&(middle - centre)).signum();
            let space = HalfSpace { normal, level: normal.dot(&middle) };
            let edge =
                median(rim.iter().zip(&points).map(|(edge, p)| (self.points[edge[1] as usize] - p).norm()));
            let along: f64 = rim.iter().map(|edge| normals[edge[0] as usize].dot(&normal).abs()).sum();
            (squares[D - 1] < count * (flatness * radius).max(raggedness * edge).powi(2)
                && space.reach(&self.points) < space.reach(&points) + overhang * radius
                && along < steepness * count)
                .then_some((space, points))
        };
        let (mut cuts, mut others) = (Vec::new(), Vec::new());
        for rim in self.rims() {
            match cut(&rim) {
                Some(flat) => cuts.push(flat),
                None => others.push(rim),
            }
        }
        for ragged in self.shaft_ends(others, overhang * radius) {
            // A fragment beyond it may have a flat rim.
            cuts.retain(|flat| ragged.0.height(&centroid(&flat.1)) < 0.0);
            cuts.push(ragged);
        }
        cuts
    }

    /// The flat faces at which a closed mesh ends bluntly, the largest first. Each comes after its area, as the side
    /// that the mesh is on, less the cells at the face's edge.
    pub(crate) fn flat_ends(&self) -> Vec<(f64, HalfSpace<D>)> {
        let CutParameters { least_face, coplanar, depth, bluntness, overhang, .. } = Default::default();
        let (radius, area) = (Moments::of(self).radius, self.area());
        let mut faces = HashMap::<_, (Vector<D>, usize)>::new();
        for (at, cell) in self.cells.iter().enumerate() {
            let normal = area_normal(&self.corners(cell));
            faces
                .entry(unit(normal).map(|x| (x / coplanar).round() as i32))
                .or_insert((Vector::zeros(), at))
                .0 += normal;
        }
        let mut faces = Vec::from_iter(faces.into_values().filter(|face| face.0.norm() > least_face * area));
        faces.sort_by_key(|face| face.1);
        let end = |(facing, _): (Vector<D>, usize)| {
            let space = HalfSpace { normal: unit(facing), level: 0.0 };
            let space = space.moved(space.reach(&self.points));
            // By the divergence theorem, a section is as large as all that is beyond it looks from that direction.
            let section = |depth: f64| {
                let corners = self.cells.iter().map(|cell| self.corners(cell));
                let beyond =
                    corners.filter(|corners| corners.iter().all(|p| space.height(p) > -depth * radius));
                beyond.map(|corners| area_normal(&corners).dot(&space.normal)).sum::<f64>()
            };
            let face = section(coplanar);
            (face > least_face * area && face > bluntness * section(depth)).then(|| {
                let edge = median(self.cells.iter().map(|cell| longest_edge(&self.corners(cell))));
                (face, space.moved(-edge.min(overhang * radius)))
            })
        };
        let mut ends = Vec::from_iter(faces.into_iter().filter_map(end));
        ends.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Rounding can put one face's normals into two bins.
        ends.dedup_by(|a, b| a.1.normal.dot(&b.1.normal) > 1.0 - coplanar);
        ends
    }

    /// A closed mesh without the one flat face that closes it where it was cut, if it has such a face.
    pub(crate) fn uncapped(&self) -> Option<Self> {
        let ends = if D == 2 || self.is_open() { Vec::new() } else { self.flat_ends() };
        let (area, space) = ends.first()?;
        let is_alone =
            ends.get(1).is_none_or(|second| second.0 < CutParameters::default().second_face * area);
        is_alone.then(|| self.clipped(space)).filter(|open| !open.is_bare())
    }
}
