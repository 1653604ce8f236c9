use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use super::rings::Rings;
use super::{Boundary, Filter, Hint, Neighbours, Surface, Vector, area_normal, centroid, side_of, unit};
use crate::{Error, Result, checkpoint};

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
    let (mut points_left, mut area_left) = (count, fine.area());
    let mut coarse = Boundary::join(fine.parts().into_iter().map(|part| {
        let share = ((points_left as f64 * part.area() / area_left).round() as usize).max(D + 1);
        (points_left, area_left) = (points_left.saturating_sub(share), area_left - part.area());
        let coarse = match D {
            2 => space_along(&part, &densities(&part, share), share),
            _ => decimate(&part.resized(), densities(&part, share), share).resized(),
        };
        coarse.labelled(part.label(0))
    }));
    coarse.anchors.clone_from(&fine.anchors);
    match coarse.points.len() {
        found if found == count => Ok(coarse),
        found => Err(Error::invalid(format!(
            "{count} points are too few for this shape: it needs at least {found}"
        ))),
    }
}

/// How many points a unit of length deserves at each vertex, up to a common factor.
fn densities<const D: usize>(fine: &Boundary<D>, count: usize) -> Vec<f64> {
    let neighbours = Neighbours::new(fine);
    // Curvature matters at the scale of the coarse edges, and is noise below it.
    let ratio = side_of::<D>(fine.points.len() as f64 / count as f64);
    let rounds = ((4.0 * ratio * ratio) as usize).clamp(1, 200);
    let normals: Vec<_> = neighbours.smooth(fine.normals(), rounds).into_iter().map(unit).collect();
    let change = |values: &[Vector<D>]| {
        let around = |v: usize| neighbours.of(v).map(|other| (values[other] - values[v]).norm()).sum::<f64>();
        neighbours.smooth((0..values.len()).map(around).collect(), 2 * rounds)
    };
    let (turns, lengths) = (change(&normals), change(&fine.points));
    let mean = turns.iter().sum::<f64>() / lengths.iter().sum::<f64>();
    // A chord's error is curvature × length², so a square root would even it out; a little less
    // keeps neighbouring cells alike in size. Flat parts keep a
    // share, since the cases are not flat where their average is.
    let density = |(turn, length): (&f64, &f64)| (0.3 + (turn / length / mean).min(10.0)).powf(0.4);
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

/// Reaches `count` by edge collapses or splits, then evens the triangles out on the fine surface
/// (after Botsch and Kobbelt 2004).
fn decimate(fine: &Boundary<3>, densities: Vec<f64>, count: usize) -> Boundary<3> {
    let surface = Surface::new(fine.clone());
    let mut mesh = Sized { rings: Rings::new(fine), densities: densities.clone() };
    // With points to spare, the collapses can even out a mesh of long, thin triangles.
    mesh.split_up_to(2 * count);
    // A collapse that would fold a triangle is the last resort.
    for least_cosine in [0.5, 0.0, 0.0, -2.0] {
        mesh.collapse_down_to(count, least_cosine);
        mesh.flip_to_delaunay();
    }
    let mut hints = vec![Hint::default(); mesh.rings.points.len()];
    for _ in 0..16 {
        for v in mesh.rings.vertices().collect::<Vec<_>>() {
            checkpoint();
            if mesh.is_on_rim(v) {
                continue;
            }
            let (point, normal) = mesh.relaxed(v);
            let place = surface.nearest_where(
                &point,
                &Filter { facing: normal, least_cosine: 0.0, label: None },
                hints[v],
            );
            if mesh.keeps_facing(v, v, &place.point, 0.5) {
                (mesh.rings.points[v], hints[v]) = (place.point, place.hint);
                mesh.densities[v] =
                    (0..3).map(|k| densities[place.cell[k] as usize] * place.weights[k]).sum();
            }
        }
        mesh.flip_to_delaunay();
    }
    mesh.rings.to_boundary()
}

/// A mesh with a wanted density at each vertex.
struct Sized {
    rings: Rings,
    densities: Vec<f64>,
}

impl Sized {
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
        sum.norm() < 0.5 * total
    }

    fn split_up_to(&mut self, count: usize) {
        while self.densities.len() < count {
            let mut edges = self.rings.edges();
            edges.sort_by_cached_key(|&[a, b]| Reverse(self.length(a, b)));
            for &[a, b] in edges.iter().take((count - self.densities.len()).min(edges.len() / 3)) {
                self.rings.split(a, b);
                self.densities.push(0.5 * (self.densities[a] + self.densities[b]));
            }
        }
    }

    fn collapse_down_to(&mut self, count: usize, least_cosine: f64) {
        let mut excess = self.rings.vertices().count() - count;
        let mut queue: BinaryHeap<_> =
            self.rings.edges().into_iter().map(|[a, b]| (Reverse(self.length(a, b)), a, b)).collect();
        while excess > 0
            && let Some((Reverse(length), a, b)) = queue.pop()
        {
            checkpoint();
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
    }

    /// Whether the triangles at `v`, but for those at `except`, still face much as the vertex does
    /// once it has moved `to`. Those that did not before need only get no worse.
    fn keeps_facing(&self, v: usize, except: usize, to: &Vector<3>, least_cosine: f64) -> bool {
        let outward = unit(self.rings.fan(v).map(|[b, c]| self.normal([v, b, c])).sum());
        self.rings.fan(v).filter(|others| !others.contains(&except)).all(|[b, c]| {
            let after = unit(area_normal(&[*to, self.rings.points[b], self.rings.points[c]])).dot(&outward);
            after >= least_cosine || after >= unit(self.normal([v, b, c])).dot(&outward)
        })
    }

    fn flip_to_delaunay(&mut self) {
        for [a, b] in self.rings.edges() {
            let Some([c, d]) = self.rings.wings(a, b) else { continue };
            let points = &self.rings.points;
            let cosine = |at: usize| unit(points[a] - points[at]).dot(&unit(points[b] - points[at]));
            let flatness = |left, right| unit(self.normal(left)).dot(&unit(self.normal(right)));
            // Flipping across a ridge would cut it off.
            if cosine(c) + cosine(d) < -1e-6
                && flatness([c, a, d], [d, b, c]) > flatness([a, b, c], [b, a, d]).min(0.7)
            {
                self.rings.flip(a, b);
            }
        }
    }

    /// Where in its tangent plane `v` would balance its triangles, and its normal.
    fn relaxed(&self, v: usize) -> (Vector<3>, Vector<3>) {
        let (mut normal, mut sum, mut total) = (Vector::zeros(), Vector::zeros(), 0.0);
        for [b, c] in self.rings.fan(v) {
            let area = self.normal([v, b, c]);
            // The square evens out the points' numbers sooner than the cells' shapes, and variances sum over points.
            let density = self.densities[v] + self.densities[b] + self.densities[c];
            let weight = (area.norm() * density.powi(3)).powi(2);
            normal += area;
            sum += centroid(&[v, b, c].map(|corner| self.rings.points[corner])) * weight;
            total += weight;
        }
        let (normal, step) = (unit(normal), sum / total - self.rings.points[v]);
        (self.rings.points[v] + step - normal * normal.dot(&step), normal)
    }
}
