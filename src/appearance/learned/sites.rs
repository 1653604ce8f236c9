use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::align::procrustes_pose;
use crate::geometry::{
    Alignment, Boundary, Matrix, Moments, Neighbours, PointIndex, Vector, centroid, farthest_point_sampling,
    resize, unit,
};
use crate::network::{LINKS, Links};

/// The length of the code for a site's place on the model.
pub(crate) const CODE: usize = 24;

/// The vertices of a model at which the image is read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sites<const D: usize> {
    pub vertices: Vec<u32>,
    /// For each, a direction along the mean shape.
    pub tangents: Vec<Vector<D>>,
    /// For each, smooth random waves over the mean shape, by which a network knows where it is.
    pub codes: Vec<f32>,
}

/// Sites on one shape.
pub(super) struct Placed<const D: usize> {
    pub points: Vec<Vector<D>>,
    /// For each, the outward normal and then the tangents, as columns.
    pub frames: Vec<Matrix<D>>,
    /// The model's axes, and its scale.
    pub turn: Matrix<D>,
    pub scale: f64,
    /// The sites on the mean shape, about their middle.
    pub rest: Vec<Vector<D>>,
}

/// What to add to the squared distance between two vertices, to make it long across a thin part or between parts.
fn apart<const D: usize>(mean: &Boundary<D>, normals: &[Vector<D>], length: f64, a: usize, b: usize) -> f64 {
    let other_part = f64::from(mean.label(a) != mean.label(b));
    (2.0 * other_part + 1.0 - normals[a].dot(&normals[b])) * length * length
}

impl<const D: usize> Sites<D> {
    /// At most `count`, spread evenly, and no closer than `spacing`.
    pub fn choose(
        mean: &Boundary<D>,
        neighbours: &Neighbours,
        count: usize,
        spacing: f64,
        rng: &mut impl Rng,
    ) -> Self {
        let (normals, moments, parts) = (neighbours.normals(mean), Moments::of(mean), mean.part_labels());
        let length = 0.15 * moments.radius;
        let gap = |a: usize, b: usize| {
            (mean.points[a] - mean.points[b]).norm_squared() + apart(mean, &normals, length, a, b)
        };
        let mut vertices = farthest_point_sampling(mean.points.len(), count, spacing * spacing, gap);
        vertices.sort_unstable();

        let mut gaussian = || rng.sample::<f64, _>(StandardNormal);

        let waves: [_; CODE] = std::array::from_fn(|k| {
            let [by_place, by_normal] = [(); 2].map(|()| Vector::<D>::from_fn(|_, _| gaussian()));
            let phases: Vec<f64> = (0..parts.len().max(1)).map(|_| 3.0 * gaussian()).collect();
            (by_place * (0.7 + 4.0 * k as f64 / CODE as f64) / moments.radius, by_normal * 0.6, phases)
        });
        let code = |&v: &usize| {
            let part = parts.iter().position(|&label| Some(label) == mean.label(v)).unwrap_or(0);
            waves.each_ref().map(|(by_place, by_normal, phases)| {
                (by_place.dot(&(mean.points[v] - moments.centre)) + by_normal.dot(&normals[v]) + phases[part])
                    .sin() as f32
            })
        };
        Self {
            tangents: vertices
                .iter()
                .map(|&v| frame(&normals[v], &moments.axes.column(0).into()).column(1).into())
                .collect(),
            codes: vertices.iter().flat_map(code).collect(),
            vertices: vertices.iter().map(|&v| v as u32).collect(),
        }
    }

    /// The `values` of the vertices that are sites.
    pub fn pick<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.vertices.iter().map(|&v| values[v as usize]).collect()
    }

    /// Links each site to those about `reach` away, each way along each tangent.
    pub fn links(&self, mean: &Boundary<D>, neighbours: &Neighbours, reach: f64) -> Links {
        let (normals, Placed { points, frames, .. }) =
            (neighbours.normals(mean), self.place(mean, neighbours, mean));
        let index = PointIndex::new(&points);
        let links = |site: usize| {
            std::array::from_fn::<_, LINKS, _>(|k| {
                // A curve has one tangent, so its second pair of links goes half as far.
                let way = if D == 2 {
                    frames[site].column(1) / (1 + k / 2) as f64
                } else {
                    frames[site].column(1 + k / 2).into()
                };
                let aim = points[site] + way * reach * [1.0, -1.0][k % 2];
                let penalty = |other: usize| {
                    let ends = [site, other].map(|s| self.vertices[s] as usize);
                    if other == site {
                        f64::INFINITY
                    } else {
                        apart(mean, &normals, 0.5 * reach, ends[0], ends[1])
                    }
                };
                index.nearest_with(&aim, &penalty) as u32
            })
        };
        Links((0..points.len()).map(links).collect())
    }

    pub(super) fn place(
        &self,
        mean: &Boundary<D>,
        neighbours: &Neighbours,
        shape: &Boundary<D>,
    ) -> Placed<D> {
        let (points, mut rest) = (self.pick(&shape.points), self.pick(&mean.points));
        let (pose, middle) = (procrustes_pose(&rest, &points, Alignment::Similarity), centroid(&rest));
        rest.iter_mut().for_each(|point| *point -= middle);
        let (scale, normals) = (pose.scale(), self.pick(&neighbours.normals(shape)));
        let turn = pose.linear / scale;
        let frames =
            normals.iter().zip(&self.tangents).map(|(normal, tangent)| frame(normal, &(turn * tangent)));

        Placed { points, frames: frames.collect(), turn, scale, rest }
    }
}

/// The right-handed frame of `normal` whose first tangent is nearest to `along`.
fn frame<const D: usize>(normal: &Vector<D>, along: &Vector<D>) -> Matrix<D> {
    let normal = resize::<D, 3>(normal);
    let last = if D == 2 { Vector::<3>::z() } else { unit(normal.cross(&resize(along))) };
    let columns = [normal, last.cross(&normal), last];
    Matrix::from_fn(|i, j| columns[j][i])
}
