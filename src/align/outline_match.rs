//! Elastic matching of two closed outlines in their own order, by curvature and thickness (Sebastian, Klein and
//! Kimia 2003). Dynamic programming finds the best match among all, and Gauss-Newton steps make it smooth.

use faer::Mat;
use fearless_simd::{Level, dispatch};

use super::descriptors::{squared_distances, thickness};
use crate::geometry::{Boundary, Pose, Vector, resize, unit};
use crate::parameters::parameters;

parameters! {
    /// The weights are of features whose squared differences are averaged along the template.
    struct OutlineParameters {
        /// The lengths over which turning is measured, in steps of the template.
        fine_turn: usize = 2,
        coarse_turn: usize = 6,
        /// The weight of the turning over each, in radians.
        turn_weights: [f64; 2] = [1.0, 1.0],
        /// That of the logarithm of thickness.
        thickness_weight: f64 = 0.7,
        /// That of the direction, which tells little where parts swing.
        direction_weight: f64 = 0.3,
        /// That of the position, in radii.
        position_weight: f64 = 0.5,
        /// That of nearness to an anchor, which falls from one to a half within `anchor_reach` radii.
        nearness_weight: f64 = 5.0,
        anchor_reach: f64 = 0.2,
        /// The cost of the squared strain along the outline.
        strain_cost: f64 = 0.3,
        /// The factor on the squared weights of direction and position in the smoothing. They find the match, but would
        /// slide it round the end of a part that has bent. Less gains on tubes, and loses on a sliding bump.
        smoothing_pose_weight: f64 = 0.15,
        /// The Gauss-Newton steps.
        smoothing_steps: usize = 6,
    }
}

/// How many of the features, the first, do not depend on the pose.
const INTRINSIC: usize = 3;
/// How many follow those and do depend on it: the position and the direction.
const POSED: usize = 4;
/// The places on the template.
const STEPS: usize = 256;
/// The target has this many for each of those.
const FINER: usize = 3;
/// The most of the target's that one step may pass.
const LONGEST_STRIDE: usize = 8;
/// How far the match may stray from equal shares of the two lengths, in the target's places: an eighth of a turn.
const BAND: usize = FINER * STEPS / 8;
/// The search runs this many steps past either end of the template, so that it needs no starting point.
const RUN_UP: usize = STEPS / 6;

/// A closed outline, at even steps along it.
#[derive(Clone)]
pub(super) struct EvenOutline<const D: usize> {
    points: Vec<Vector<D>>,
    directions: Vec<Vector<D>>,
    /// The turning over both lengths, and the thickness.
    intrinsic: Vec<[f64; INTRINSIC]>,
    anchors: Vec<Vector<D>>,
    /// How far along it each vertex of the boundary lies, in turns.
    vertices: Vec<f64>,
}

/// For each step of a template, how far along the target it lies, in the target's steps.
pub(super) struct OutlineMatch {
    along: Vec<f64>,
    /// The root mean square of the strains and of the weighted differences in turning and thickness. Bending and pose
    /// hardly change it.
    pub cost: f64,
}

impl<const D: usize> EvenOutline<D> {
    /// None unless `shape` is one closed outline.
    pub fn template(shape: &Boundary<D>) -> Option<Self> {
        Self::new(shape, 1)
    }

    /// The same for a target.
    pub fn target(shape: &Boundary<D>) -> Option<Self> {
        Self::new(shape, FINER)
    }

    fn new(shape: &Boundary<D>, finer: usize) -> Option<Self> {
        if D != 2 || !shape.is_closed_manifold() || shape.piece_count() != 1 {
            return None;
        }
        let (count, length) = (finer * STEPS, shape.area());
        let mut next = vec![0; shape.points.len()];
        shape.cells.iter().for_each(|cell| next[cell[0] as usize] = cell[1] as usize);
        let (mut points, mut vertices, mut at, mut passed) = (Vec::new(), vec![0.0; next.len()], 0, 0.0);
        for _ in 0..next.len() {
            let (from, to) = (shape.points[at], shape.points[next[at]]);
            let share = (to - from).norm() / length;
            while points.len() < count && (points.len() as f64) < (passed + share) * count as f64 {
                points.push(from.lerp(&to, (points.len() as f64 / count as f64 - passed) / share));
            }
            (vertices[at], passed, at) = (passed, passed + share, next[at]);
        }
        points.resize(count, shape.points[0]);

        let OutlineParameters { fine_turn, coarse_turn, .. } = Default::default();
        // The mean over a stretch hides the steps of pixels.
        let means =
            [fine_turn, coarse_turn].map(|steps| (steps * finer, running_mean(&points, steps * finer)));
        let support = Vec::from_iter(means[0].1.iter().copied().step_by(finer));
        let describe = |at: usize| {
            let [fine, coarse] = means.each_ref().map(|(reach, means)| {
                let [before, after] = [count - reach, *reach].map(|by| means[(at + by) % count] - means[at]);
                let turn = resize::<D, 3>(&-before).cross(&resize(&after)).z.atan2(-before.dot(&after));
                (unit(after - before), turn)
            });
            let normal = Vector::from_fn(|k, _| if k == 0 { fine.0[1] } else { -fine.0[0] });
            (fine.0, [fine.1, coarse.1, thickness(&means[0].1[at], &normal, &support, length / STEPS as f64)])
        };
        let (directions, intrinsic) = (0..count).map(describe).unzip();
        Some(Self { points, directions, intrinsic, anchors: shape.anchors.clone(), vertices })
    }

    /// A row for each place, under `pose`, in a frame where the template has this `radius`.
    fn features(&self, pose: &Pose<D>, radius: f64, anchors: usize) -> Mat<f32> {
        let tuned = OutlineParameters::default();
        let weights = [tuned.turn_weights[0], tuned.turn_weights[1], tuned.thickness_weight];
        let row = |at: usize| {
            let point = pose.apply(&self.points[at]);
            let nearness = self.anchors[..anchors].iter().map(move |anchor| {
                let gap = (pose.apply(anchor) - point).norm() / (radius * tuned.anchor_reach);
                tuned.nearness_weight / (1.0 + gap * gap)
            });
            let extrinsic = [
                point * (tuned.position_weight / radius),
                unit(pose.linear * self.directions[at]) * tuned.direction_weight,
            ];
            let intrinsic = (0..INTRINSIC).map(move |k| self.intrinsic[at][k] * weights[k]);
            intrinsic.chain(extrinsic.map(<[f64; D]>::from).into_iter().flatten()).chain(nearness)
        };
        let values = Vec::from_iter((0..self.points.len()).flat_map(row).map(|value| value as f32));
        let width = values.len() / self.points.len();
        Mat::from_fn(self.points.len(), width, |i, k| values[i * width + k])
    }

    /// The root mean square of its weighted turning and thickness about their means, in the units of a match's cost.
    pub fn contrast(&self) -> f64 {
        let features = self.features(&Pose::identity(), 1.0, 0);
        let count = features.nrows() as f32;
        let variance =
            |k: usize| features.col(k).squared_norm_l2() / count - (features.col(k).sum() / count).powi(2);
        f64::from((0..INTRINSIC).map(variance).sum::<f32>().max(0.0).sqrt())
    }

    /// The best match of this template, of this `radius`, with a `target` that it lies on under `pose`. The anchors
    /// count if it `uses_anchors`.
    #[inline(never)]
    pub fn best_match(&self, target: &Self, pose: &Pose<D>, radius: f64, uses_anchors: bool) -> OutlineMatch {
        let anchors = if uses_anchors { self.anchors.len() } else { 0 };
        let centring = Pose { shift: -self.points[0], ..Pose::identity() };
        let own = self.features(&centring, radius, anchors);
        let other = target.features(&pose.inverse().then(&centring), radius, anchors);
        smoothed(cheapest_path(&squared_distances(&other, &own)), &own, &other)
    }

    /// Where the template's vertices lie on the `target`, by a match.
    pub fn vertices_on(&self, target: &Self, found: &OutlineMatch) -> Vec<Vector<D>> {
        let count = target.points.len();
        let place = |turns: &f64| {
            let (step, share) = split(turns * STEPS as f64, STEPS);
            let (at, share) = split(found.along[step] + share * stride(&found.along, step), count);
            target.points[at].lerp(&target.points[(at + 1) % count], share)
        };
        self.vertices.iter().map(place).collect()
    }
}

/// The mean of the points of a loop that lie within half of `width` places of each.
fn running_mean<const D: usize>(points: &[Vector<D>], width: usize) -> Vec<Vector<D>> {
    let (count, half) = (points.len(), width / 2);
    let weight = |by: usize| if by == 0 || by == 2 * half { 0.5 } else { 1.0 } / (2 * half) as f64;
    let mean =
        |at: usize| (0..=2 * half).map(|by| points[(at + count + by - half) % count] * weight(by)).sum();
    (0..count).map(mean).collect()
}

/// The whole and the fractional part of a place on a loop of `count`.
fn split(place: f64, count: usize) -> (usize, f64) {
    ((place.floor() as isize).rem_euclid(count as isize) as usize, place - place.floor())
}

/// How far the match advances on the target from this `step` of the template to the next.
fn stride(along: &[f64], step: usize) -> f64 {
    along.get(step + 1).copied().unwrap_or(along[0] + (FINER * STEPS) as f64) - along[step]
}

/// The match of least cost. `costs` has a row for each place of the target, and a column for each of the template.
fn cheapest_path(costs: &Mat<f32>) -> Vec<f64> {
    const WIDTH: usize = 2 * BAND + 1;
    let count = FINER * STEPS;
    let even =
        |shift: usize| (0..STEPS).map(|step| costs[((shift + FINER * step) % count, step)]).sum::<f32>();
    let shifts = (0..count).step_by(FINER).map(|shift| (even(shift), shift));
    let shift = shifts.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |best| best.1);
    let strain_cost = OutlineParameters::default().strain_cost as f32;
    // A long stride stands for more of the target, so it cannot skip a feature for nothing.
    let strides: [_; LONGEST_STRIDE] = std::array::from_fn(|at| {
        let ratio = (at + 1) as f32 / FINER as f32;
        let weight = 0.5 * (1.0 + ratio);
        (weight, weight * strain_cost * ratio.ln().powi(2))
    });

    // A state is an offset from the even match. The margins stay infinite.
    let rows = STEPS + 2 * RUN_UP;
    let mut totals = vec![[f32::INFINITY; WIDTH + 2 * LONGEST_STRIDE]; rows + 1];
    totals[0][LONGEST_STRIDE..][..WIDTH].fill(0.0);
    let own_costs = |row: usize| -> [f32; WIDTH] {
        let step = (row + STEPS - RUN_UP) % STEPS;
        let (column, first) = (costs.col_as_slice(step), shift + FINER * step + count - BAND);
        std::array::from_fn(|offset| column[(first + offset) % count])
    };
    let before = |at: usize| LONGEST_STRIDE + FINER - (at + 1);
    dispatch!(Level::new(), _ => for row in 0..rows {
        let (own, mut best) = (own_costs(row), [f32::INFINITY; WIDTH]);
        for (at, (weight, strain)) in strides.into_iter().enumerate() {
            for ((best, total), own) in best.iter_mut().zip(&totals[row][before(at)..]).zip(&own) {
                let cost = total + weight * own + strain;
                *best = if cost < *best { cost } else { *best };
            }
        }
        totals[row + 1][LONGEST_STRIDE..][..WIDTH].copy_from_slice(&best);
    });
    let least = |values: &mut dyn Iterator<Item = f32>| {
        values.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0)
    };
    let (mut offset, mut along) =
        (least(&mut totals[rows][LONGEST_STRIDE..][..WIDTH].iter().copied()), vec![0.0; STEPS]);
    for row in (RUN_UP..rows).rev() {
        if let Some(place) = along.get_mut(row - RUN_UP) {
            *place = (shift + FINER * (row - RUN_UP) + offset) as f64 - BAND as f64;
        }
        let step = (row + STEPS - RUN_UP) % STEPS;
        let own = costs[((shift + FINER * step + count - BAND + offset) % count, step)];
        let ways = strides.iter().enumerate();
        let at = least(
            &mut ways.map(|(at, (weight, strain))| totals[row][before(at) + offset] + weight * own + strain),
        );
        offset = (before(at) + offset).saturating_sub(LONGEST_STRIDE).min(WIDTH - 1);
    }
    along
}

/// The nearest smooth match to `along`, for the features of the template and the target.
fn smoothed(mut along: Vec<f64>, own: &Mat<f32>, other: &Mat<f32>) -> OutlineMatch {
    /// Damps a step where the features say nothing.
    const DAMPING: f64 = 1e-6;
    /// No stride ends shorter, in the target's places.
    const SHORTEST_STRIDE: f64 = 0.3;
    let OutlineParameters { strain_cost, smoothing_pose_weight, smoothing_steps, .. } = Default::default();
    let (count, spring) = (other.nrows(), strain_cost / (FINER * FINER) as f64);
    // At a step: the squared difference, and its first and second half-derivatives.
    let difference = |step: usize, place: f64, features: usize| {
        let (at, share) = split(place, count);
        let value = |at: usize, k: usize| f64::from(other[(at % count, k)]);
        let term = |k: usize| {
            let slope = (value(at + 2, k) - value(at + count - 1, k)) / 3.0;
            let gap = value(at, k) + share * (value(at + 1, k) - value(at, k)) - f64::from(own[(step, k)]);
            let weight =
                if (INTRINSIC..INTRINSIC + POSED).contains(&k) { smoothing_pose_weight } else { 1.0 };
            Vector::from([gap * gap, gap * slope, slope * slope]) * weight
        };
        (0..features).map(term).sum::<Vector<3>>()
    };
    for _ in 0..smoothing_steps {
        let balance = |step: usize| {
            let own = difference(step, along[step], own.ncols());
            let pull = stride(&along, step) - stride(&along, (step + STEPS - 1) % STEPS);
            (own.z + DAMPING, spring * pull - own.y)
        };
        let moves = solve_on_loop(&Vec::from_iter((0..STEPS).map(balance)), spring);
        along.iter_mut().zip(moves).for_each(|(place, by)| *place += by);
        let strides = Vec::from_iter((0..STEPS).map(|step| stride(&along, step).max(SHORTEST_STRIDE)));
        let scaling = count as f64 / strides.iter().sum::<f64>();
        (1..STEPS).for_each(|step| along[step] = along[step - 1] + strides[step - 1] * scaling);
    }
    let cost = |step: usize| {
        difference(step, along[step], INTRINSIC).x + spring * (stride(&along, step) - FINER as f64).powi(2)
    };
    OutlineMatch { cost: ((0..STEPS).map(cost).sum::<f64>() / STEPS as f64).sqrt(), along }
}

/// The displacements of a loop of places, each with a stiffness and a force of its own, and with a `spring` to each
/// neighbour. The first is set aside, which leaves a tridiagonal system.
fn solve_on_loop(places: &[(f64, f64)], spring: f64) -> Vec<f64> {
    let last = places.len() - 1;
    // For each of the others: its pivot, and then its move with the first held still and for a unit move of that.
    let mut rows: Vec<(f64, Vector<2>)> = Vec::new();
    for (at, &(stiffness, force)) in places.iter().enumerate().skip(1) {
        let right = Vector::from([force, spring * f64::from(at == 1 || at == last)]);
        let (share, carried) =
            rows.last().map_or((0.0, Vector::zeros()), |(pivot, right)| (spring / pivot, *right));
        rows.push((stiffness + spring * (2.0 - share), right + carried * share));
    }
    let mut next = Vector::zeros();
    for (pivot, right) in rows.iter_mut().rev() {
        next = (*right + next * spring) / *pivot;
        *right = next;
    }
    let beside = (rows[0].1 + rows[last - 1].1) * spring;
    let first = (places[0].1 + beside.x) / (places[0].0 + 2.0 * spring - beside.y);
    [first].into_iter().chain(rows.iter().map(|(_, own)| own.x + own.y * first)).collect()
}
