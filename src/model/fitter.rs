use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use fearless_simd::{Level, dispatch};

use super::ShapeModel;
use super::gram::gram;
use crate::align::{Matcher, Motion, Observation, centroid_size, radius};
use crate::geometry::{Alignment, Boundary, Bvh, Pose, Vector, centroid};
use crate::parameters::parameters;
use crate::workers::is_cancelled;

parameters! {
    struct FitterParameters<const D: usize> {
        /// Levenberg damping of the pose, as a share of its trace. It holds still whatever part of the pose the
        /// observations do not fix.
        damping: f64 = 1e-6,
        /// The most steps of a fit.
        most_steps: usize = 20,
        /// A fit ends once a step moves the points by under this many radii, in the root mean square.
        tolerance: f64 = 1e-3,
        /// The samples of a boundary that are matched in a fit to it.
        samples: usize = if D == 2 { 500 } else { 1000 },
    }
}

/// A shape of a model, placed in the world.
#[derive(Clone, Debug, PartialEq)]
pub struct State<const D: usize> {
    /// From the model's frame to the world.
    pub pose: Pose<D>,
    /// The weights of the first modes, in standard deviations. Only these are fitted.
    pub weights: Vec<f64>,
}

/// Solves for a model's pose and weights together, from observations of its points.
///
/// It minimises `Σ weight · (gap / noise)² + Σ weights²`.
#[derive(Clone, Copy)]
pub struct Fitter<'a, const D: usize> {
    /// The model.
    pub model: &'a ShapeModel<D>,
    /// The kind of transformation that the pose may be.
    pub alignment: Alignment,
    /// Whether the pose may rotate.
    pub turns: bool,
    /// The standard deviation of an observation of weight one, in world units. The smaller it is, the
    /// less the prior counts.
    pub noise: f64,
    /// The gap at which an observation counts half (Cauchy weights); infinite for least squares.
    pub outlier_gap: f64,
}

impl<const D: usize> Fitter<'_, D> {
    /// The world shape of a state.
    pub fn shape(&self, state: &State<D>) -> Boundary<D> {
        self.model.instance(&state.weights).transformed(&state.pose)
    }

    /// One Gauss-Newton step.
    #[inline(never)]
    pub fn step(&self, state: &State<D>, observations: &[Observation<D>]) -> State<D> {
        let (products, right, motion) = self.equations(state, observations);
        let (unknowns, modes) = (right.nrows(), right.nrows() - Motion::<D>::MOST);
        let Ok(factor) = products.submatrix(0, 0, unknowns, unknowns).llt(Side::Lower) else {
            return state.clone();
        };
        let step: Vec<f64> = factor.solve(right).iter().copied().collect();
        State {
            pose: state.pose.then(&motion.change(&step[modes..])),
            weights: state.weights.iter().zip(&step[..modes]).map(|(weight, step)| weight + step).collect(),
        }
    }

    /// The normal equations of a step: their matrix, their right-hand side, and the pose's parametrisation. The
    /// unknowns are the weights and then the pose. Only the matrix's lower half is filled, and its last row and column
    /// are not part of the equations.
    pub(super) fn equations(
        &self,
        state: &State<D>,
        observations: &[Observation<D>],
    ) -> (Mat<f64>, Col<f64>, Motion<D>) {
        let points = state.pose.apply_all(&self.model.points(&state.weights));
        let radius = radius(&points);
        let motion =
            Motion { alignment: self.alignment, turns: self.turns, centre: centroid(&points), radius };
        let modes = state.weights.len().min(self.model.modes());
        let basis = &self.model.basis;

        // A column for each measured distance: its derivatives by the weights and the pose, and then its value.
        let unknowns = modes + Motion::<D>::MOST;
        let count: usize = observations.iter().map(|o| if o.normal.is_some() { 1 } else { D }).sum();
        let (mut columns, mut filled) = (Mat::zeros(unknowns + 1, count), 0);
        dispatch!(Level::new(), _ => for o in observations {
            let (point, gap) = (o.position(&points), o.gap(&points));
            let precision_root =
                (o.weight / (1.0 + gap.norm_squared() / self.outlier_gap.powi(2))).sqrt() / self.noise;
            for axis in 0..if o.normal.is_some() { 1 } else { D } {
                let direction =
                    o.normal.unwrap_or_else(|| Vector::from_fn(|k, _| f64::from(k == axis))) * precision_root;
                let in_model = state.pose.linear.transpose() * direction;
                let column = columns.col_as_slice_mut(filled);
                for corner in (0..D).filter(|&corner| o.barycentric[corner] != 0.0) {
                    let moves = |k: usize| &basis.col_as_slice(o.vertices[corner] as usize * D + k)[..modes];
                    let (moves, way): ([_; D], _) = (std::array::from_fn(moves), in_model * o.barycentric[corner]);
                    for (mode, derivative) in column[..modes].iter_mut().enumerate() {
                        *derivative = (0..D).fold(*derivative, |derivative, k| derivative + moves[k][mode] * way[k]);
                    }
                }
                motion.jacobian(&point, &direction, &mut column[modes..]);
                column[unknowns] = direction.dot(&gap);
                filled += 1;
            }
        });
        let mut products = gram(columns.transpose());
        let damping = FitterParameters::<D>::default().damping
            * (modes..unknowns).map(|i| products[(i, i)]).sum::<f64>()
            + f64::MIN_POSITIVE;
        (0..unknowns).for_each(|i| products[(i, i)] += if i < modes { 1.0 } else { damping });
        let right = Col::from_fn(unknowns, |i| {
            products[(unknowns, i)] - if i < modes { state.weights[i] } else { 0.0 }
        });
        (products, right, motion)
    }

    /// Steps from `state` until it converges, observing the current points anew each time.
    pub fn fit(
        &self,
        mut state: State<D>,
        mut observe: impl FnMut(&[Vector<D>]) -> Vec<Observation<D>>,
    ) -> State<D> {
        let (mut points, tuned) = (self.shape(&state).points, FitterParameters::<D>::default());
        for _ in (0..tuned.most_steps).take_while(|_| !is_cancelled()) {
            state = self.step(&state, &observe(&points));
            let before = std::mem::replace(&mut points, self.shape(&state).points);
            let moved: f64 = points.iter().zip(&before).map(|(new, old)| (new - old).norm_squared()).sum();
            if moved.sqrt() < tuned.tolerance * centroid_size(&points) {
                break;
            }
        }
        state
    }

    /// Fits a whole shape from a `start` near it: bare landmarks in order, or a boundary by closest
    /// points in both directions, so that the model's points may slide. Either way the observations' weights sum to two.
    #[inline(never)]
    pub fn fit_shape(&self, start: State<D>, shape: &Boundary<D>) -> State<D> {
        if shape.is_bare() || self.model.mean.is_bare() {
            let weight = 2.0 / shape.points.len() as f64;
            let observe = |(i, target): (usize, &Vector<D>)| Observation::of_vertex(i, *target, None, weight);
            return self.fit(start, |points| {
                shape.points.iter().take(points.len()).enumerate().map(observe).collect()
            });
        }
        // Indexed in the model's frame, the samples do not depend on the shape's pose.
        let mut target = Bvh::single_precision(shape.transformed(&start.pose.inverse()));
        target.replace(shape.clone());
        let mean = Bvh::single_precision(self.model.mean.clone());
        let mut matcher = Matcher::sampled(&mean, &target, FitterParameters::<D>::default().samples);
        self.fit(start, |points| matcher.observe(points).to_vec())
    }
}
