//! Rids a result of folds, and of places where it cuts itself.

use crate::align::procrustes_pose;
use crate::geometry::{Alignment, Boundary, Bvh, Filter, Hint, Neighbours, Vector, area_normal, gather};

/// A bound on the time. Only a search that has lost its object needs more rounds.
const ROUNDS: usize = 24;

/// Wherever `shape` is tangled, smooths its displacement from the `mean`, which is not. The longer a tangle
/// lasts, the wider the patch that is smoothed. Says whether none is left.
pub(super) fn untangle<const D: usize>(
    shape: &mut Boundary<D>,
    mean: &Boundary<D>,
    neighbours: &Neighbours,
) -> bool {
    let rest = procrustes_pose(&mean.points, &shape.points, Alignment::Similarity).apply_all(&mean.points);
    let mut surface: Option<Bvh<D>> = None;
    for round in 0..ROUNDS {
        let normals = neighbours.normals(shape);
        // At a knife edge a sound cell faces against its surroundings too, but it does so in the mean as well.
        let folded = |cell: &&[u32; D]| {
            let facing = area_normal(&shape.corners(cell));
            facing.dot(&cell.iter().map(|&v| normals[v as usize]).sum::<Vector<D>>()) < 0.0
                && facing.dot(&area_normal(&gather(&rest, cell))) < 0.0
        };
        let mut patch: Vec<usize> =
            shape.cells.iter().filter(folded).flatten().map(|&v| v as usize).collect();
        let mut crossed = Vec::new();
        // Folds are cheap to find, and most cuts go with them.
        if patch.is_empty() || round % 4 == 3 {
            surface.iter_mut().for_each(|surface| surface.move_to(&shape.points));
            crossed = cuts(surface.get_or_insert_with(|| Bvh::new(shape.clone())), &normals);
            patch.extend(crossed.as_flattened());
        }
        if patch.is_empty() {
            return true;
        }
        for ring in 0..=round / 3 {
            patch.extend(
                patch.iter().filter(|_| ring > 0).flat_map(|&v| neighbours.of(v)).collect::<Vec<_>>(),
            );
            patch.sort_unstable();
            patch.dedup();
        }
        let points = &mut shape.points;
        for _ in 0..=round / 2 {
            // Two sheets that cross are drawn towards their places against each other in the mean.
            for &[a, b] in &crossed {
                let gap = 0.1 * ((points[b] - rest[b]) - (points[a] - rest[a]));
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

/// Pairs of vertices: of an edge, and of a cell of the same part that it passes through.
fn cuts<const D: usize>(surface: &Bvh<D>, normals: &[Vector<D>]) -> Vec<[usize; 2]> {
    let shape = surface.boundary();
    let cut = |[a, b]: [usize; 2]| {
        let (way, label) = (shape.points[b] - shape.points[a], shape.label(a));
        let length = way.norm();
        // Lifted a little, and short of its ends, the edge misses the cells that it belongs to.
        let (middle, way) =
            (shape.points[a] + 0.5 * way + (normals[a] + normals[b]) * (1e-6 * length), way / length);
        let crossing = middle + way * surface.cast(&middle, &way, 0.499 * length, label)?;
        let cell = surface.nearest_where(&crossing, &Filter::part(label), Hint::default()).cell;
        Some(cell.into_iter().flat_map(move |v| [[a, v as usize], [b, v as usize]]))
    };
    // A ray meets only cells that face its way. Each edge is met in both directions, and a curve that enters also leaves.
    let edges = surface
        .order()
        .iter()
        .map(|&cell| &surface.boundary().cells[cell as usize])
        .flat_map(|cell| (0..2 * D - 3).map(|k| [k, (k + 1) % D].map(|k| cell[k] as usize)));
    edges.filter_map(cut).flatten().collect()
}
