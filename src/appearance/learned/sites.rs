//! The vertices at which the networks read an image, their positional encoding, and their links.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::align::procrustes_pose;
use crate::geometry::{
    Alignment, Boundary, Matrix, Moments, Neighbours, PointIndex, Vector, centroid, farthest_point_sampling,
    resize, unit,
};
use crate::network::{LINKS, Links};
use crate::parameters::parameters;

/// The length of a site's positional encoding.
pub(crate) const CODE: usize = 24;

parameters! {
    struct SiteParameters {
        /// In spreading the sites, normals at right angles add this many radii to a distance, so that both
        /// sides of a thin part get sites.
        normal_length: f64 = 0.15,
        /// The same in choosing a link, as a share of its length.
        link_normal_length: f64 = 0.5,
        /// Lying on different parts counts this many times as much as normals at right angles, in squared
        /// distance.
        other_part: f64 = 2.0,
        /// Of the waves in the positional encoding, in radians for each radius.
        lowest_frequency: f64 = 0.7,
        /// The frequencies rise evenly by up to this.
        frequency_range: f64 = 4.0,
        /// How fast the waves vary with the normal.
        normal_frequency: f64 = 0.6,
        /// The standard deviation of their phases, which each part draws for itself.
        phase_spread: f64 = 3.0,
    }
}

/// The vertices of a model at which the image is read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sites<const D: usize> {
    pub vertices: Vec<u32>,
    /// For each, a tangent to the mean shape.
    pub tangents: Vec<Vector<D>>,
    /// For each, its positional encoding: random Fourier features of its position and normal on the mean shape.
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
    /// The sites on the mean shape, less their centroid.
    pub rest: Vec<Vector<D>>,
}

/// A penalty on the squared distance between two vertices that face different ways or lie on different parts.
fn facing_penalty<const D: usize>(
    mean: &Boundary<D>,
    normals: &[Vector<D>],
    length: f64,
    a: usize,
    b: usize,
) -> f64 {
    let other_part = f64::from(mean.label(a) != mean.label(b));
    (SiteParameters::default().other_part * other_part + 1.0 - normals[a].dot(&normals[b])) * length * length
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
        let p = SiteParameters::default();
        let length = p.normal_length * moments.radius;
        let gap = |a: usize, b: usize| {
            (mean.points[a] - mean.points[b]).norm_squared() + facing_penalty(mean, &normals, length, a, b)
        };
        let mut vertices = farthest_point_sampling(mean.points.len(), count, spacing * spacing, gap);
        vertices.sort_unstable();

        let mut gaussian = || rng.sample::<f64, _>(StandardNormal);

        let waves: [_; CODE] = std::array::from_fn(|k| {
            let [by_place, by_normal] = [(); 2].map(|()| Vector::<D>::from_fn(|_, _| gaussian()));
            let phases: Vec<f64> = (0..parts.len().max(1)).map(|_| p.phase_spread * gaussian()).collect();
            let frequency = p.lowest_frequency + p.frequency_range * k as f64 / CODE as f64;
            (by_place * frequency / moments.radius, by_normal * p.normal_frequency, phases)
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
                        facing_penalty(
                            mean,
                            &normals,
                            SiteParameters::default().link_normal_length * reach,
                            ends[0],
                            ends[1],
                        )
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
