use rayon::prelude::*;

use super::marching_table::table;
use super::{Grid, Image};
use crate::geometry::{Boundary, Vector};

/// The boundary of a mask's non-zero voxels: the 0.5 level of its linear interpolation.
///
/// It is a closed manifold, also at the image's edge. Voxels that touch diagonally are one object.
#[inline(never)]
pub fn contour_mask<const D: usize>(mask: &Image<u8, D>) -> Boundary<D> {
    march(mask, |&value| value != 0, |_, _| 0.5)
}

/// The boundary of the region where `field` is negative: a closed manifold, also at the image's edge.
#[inline(never)]
pub fn isosurface<const D: usize>(field: &Image<f32, D>) -> Boundary<D> {
    // Staying off the voxel centres keeps every cell's area above zero.
    let crossing = |a: &f32, b: &f32| Some(f64::from(a / (a - b))).filter(|t| t.is_finite()).unwrap_or(0.5);
    march(field, |&value| value < 0.0, |a, b| crossing(a, b).clamp(1e-3, 1.0 - 1e-3))
}

/// The boundary of the region where `function` is negative, sampled every `spacing` within `bounds`.
///
/// This is how an implicit function becomes a training shape.
pub fn contour_implicit<const D: usize>(
    function: impl Fn(&Vector<D>) -> f64 + Sync,
    bounds: [Vector<D>; 2],
    spacing: f64,
) -> Boundary<D> {
    let grid = Grid::around(bounds, spacing, 1);
    let values = (0..grid.count()).into_par_iter().map(|i| function(&grid.position(i)) as f32).collect();
    isosurface(&Image { grid, values })
}

/// Marching squares or cubes, over the image padded with one layer of outside voxels.
fn march<T, const D: usize>(
    image: &Image<T, D>,
    is_inside: impl Fn(&T) -> bool,
    crossing: impl Fn(&T, &T) -> f64,
) -> Boundary<D> {
    let mut boundary = Boundary::default();
    if image.values.is_empty() {
        return boundary;
    }
    let padded = Grid { size: image.grid.size.map(|length| length + 2), ..image.grid };
    let (strides, image_strides, width) = (padded.strides(), image.grid.strides(), image.grid.size[0]);
    // Rows that are all outside are never written or read, so stray voxels far from an organ cost little.
    let (mut inside, mut is_used) = (vec![0u8; padded.count()], vec![false; padded.count() / (width + 2)]);
    for (row, values) in image.values.chunks_exact(width).enumerate() {
        if !values.iter().fold(false, |any, value| any | is_inside(value)) {
            continue;
        }
        let index = image.grid.index(row * width);
        let start: usize = (0..D).map(|k| (index[k] + 1) * strides[k]).sum();
        is_used[start / (width + 2)] = true;
        inside[start..].iter_mut().zip(values).for_each(|(flag, value)| *flag = is_inside(value).into());
    }

    let vertex = |index: [usize; D], axis: usize| {
        let in_image = (1..image.grid.size[axis]).contains(&index[axis]);
        let offset = || (0..D).map(|k| (index[k] - 1) * image_strides[k]).sum::<usize>();
        let mut position = Vector::from(index.map(|i| i as f64 - 1.0));
        position[axis] += match in_image {
            true => crossing(&image.values[offset()], &image.values[offset() + image_strides[axis]]),
            false => 0.5,
        };
        image.grid.to_world.apply(&position)
    };
    let corner_offsets: Vec<usize> =
        (0..1 << D).map(|corner| (0..D).map(|k| (corner >> k & 1) * strides[k]).sum()).collect();
    let far_corner = (1 << D) - 1;
    // The vertex on each edge, kept for as long as a cube can reach back to it.
    let window = (corner_offsets[far_corner] + 1).next_power_of_two();
    let mut vertices = vec![[0u32; D]; window];
    let mut codes = vec![0u8; width + 1];
    let table = table::<D>();
    let row_offsets: Vec<usize> =
        corner_offsets.iter().step_by(2).map(|offset| offset / (width + 2)).collect();

    for (row, start) in (0..inside.len() - corner_offsets[far_corner]).step_by(width + 2).enumerate() {
        if !row_offsets.iter().any(|offset| is_used[row + offset]) {
            continue;
        }
        codes.fill(0);
        for (corner, offset) in corner_offsets.iter().enumerate() {
            codes.iter_mut().zip(&inside[start + offset..]).for_each(|(code, flag)| *code |= flag << corner);
        }
        let row = padded.index(start);
        for (x, &code) in codes.iter().enumerate() {
            let edges = &table[code as usize];
            if edges.is_empty() {
                continue;
            }
            let slot = |corner: usize| (start + x + corner_offsets[corner]) & (window - 1);
            // A cube is the first to meet the edges that end in its far corner.
            for (axis, corner) in (0..D).map(|axis| (axis, far_corner ^ (1 << axis))) {
                if (code >> corner ^ code >> far_corner) & 1 == 1 {
                    let index = std::array::from_fn(|k| (corner >> k & 1) + if k == 0 { x } else { row[k] });
                    vertices[slot(corner)][axis] = boundary.points.len() as u32;
                    boundary.points.push(vertex(index, axis));
                }
            }
            let cells = edges.as_chunks::<D>().0.iter();
            boundary
                .cells
                .extend(cells.map(|cell| cell.map(|(c, axis)| vertices[slot(c.into())][axis as usize])));
        }
    }
    if image.grid.to_world.determinant() < 0.0 {
        boundary.flip();
    }
    boundary
}
