//! Parts that repeat, as teeth and vertebrae do. A shape that is one place along their row fits the image as well as the
//! right one, so the two are told apart by what lies around them.

use serde::{Deserialize, Serialize};

use crate::align::procrustes_pose;
use crate::geometry::{
    Alignment, Boundary, Matrix, Moments, Pose, Vector, mean_linear, nearest_rotation, rotation_angle,
    rotation_axes,
};
use crate::image::{Grid, Image, Sampler, Stencil, standardise};
use crate::median::mean_and_deviation;
use crate::parameters::parameters;

parameters! {
    struct RowParameters<const D: usize> {
        /// Two parts look alike if their extents along their principal axes differ by less than this share.
        lookalike: f64 = 0.35,
        /// A shift takes one part to another if it misses by less than this share of its length.
        miss: f64 = 0.4,
        /// The template reaches so many radii from the object's centre.
        reach: f64 = if D == 2 { 3.5 } else { 2.6 },
        /// The distance between its samples, in radii.
        step: f64 = if D == 2 { 0.17 } else { 0.3 },
        /// A lead in correlation counts only by what exceeds so many of its standard errors.
        standard_errors: f64 = 1.5,
        /// Its variance is taken to be so many times that in training, where the poses are exact.
        inflation: f64 = 1.2,
        /// The usual lead is worth no more than this in log odds.
        most_odds: f64 = 12.0,
        /// Added to the standard deviation of the object's rotation about an axis, in radians.
        least_tilt: f64 = 0.02,
        /// No rotation costs more than this in log odds, so that a tilted image is still judged by the rest.
        largest_tilt_cost: f64 = 4.0,
    }
}

/// The short rigid motion that takes most parts of the `mean` shape onto lookalikes, in radii from its centre. It turns
/// where the row is curved.
pub(super) fn period<const D: usize>(mean: &Boundary<D>) -> Option<Pose<D>> {
    let (p, parts) = (RowParameters::<D>::default(), Vec::from_iter(mean.parts().iter().map(Moments::of)));
    let to_lookalikes = |own: &Moments<D>| {
        let is_alike = |other: &&Moments<D>| {
            (own.spread * own.radius - other.spread * other.radius).norm() < p.lookalike * own.radius
        };
        let shifts = parts.iter().filter(is_alike).map(|other| other.centre - own.centre);
        // Parts that lie within each other are no row.
        Vec::from_iter(shifts.filter(|shift| shift.norm() > 0.5 * own.radius))
    };
    let shifts = Vec::from_iter(parts.iter().map(to_lookalikes));
    let moves = |shift: &Vector<D>| {
        let near = |own: &Vec<Vector<D>>| {
            own.iter().copied().find(|own| (own - shift).norm() < p.miss * shift.norm())
        };
        Vec::from_iter(parts.iter().zip(&shifts).filter_map(|(part, own)| Some((part, near(own)?))))
    };
    let nearest = shifts.iter().filter_map(|own| own.iter().min_by(|a, b| a.norm().total_cmp(&b.norm())));
    let moves = nearest.map(moves).max_by_key(Vec::len).filter(|moves| 2 * moves.len() > parts.len())?;
    let Moments { centre, radius, .. } = Moments::of(mean);
    // Centres in a straight line leave the rotation about it open, so each is widened to a small cross.
    let cross = |(part, shift): &(&Moments<D>, Vector<D>)| {
        let arms = (0..D)
            .flat_map(|k| [-1.0, 1.0].map(|side| Vector::<D>::from_fn(|at, _| f64::from(at == k) * side)));
        let places = arms.map(|arm| part.centre + arm * (0.5 * part.radius) - centre);
        Vec::from_iter(places.map(|place| (place / radius, (place + shift) / radius)))
    };
    let (from, to): (Vec<_>, Vec<_>) = moves.iter().flat_map(cross).unzip();
    Some(procrustes_pose(&from, &to, Alignment::Rigid))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Row {
    /// The rotation of the [`period`], column by column, and its shift.
    turn: Vec<f64>,
    shift: Vec<f64>,
    /// The object's mean rotation in training, and the standard deviation from it about an axis. One place along a curved
    /// row, it would be tilted.
    upright: Vec<f64>,
    tilt: f64,
    lattice: Lattice,
    /// The mean of the training images around the object, blurred and standardised.
    template: Vec<f32>,
    /// The log odds that a unit of correlation with it is worth. It is zero where the surroundings repeat too.
    weight: f64,
}

impl Row {
    /// From each training image, and the window that holds its object.
    pub(super) fn learn<const D: usize>(period: Pose<D>, cases: &[(&Image<f32, D>, Pose<D>)]) -> Self {
        let (p, count) = (RowParameters::<D>::default(), cases.len() as f64);
        let lattice = Lattice { step: p.step, reach: p.reach };
        let views = Vec::from_iter(cases.iter().map(|(image, window)| {
            let around = Surroundings::of(image, lattice, window.scale());
            [Pose::identity(), period.inverse(), period].map(|moved| around.at(&moved.then(window)))
        }));
        let sums =
            Vec::from_iter((0..views[0][0].len()).map(|at| views.iter().map(|own| own[0][at]).sum::<f32>()));
        // Each case is compared with the template of the others.
        let leads = |[right, before, after]: &[Vec<f32>; 3]| {
            let others = Vec::from_iter(sums.iter().zip(right).map(|(sum, own)| sum - own));
            [before, after].map(|wrong| correlation(right, &others) - correlation(wrong, &others))
        };
        let (lead, deviation) = mean_and_deviation(Vec::from_iter(views.iter().flat_map(leads)).into_iter());
        let lead = (lead - p.standard_errors * deviation / count.sqrt()).max(0.0);
        // Linear discriminant analysis between a lead and its opposite.
        let weight = if lead > 0.0 {
            (2.0 * lead / (p.inflation * deviation.powi(2))).min(p.most_odds / lead)
        } else {
            0.0
        };
        let template = sums.iter().map(|sum| sum / count as f32).collect();
        let upright = nearest_rotation(&mean_linear(cases.iter().map(|(_, window)| window)));
        let squares: f64 =
            cases.iter().map(|(_, window)| rotation_angle(&upright.tr_mul(&window.rotation())).powi(2)).sum();
        let tilt = (squares / ((count - 1.0) * rotation_axes::<D>().len() as f64)).sqrt().hypot(p.least_tilt);
        let [turn, shift, upright] =
            [period.linear.as_slice(), period.shift.as_slice(), upright.as_slice()].map(Vec::from);
        Self { turn, shift, upright, tilt, lattice, template, weight }
    }

    /// Whether it could have come from training, and not from a damaged file.
    pub fn is_possible<const D: usize>(&self) -> bool {
        let Lattice { step, reach } = self.lattice;
        ([&self.turn, &self.shift, &self.upright].map(Vec::len) == [D * D, D, D * D]
            && self.tilt > 0.0
            && self.weight >= 0.0
            && step > 0.0
            && (3.0..Lattice::MOST_STEPS).contains(&(reach / step)))
            && self.template.len() == self.lattice.stencil::<D>().len()
    }

    /// The motions in the world that take a `window` one place along, backwards and forwards.
    pub(super) fn steps<const D: usize>(&self, window: &Pose<D>) -> [Pose<D>; 2] {
        let period = Pose {
            linear: Matrix::from_column_slice(&self.turn),
            shift: Vector::from_column_slice(&self.shift),
        };
        [period.inverse(), period].map(|step| window.inverse().then(&step).then(window))
    }

    /// What [`cost`](Self::cost) reads of an `image`, for an object of this `radius`.
    pub(super) fn surroundings<const D: usize>(&self, image: &Image<f32, D>, radius: f64) -> Surroundings<D> {
        Surroundings::of(image, self.lattice, radius)
    }

    /// The negative log odds that a `window` is at the right place, by its tilt and by what lies `around` it.
    pub(super) fn cost<const D: usize>(&self, around: &Surroundings<D>, window: &Pose<D>) -> f64 {
        let angle = rotation_angle(&Matrix::<D>::from_column_slice(&self.upright).tr_mul(&window.rotation()));
        (0.5 * (angle / self.tilt).powi(2)).min(RowParameters::<D>::default().largest_tilt_cost)
            - self.weight * correlation(&around.at(window), &self.template)
    }
}

/// A template's places: those of a lattice with this step that lie within reach of the centre, in radii.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Lattice {
    step: f64,
    reach: f64,
}

impl Lattice {
    /// A damaged file may ask for no more steps than these.
    const MOST_STEPS: f64 = 50.0;

    fn stencil<const D: usize>(self) -> Stencil<D> {
        let grid = Grid::<D>::around([Vector::repeat(-self.reach), Vector::repeat(self.reach)], self.step, 0);
        Stencil::new(&Vec::from_iter(
            (0..grid.count()).map(|at| grid.position(at)).filter(|place| place.norm() < self.reach),
        ))
    }
}

/// An image, blurred to the template's step.
pub(super) struct Surroundings<const D: usize>(Image<f32, D>, Stencil<D>);

impl<const D: usize> Surroundings<D> {
    /// For an object of this `radius`.
    fn of(image: &Image<f32, D>, lattice: Lattice, radius: f64) -> Self {
        Self(image.filled_and_reduced(lattice.step * radius), lattice.stencil())
    }

    fn at(&self, window: &Pose<D>) -> Vec<f32> {
        let (count, mut values) = (self.1.len(), vec![0.0; self.1.len()]);
        Sampler::new(&self.0).sample(&window.shift, &window.linear, &self.1, &mut values);
        standardise(&mut values, count, 0..count, count);
        values
    }
}

/// Of two series whose means are about zero.
fn correlation(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(f64::MIN_POSITIVE)
}
