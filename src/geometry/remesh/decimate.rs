//! Remeshing in space.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use super::rings::Rings;
use crate::geometry::{Boundary, Bvh, Filter, Hint, Vector, area_normal, centroid, unit};
use crate::parameters::parameters;
use crate::{Result, checkpoint};

parameters! {
    struct DecimationParameters {
        /// Edges are first split up to this many times the wanted points. With points to spare, the collapses can
        /// even out a mesh of long, thin triangles.
        oversampling: usize = 2,
        /// One edge in so many is split before their lengths are looked at again.
        split_one_in: usize = 3,
        /// For each pass of collapses, the least cosine between a moved triangle and its vertex's normal. The last
        /// allows folds, as a last resort.
        collapse_cosines: [f64; 4] = [0.5, 0.0, 0.0, -2.0],
        /// The same for a move in relaxing.
        relaxation_cosine: f64 = 0.5,
        /// The rounds of relaxing.
        rounds: usize = 16,
        /// A triangle draws its corners with its area times their density to this power.
        density_power: i32 = 4,
        /// The middle one of every so many rounds takes a step of the density flow instead.
        flow_period: usize = 4,
        /// The sweeps of the flow's Poisson solver.
        flow_sweeps: usize = 60,
        /// The factor of its successive over-relaxation.
        over_relaxation: f64 = 1.8,
        /// The flow's move along an edge, as a share of it, for each unit of potential.
        flow_rate: f64 = 0.5,
        /// That share is at most this.
        largest_flow: f64 = 0.2,
        /// A vertex is on a rim if its triangles' area vectors sum to under this share of their area.
        rim: f64 = 0.5,
        /// A flip may not sharpen the fold between two triangles beyond this cosine, or it would cut off a ridge.
        flip_cosine: f64 = 0.7,
    }
}

/// Reaches `count` by edge collapses or splits, then evens the triangles out on the fine surface
/// (after Botsch and Kobbelt 2004).
pub(super) fn decimate(fine: &Boundary<3>, densities: Vec<f64>, count: usize) -> Result<Boundary<3>> {
    let parameters = DecimationParameters::default();
    let surface = Bvh::new(fine.clone());
    let mut mesh = GradedMesh { rings: Rings::new(fine), densities: densities.clone(), parameters };
    mesh.split_up_to(parameters.oversampling * count);
    for least_cosine in parameters.collapse_cosines {
        mesh.collapse_down_to(count, least_cosine)?;
        mesh.flip_to_delaunay();
    }
    let mut hints = vec![Hint::default(); mesh.rings.points.len()];
    for round in 0..parameters.rounds {
        let flow = if round % parameters.flow_period == parameters.flow_period / 2 {
            mesh.flow()
        } else {
            Vec::new()
        };
        for v in mesh.rings.vertices().collect::<Vec<_>>() {
            checkpoint()?;
            let (relaxed, normal) = mesh.relaxed(v);
            let point =
                flow.get(v).map_or(relaxed, |step| mesh.rings.points[v] + step - normal * normal.dot(step));
            // A point on a rim is only put back on the surface.
            let point = if mesh.is_on_rim(v) { mesh.rings.points[v] } else { point };
            let place = surface.nearest_where(
                &point,
                &Filter { facing: normal, least_cosine: 0.0, label: None },
                hints[v],
            );
            if mesh.keeps_facing(v, v, &place.point, parameters.relaxation_cosine) {
                (mesh.rings.points[v], hints[v]) = (place.point, place.hint);
                mesh.densities[v] =
                    (0..3).map(|k| densities[place.cell[k] as usize] * place.barycentric[k]).sum();
            }
        }
        mesh.flip_to_delaunay();
    }
    Ok(mesh.rings.to_boundary())
}

/// A mesh with a wanted density at each vertex.
struct GradedMesh {
    rings: Rings,
    densities: Vec<f64>,
    parameters: DecimationParameters,
}

impl GradedMesh {
    fn length(&self, a: usize, b: usize) -> OrderedFloat<f64> {
        OrderedFloat(
            (self.rings.points[a] - self.rings.points[b]).norm() * (self.densities[a] + self.densities[b]),
        )
    }

    fn normal(&self, corners: [usize; 3]) -> Vector<3> {
        area_normal(&corners.map(|v| self.rings.points[v]))
    }

    /// Whether the triangles at `v` face so far apart that they nearly cancel.
    fn is_on_rim(&self, v: usize) -> bool {
        let add = |(sum, total), [b, c]: [usize; 2]| {
            let normal = self.normal([v, b, c]);
            (sum + normal, total + normal.norm())
        };
        let (sum, total): (Vector<3>, f64) = self.rings.fan(v).fold((Vector::zeros(), 0.0), add);
        sum.norm() < self.parameters.rim * total
    }

    fn split_up_to(&mut self, count: usize) {
        while self.densities.len() < count {
            let mut edges = self.rings.edges();
            edges.sort_by_cached_key(|&[a, b]| Reverse(self.length(a, b)));
            for &[a, b] in edges
                .iter()
                .take((count - self.densities.len()).min(edges.len() / self.parameters.split_one_in))
            {
                self.rings.split(a, b);
                self.densities.push(0.5 * (self.densities[a] + self.densities[b]));
            }
        }
    }

    fn collapse_down_to(&mut self, count: usize, least_cosine: f64) -> Result<()> {
        let mut excess = self.rings.vertices().count() - count;
        let mut queue: BinaryHeap<_> =
            self.rings.edges().into_iter().map(|[a, b]| (Reverse(self.length(a, b)), a, b)).collect();
        while excess > 0
            && let Some((Reverse(length), a, b)) = queue.pop()
        {
            checkpoint()?;
            if !self.rings.ring(a).contains(&b) || length != self.length(a, b) {
                continue;
            }
            // A rim would wear away if its points moved inwards.
            let middle = match [a, b].map(|v| self.is_on_rim(v)) {
                [true, false] => self.rings.points[a],
                [false, true] => self.rings.points[b],
                _ => 0.5 * (self.rings.points[a] + self.rings.points[b]),
            };
            let sound = self.keeps_facing(a, b, &middle, least_cosine)
                && self.keeps_facing(b, a, &middle, least_cosine);
            if sound && self.rings.collapse(a, b) {
                self.rings.points[a] = middle;
                self.densities[a] = 0.5 * (self.densities[a] + self.densities[b]);
                queue.extend(
                    self.rings.ring(a).iter().map(|&other| (Reverse(self.length(a, other)), a, other)),
                );
                excess -= 1;
            }
        }
        Ok(())
    }

    /// Whether `v` can move to `to` without tilting a triangle beyond `least_cosine` from the vertex's normal.
    /// One that is tilted further already must get no worse. Triangles at `except` are ignored.
    fn keeps_facing(&self, v: usize, except: usize, to: &Vector<3>, least_cosine: f64) -> bool {
        let outward = unit(self.rings.fan(v).map(|[b, c]| self.normal([v, b, c])).sum());
        self.rings.fan(v).filter(|others| !others.contains(&except)).all(|[b, c]| {
            let after = unit(area_normal(&[*to, self.rings.points[b], self.rings.points[c]])).dot(&outward);
            after >= least_cosine || after >= unit(self.normal([v, b, c])).dot(&outward)
        })
    }

    fn flip_to_delaunay(&mut self) {
        for [a, b] in self.rings.edges() {
            let Some([c, d]) = self.rings.opposite(a, b) else { continue };
            let points = &self.rings.points;
            let cosine = |at: usize| unit(points[a] - points[at]).dot(&unit(points[b] - points[at]));
            let flatness = |left, right| unit(self.normal(left)).dot(&unit(self.normal(right)));
            if cosine(c) + cosine(d) < -1e-6
                && flatness([c, a, d], [d, b, c])
                    > flatness([a, b, c], [b, a, d]).min(self.parameters.flip_cosine)
            {
                self.rings.flip(a, b);
            }
        }
    }

    /// The density flow: a step for each vertex that moves points from crowded regions to sparse ones, further than
    /// relaxing can. A model's variances are sums over points, so without it they would depend on the order of the
    /// collapses.
    fn flow(&self) -> Vec<Vector<3>> {
        let DecimationParameters { flow_sweeps, over_relaxation, flow_rate, largest_flow, .. } =
            self.parameters;
        let (rings, points) = (&self.rings, &self.rings.points);
        let mass = |v: usize| {
            let area: f64 = rings.fan(v).map(|[b, c]| self.normal([v, b, c]).norm()).sum();
            (v, area / rings.ring(v).len() as f64 * self.densities[v].powi(2))
        };
        let masses: Vec<_> = rings.vertices().map(mass).collect();
        let due = masses.iter().map(|pair| pair.1).sum::<f64>() / masses.len() as f64;
        // Poisson's equation by over-relaxation, with the excess mass as its source. The steps go up the gradient.
        let mut potential = vec![0.0; points.len()];
        for &(v, mass) in masses.iter().cycle().take(flow_sweeps * masses.len()) {
            let around: f64 = rings.ring(v).iter().map(|&other| potential[other]).sum();
            potential[v] +=
                over_relaxation * ((around + mass / due - 1.0) / rings.ring(v).len() as f64 - potential[v]);
        }
        let step = |v: usize| {
            let share = |other: usize| {
                (flow_rate * (potential[other] - potential[v])).clamp(-largest_flow, largest_flow)
            };
            rings.ring(v).iter().map(|&other| (points[other] - points[v]) * share(other)).sum()
        };
        (0..points.len()).map(step).collect()
    }

    /// The weighted centroid of the triangles at `v`, projected onto its tangent plane; and its normal.
    fn relaxed(&self, v: usize) -> (Vector<3>, Vector<3>) {
        let (mut normal, mut sum, mut total) = (Vector::zeros(), Vector::zeros(), 0.0);
        for [b, c] in self.rings.fan(v) {
            let area = self.normal([v, b, c]);
            let weight = area.norm()
                * (self.densities[v] + self.densities[b] + self.densities[c])
                    .powi(self.parameters.density_power);
            normal += area;
            sum += centroid(&[v, b, c].map(|corner| self.rings.points[corner])) * weight;
            total += weight;
        }
        let (normal, step) = (unit(normal), sum / total - self.rings.points[v]);
        (self.rings.points[v] + step - normal * normal.dot(&step), normal)
    }
}
