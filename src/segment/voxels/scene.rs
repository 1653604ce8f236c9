//! An image around a shape, and the lattice of voxels that are decided there.

use super::intensity::Quantiles;
use super::{Classifier, field};
use crate::align::procrustes_pose;
use crate::geometry::{Alignment, Boundary, Matrix, Moments, Pose, Vector, centroid};
use crate::image::{Grid, Image};
use crate::parameters::parameters;

parameters! {
    struct SceneParameters<const D: usize> {
        /// The lattice is the image's own along an axis whose spacing is within this factor of the wanted one.
        own_spacing: f64 = 1.42,
        /// The voxels that it has beyond the shape on each side.
        margin: f64 = if D == 2 { 48.0 } else { 24.0 },
        /// About so many vertices set the intensity scale, each with samples along its normal.
        scale_vertices: usize = 400,
    }
}

pub(super) struct Scene<const D: usize> {
    /// Its axes are the image's, in the order and directions that are nearest to the model's.
    pub lattice: Grid<D>,
    /// Cropped, and no finer than the lattice.
    pub channels: Vec<Image<f32, D>>,
    pub scales: Vec<Quantiles>,
    /// From the lattice's indices to the principal axes of the mean shape, in radii.
    pub to_model: Pose<D>,
}

/// The image's axes as columns a voxel long, in the order and directions that are nearest to those of `turn`.
pub(super) fn axes_near<const D: usize>(grid: &Grid<D>, turn: &Matrix<D>) -> Matrix<D> {
    let mut cosines =
        Matrix::<D>::from_fn(|own, k| grid.to_world.linear.column(own).normalize().dot(&turn.column(k)));
    let mut axes = grid.to_world.linear;
    for _ in 0..D {
        let (own, k) = cosines.iamax_full();
        axes.set_column(k, &(grid.to_world.linear.column(own) * cosines[(own, k)].signum()));
        cosines.row_mut(own).fill(0.0);
        cosines.column_mut(k).fill(0.0);
    }
    axes
}

impl<const D: usize> Scene<D> {
    /// Around a `shape` on the points of the `mean`, with each channel on its own scale. None if that lies outside the
    /// image.
    pub fn new(
        classifier: &Classifier<D>,
        mean: &Boundary<D>,
        channels: &[Image<f32, D>],
        shape: &Boundary<D>,
    ) -> Option<Self> {
        let (p, grid) = (SceneParameters::<D>::default(), &channels[0].grid);
        let pose = procrustes_pose(&mean.points, &shape.points, Alignment::Similarity);
        let mut linear = axes_near(grid, &pose.rotation());
        for (k, mut axis) in linear.column_iter_mut().enumerate() {
            let stride = classifier.voxel[k].max(classifier.finest * pose.scale()) / axis.norm();
            axis *= if stride.ln().abs() < p.own_spacing.ln() { 1.0 } else { stride };
        }
        // Counted from a voxel in the middle, the lattice is the same whichever way the image is stored.
        let middle = grid.to_world.inverse().apply(&centroid(&shape.points)).map(f64::round);
        let mut to_world = Pose { linear, shift: grid.to_world.apply(&middle) };
        let [low, high] = Boundary::landmarks(to_world.inverse().apply_all(&shape.points)).bounds();
        let first = low.map(|end| (end - p.margin).floor());
        to_world.shift = to_world.apply(&first);
        let lattice =
            Grid { size: std::array::from_fn(|k| (high[k] + p.margin - first[k]) as usize + 2), to_world };

        let (step, widest) = (lattice.spacing().min(), lattice.spacing().max());
        let crop = |image: &Image<f32, D>| {
            Some(
                image
                    .near_for(step, &shape.points, p.margin * widest)?
                    .filled()
                    .winsorised()
                    .into_reduced(step),
            )
        };
        let channels = channels.iter().map(crop).collect::<Option<Vec<_>>>()?;
        let (normals, reach) = (shape.normals(), field::range::<D>() * to_world.scale());
        let vertices = (0..shape.points.len()).step_by(shape.points.len().div_ceil(p.scale_vertices));
        let across = |v: usize| {
            [-0.875, -0.625, -0.375, -0.125, 0.125, 0.375, 0.625, 0.875]
                .map(|share| shape.points[v] + normals[v] * (share * reach))
        };
        let places = Vec::from_iter(vertices.flat_map(across));
        Some(Self {
            scales: channels.iter().map(|channel| Quantiles::at(channel, &places)).collect(),
            to_model: to_world.then(&Moments::of(mean).frame().then(&pose).inverse()),
            lattice,
            channels,
        })
    }

    /// `shape` with its points in the lattice's indices.
    pub fn indexed(&self, shape: &Boundary<D>) -> Boundary<D> {
        shape.transformed(&self.lattice.to_world.inverse())
    }

    /// Tells whether a place in the lattice lies within the image.
    pub fn is_seen(&self) -> impl Fn(&Vector<D>) -> bool {
        let grid = self.channels[0].grid;
        let to_image = self.lattice.to_world.then(&grid.to_world.inverse());
        move |place| {
            to_image
                .apply(place)
                .iter()
                .zip(grid.size)
                .all(|(&at, size)| -0.51 < at && at < size as f64 - 0.49)
        }
    }

    /// For each part of the `labels` on the lattice, the mean and the standard deviation of each channel in turn, on its
    /// scale. They are NaN for a part with no voxels.
    pub fn intensities(&self, labels: &[u8], parts: usize) -> Vec<Vec<f64>> {
        let mut places = vec![Vec::new(); parts];
        let (to_image, is_seen) = (self.channels[0].grid.to_world.inverse(), self.is_seen());
        // An odd stride does not alias with the rows.
        for (voxel, &label) in labels.iter().enumerate().filter(|(_, label)| **label != 0).step_by(2 * D - 3)
        {
            let place = Vector::from(self.lattice.index(voxel).map(|at| at as f64));
            places[usize::from(label) - 1]
                .extend(is_seen(&place).then(|| to_image.apply(&self.lattice.to_world.apply(&place))));
        }
        let of_part = |places: &Vec<Vector<D>>| {
            let of_channel = |(channel, scale): (&Image<f32, D>, &Quantiles)| {
                let mut values =
                    Vec::from_iter(places.iter().map(|index| channel.interpolate(index).0 as f32));
                scale.standardise(&mut values);
                <[f64; 2]>::from(crate::median::mean_and_deviation(values.iter().map(|&value| value.into())))
            };
            self.channels.iter().zip(&self.scales).flat_map(of_channel).collect()
        };
        places.iter().map(of_part).collect()
    }
}
