//! Removes folds and self-intersections from a result.

use crate::align::procrustes_pose;
use crate::geometry::{Alignment, Boundary, Bvh, Filter, Hint, Neighbours, Vector, area_normal, gather};
use crate::parameters::parameters;

parameters! {
    struct UntanglingParameters {
        /// A bound on the time. Only a search that has lost its object needs more.
        rounds: usize = 24,
        /// While there are folds, intersections are sought once in so many rounds. Folds are cheaper to find,
        /// and most intersections go with them.
        intersection_interval: usize = 4,
        /// The smoothed patch grows by a ring of neighbours in so many rounds.
        rounds_per_ring: usize = 3,
        /// It gets a further sweep of smoothing in so many rounds.
        rounds_per_sweep: usize = 2,
        /// In each sweep, two sheets that cross each give up this share of the difference between their
        /// displacements from the mean.
        separation: f64 = 0.1,
        /// In looking for intersections, an edge is lifted off its own cells by about this share of its
        /// length.
        edge_lift: f64 = 1e-6,
        /// And it is followed for this share of its length each way from its middle.
        edge_reach: f64 = 0.499,
    }
}

/// Wherever `shape` is tangled, smooths its displacement from the `mean`, which is not. The longer a tangle
/// lasts, the wider the patch that is smoothed. Returns whether none is left.
pub(super) fn untangle<const D: usize>(
    shape: &mut Boundary<D>,
    mean: &Boundary<D>,
    neighbours: &Neighbours,
) -> bool {
    let rest = procrustes_pose(&mean.points, &shape.points, Alignment::Similarity).apply_all(&mean.points);
    let mut surface: Option<Bvh<D>> = None;
    let p = UntanglingParameters::default();
    for round in 0..p.rounds {
        let normals = neighbours.normals(shape);
        // A folded cell faces against its vertices' normals. So does a sound one at a sharp edge, but that still
        // faces as it does in the mean.
        let folded = |cell: &&[u32; D]| {
            let facing = area_normal(&shape.corners(cell));
            facing.dot(&cell.iter().map(|&v| normals[v as usize]).sum::<Vector<D>>()) < 0.0
                && facing.dot(&area_normal(&gather(&rest, cell))) < 0.0
        };
        let mut patch: Vec<usize> =
            shape.cells.iter().filter(folded).flatten().map(|&v| v as usize).collect();
        let mut crossed = Vec::new();
        if patch.is_empty() || (round + 1) % p.intersection_interval == 0 {
            surface.iter_mut().for_each(|surface| surface.move_to(&shape.points));
            crossed = intersections(surface.get_or_insert_with(|| Bvh::new(shape.clone())), &normals);
            patch.extend(crossed.as_flattened());
        }
        if patch.is_empty() {
            return true;
        }
        for ring in 0..=round / p.rounds_per_ring {
            patch.extend(
                patch.iter().filter(|_| ring > 0).flat_map(|&v| neighbours.of(v)).collect::<Vec<_>>(),
            );
            patch.sort_unstable();
            patch.dedup();
        }
        let points = &mut shape.points;
        for _ in 0..=round / p.rounds_per_sweep {
            // Sheets that cross are drawn towards the relative position that they have in the mean.
            for &[a, b] in &crossed {
                let gap = p.separation * ((points[b] - rest[b]) - (points[a] - rest[a]));
                (points[a], points[b]) = (points[a] + gap, points[b] - gap);
            }
            for &v in &patch {
                let moves: Vector<D> = neighbours.of(v).map(|other| points[other] - rest[other]).sum();
                points[v] = 0.5 * (points[v] + rest[v] + moves / neighbours.of(v).len() as f64);
            }
        }
    }
    false
}

/// The self-intersections, as pairs of vertices: one of an edge, and one of a cell of the same part that it crosses.
fn intersections<const D: usize>(surface: &Bvh<D>, normals: &[Vector<D>]) -> Vec<[usize; 2]> {
    let (shape, UntanglingParameters { edge_lift, edge_reach, .. }) =
        (surface.boundary(), Default::default());
    let cut = |[a, b]: [usize; 2]| {
        let (way, label) = (shape.points[b] - shape.points[a], shape.label(a));
        let length = way.norm();
        // Lifted a little, and short of its ends, the edge misses the cells that it belongs to.
        let (middle, way) =
            (shape.points[a] + 0.5 * way + (normals[a] + normals[b]) * (edge_lift * length), way / length);
        let crossing = middle + way * surface.cast(&middle, &way, edge_reach * length, label)?;
        let cell = surface.nearest_where(&crossing, &Filter::part(label), Hint::default()).cell;
        Some(cell.into_iter().flat_map(move |v| [[a, v as usize], [b, v as usize]]))
    };
    // A ray hits only cells that face along it. None is missed: a surface has each edge in both directions, and an
    // outline that crosses itself does so once each way.
    let edges = surface
        .order()
        .iter()
        .map(|&cell| &surface.boundary().cells[cell as usize])
        .flat_map(|cell| (0..2 * D - 3).map(|k| [k, (k + 1) % D].map(|k| cell[k] as usize)));
    edges.filter_map(cut).flatten().collect()
}
