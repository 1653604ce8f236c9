mod decimate;
mod rings;
mod simplify;

use rayon::prelude::*;

use self::decimate::decimate;
pub(crate) use self::simplify::simplify;
use super::{Boundary, Neighbours, Vector, side_of, unit};
use crate::parameters::parameters;
use crate::{Error, Result};

/// Resamples a closed manifold to exactly `count` points, closer together where it curves more.
/// The topology, parts and anchors are kept.
///
/// # Errors
/// If it is not one, or `count` points cannot hold that topology.
#[inline(never)]
pub fn remesh<const D: usize>(fine: &Boundary<D>, count: usize) -> Result<Boundary<D>> {
    if !fine.is_closed_manifold() {
        return Err(Error::invalid("only a closed manifold can be remeshed"));
    }
    let (parts, shares) = (fine.parts(), shares_of_parts(fine, count));
    let resampled = |part: &Boundary<D>, share: usize| {
        let share = share.max(D + 1);
        let coarse = match D {
            2 => space_along(part, &densities(part, share), share),
            _ => decimate(&part.resized(), densities(part, share), share)?.resized(),
        };
        Ok(coarse.labelled(part.label(0)))
    };
    // A part's topology may need more than its share, so the largest takes what the others leave.
    let largest = (0..parts.len()).max_by_key(|&part| shares[part]).unwrap_or(0);
    let others = (0..parts.len()).into_par_iter().filter(|&part| part != largest);
    let mut coarse = others.map(|part| resampled(&parts[part], shares[part])).collect::<Result<Vec<_>>>()?;
    let left = count.saturating_sub(coarse.iter().map(|part| part.points.len()).sum());
    coarse.insert(largest, resampled(&parts[largest], left)?);
    let mut coarse = Boundary::join(coarse);
    coarse.anchors.clone_from(&fine.anchors);
    match coarse.points.len() {
        found if found == count => Ok(coarse),
        found => Err(too_few_points(count, found)),
    }
}

parameters! {
    struct ShareParameters<const D: usize> {
        /// A part's points go with this power of its area, since a small part curves more.
        area_power: f64 = 0.67,
        /// Before that, it gets so many for each of its pieces and handles.
        for_topology: usize = if D == 2 { 6 } else { 16 },
        /// Those take no more than this share of all.
        most_for_topology: f64 = 0.7,
    }
}

/// How many of `count` points each part of a shape gets.
pub(crate) fn shares_of_parts<const D: usize>(shape: &Boundary<D>, count: usize) -> Vec<usize> {
    if shape.labels.is_empty() {
        return vec![count];
    }
    let (p, parts) = (ShareParameters::<D>::default(), shape.parts());
    let needs = Vec::from_iter(
        parts.iter().map(|part| (p.for_topology * (part.piece_count() + part.handles())) as f64),
    );
    let weights = Vec::from_iter(parts.iter().map(|part| part.area().powf(p.area_power)));
    let [needed, weight] = [&needs, &weights].map(|all| all.iter().sum::<f64>());
    let first = needed.min(p.most_for_topology * count as f64);
    let share = |(need, own): (&f64, &f64)| first * need / needed + (count as f64 - first) * own / weight;
    needs.iter().zip(&weights).map(|part| share(part).round() as usize).collect()
}

pub(crate) fn too_few_points(count: usize, needed: usize) -> Error {
    Error::invalid(format!("{count} points are too few for this shape: it needs at least {needed}"))
}

parameters! {
    /// The density of points is `(floor + relative curvature) ^ exponent`.
    struct DensityParameters {
        /// Flat parts keep some points, since the cases are not flat where their average is.
        floor: f64 = 0.3,
        /// The curvature counts up to this many times its mean.
        most_curvature: f64 = 10.0,
        /// A chord's error is curvature × length², so a square root would even it out. A little less keeps
        /// neighbouring cells alike in size.
        exponent: f64 = 0.4,
        /// The rounds of smoothing, over the squared ratio of a coarse edge to a fine one. Curvature matters at the
        /// scale of the coarse edges, and is noise below it.
        smoothing: f64 = 4.0,
        /// The rounds are at most these.
        most_rounds: usize = 200,
    }
}

/// The wanted number of points per unit of length at each vertex, up to a common factor.
fn densities<const D: usize>(fine: &Boundary<D>, count: usize) -> Vec<f64> {
    let neighbours = Neighbours::new(fine);
    let DensityParameters { floor, most_curvature, exponent, smoothing, most_rounds } = Default::default();
    let ratio = side_of::<D>(fine.points.len() as f64 / count as f64);
    let rounds = ((smoothing * ratio * ratio) as usize).clamp(1, most_rounds);
    let normals: Vec<_> = neighbours.smooth(fine.normals(), rounds).into_iter().map(unit).collect();
    let change = |values: &[Vector<D>]| {
        let around = |v: usize| neighbours.of(v).map(|other| (values[other] - values[v]).norm()).sum::<f64>();
        neighbours.smooth((0..values.len()).map(around).collect(), 2 * rounds)
    };
    let (turns, lengths) = (change(&normals), change(&fine.points));
    let mean = turns.iter().sum::<f64>() / lengths.iter().sum::<f64>();
    let density =
        |(turn, length): (&f64, &f64)| (floor + (turn / length / mean).min(most_curvature)).powf(exponent);
    turns.iter().zip(&lengths).map(density).collect()
}

/// Places points along each loop at equal steps of density × length, from its sharpest vertex.
fn space_along<const D: usize>(fine: &Boundary<D>, densities: &[f64], count: usize) -> Boundary<D> {
    let mut next = vec![None; fine.points.len()];
    fine.cells.iter().for_each(|cell| next[cell[0] as usize] = Some(cell[1] as usize));
    let mut starts: Vec<usize> = (0..fine.points.len()).collect();
    starts.sort_by(|&a, &b| densities[b].total_cmp(&densities[a]));
    let walk = |mut at: usize| {
        let steps = std::iter::from_fn(|| {
            let (from, to) = (at, next[at].take()?);
            at = to;
            let (a, b) = (fine.points[from], fine.points[to]);
            Some((a, b, (b - a).norm() * (densities[from] + densities[to])))
        });
        steps.collect::<Vec<_>>()
    };
    let mass = |steps: &[(Vector<D>, Vector<D>, f64)]| steps.iter().map(|step| step.2).sum::<f64>();
    let mut loops: Vec<_> = starts.into_iter().map(walk).filter(|steps| !steps.is_empty()).collect();
    loops.sort_by(|a, b| mass(a).total_cmp(&mass(b)));

    let (mut points_left, mut mass_left) = (count, loops.iter().map(|steps| mass(steps)).sum::<f64>());
    Boundary::join(loops.iter().map(|steps| {
        let share = ((points_left as f64 * mass(steps) / mass_left).round() as usize).max(3);
        (points_left, mass_left) = (points_left.saturating_sub(share), mass_left - mass(steps));
        let (mut points, mut ahead, stride) = (Vec::new(), 0.0, mass(steps) / share as f64);
        for (a, b, mass) in steps {
            while ahead < *mass && points.len() < share {
                points.push(a.lerp(b, ahead / mass));
                ahead += stride;
            }
            ahead -= mass;
        }
        let mut outline = Boundary::landmarks(points);
        outline.cells = (0..share).map(|i| std::array::from_fn(|k| ((i + k) % share) as u32)).collect();
        outline
    }))
}
