use super::{Grid, Image};
use crate::geometry::{Boundary, Vector};

/// The mask of the voxels whose centres lie inside a closed boundary.
pub fn rasterise<const D: usize>(boundary: &Boundary<D>, grid: &Grid<D>) -> Image<u8, D> {
    rasterise_part(boundary, None, grid)
}

/// The same with the parts numbered 1, 2... in the order of their labels. Where they overlap, the last counts.
pub fn rasterise_parts<const D: usize>(boundary: &Boundary<D>, grid: &Grid<D>) -> Image<u8, D> {
    let labels = boundary.part_labels();
    let mut mask = rasterise_part(boundary, labels.first().copied(), grid);
    for (&label, number) in labels.iter().skip(1).zip(2..=u8::MAX) {
        let part = rasterise_part(boundary, Some(label), grid).values;
        mask.values.iter_mut().zip(part).for_each(|(value, inside)| *value = (*value).max(inside * number));
    }
    mask
}

/// The same for the part with this label, or with none for the whole.
#[inline(never)]
pub fn rasterise_part<const D: usize>(
    boundary: &Boundary<D>,
    label: Option<i64>,
    grid: &Grid<D>,
) -> Image<u8, D> {
    let points = grid.to_world.inverse().apply_all(&boundary.points);
    let (strides, width) = (grid.strides(), grid.size[0]);
    // Each row first holds the changes of the winding number, which are then summed along it.
    let (mut values, mut crossed) = (vec![0u8; grid.count()], vec![false; grid.count() / width.max(1)]);
    for cell in
        boundary.cells.iter().filter(|cell| label.is_none() || boundary.label(cell[0] as usize) == label)
    {
        let corners = cell.map(|v| points[v as usize]);
        let rows = |axis: usize| {
            let (low, high) =
                corners.iter().fold((f64::MAX, f64::MIN), |(l, h), c| (l.min(c[axis]), h.max(c[axis])));
            // Casts round towards zero, and stop there.
            let first = (low as usize).min(grid.size[axis]);
            first + usize::from((first as f64) < low)..((high + 1.0) as usize).min(grid.size[axis])
        };
        for z in if D == 2 { 0..1 } else { rows(2) } {
            for y in rows(1) {
                let Some((x, step)) = crossing(&corners, y as f64, z as f64) else { continue };
                let first = (x + 1.0) as usize;
                if first < width {
                    let value = &mut values[first + y * strides[1] + z * strides[D - 1]];
                    *value = value.wrapping_add_signed(step);
                    crossed[y + z * grid.size[1]] = true;
                }
            }
        }
    }
    // Rows that no cell crosses are never touched, so a small shape in a large grid costs little.
    for (row, _) in values.chunks_exact_mut(width.max(1)).zip(crossed).filter(|(_, crossed)| *crossed) {
        let mut winding = 0u8;
        for value in row {
            winding = winding.wrapping_add(*value);
            *value = u8::from(winding != 0);
        }
    }
    Image { grid: *grid, values }
}

/// Where the row at `y` and `z` crosses a cell, and from which side. A row through an edge or a
/// vertex is counted as if it lay a little to one side, so it is counted once.
fn crossing<const D: usize>(corners: &[Vector<D>; D], y: f64, z: f64) -> Option<(f64, i8)> {
    let side = |k: usize| {
        let (a, b) = (corners[(k + 1) % D], corners[(k + 2) % D]);
        let (weight, tie) = match D {
            2 => ((a[1] - y) * [1.0, -1.0][k % 2], [-1.0, 1.0][k % 2]),
            _ => {
                let tie = if a[2] != b[2] { a[2] - b[2] } else { b[1] - a[1] };
                ((a[1] - y) * (b[2] - z) - (b[1] - y) * (a[2] - z), tie)
            }
        };
        (weight, if weight != 0.0 { weight > 0.0 } else { tie > 0.0 })
    };
    let sides: [(f64, bool); D] = std::array::from_fn(side);
    let total: f64 = sides.iter().map(|side| side.0).sum();
    (total != 0.0 && sides.iter().all(|side| side.1 == sides[0].1)).then(|| {
        let x = sides.iter().zip(corners).map(|(side, corner)| side.0 * corner[0]).sum::<f64>() / total;
        (x, if sides[0].1 { -1 } else { 1 })
    })
}
