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
    /// Vertices stay this share of a voxel away from the voxel centres, which keeps every cell's area above zero.
    const CLEARANCE: f64 = 1e-3;
    let crossing = |a: &f32, b: &f32| Some(f64::from(a / (a - b))).filter(|t| t.is_finite()).unwrap_or(0.5);
    march(field, |&value| value < 0.0, |a, b| crossing(a, b).clamp(CLEARANCE, 1.0 - CLEARANCE))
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
    // A bit for each padded voxel, and a word to spare in each row.
    let (words, rows) = ((width + 2).div_ceil(64) + 1, padded.count() / (width + 2));
    let (mut inside, mut flags) = (vec![0u64; rows * words], vec![0u8; 64 * words]);
    for (row, values) in image.values.chunks_exact(width).enumerate() {
        // Rows that are all outside are never written, so stray voxels far from an organ cost little.
        if values.iter().fold(false, |any, value| any | is_inside(value)) {
            let padded_row =
                if D == 2 { row + 1 } else { row + 2 * (row / image.grid.size[1]) + padded.size[1] + 1 };
            flags[1..].iter_mut().zip(values).for_each(|(flag, value)| *flag = is_inside(value).into());
            inside[padded_row * words..]
                .iter_mut()
                .zip(flags.as_chunks().0)
                .for_each(|(word, flags)| *word = packed(flags));
        }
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
    // The vertex on each edge, in a ring buffer that keeps it for as long as a later cube may share the edge.
    let window = (corner_offsets[far_corner] + 1).next_power_of_two();
    let mut vertices = vec![[0u32; D]; window];
    let table = table::<D>();
    let row_offsets: [usize; 4] = std::array::from_fn(|r| corner_offsets[(2 * r) & far_corner] / (width + 2));

    for row in 0..rows - row_offsets[3] {
        for word in 0..words - 1 {
            // For each corner, a bit for each of 64 cubes.
            let corners: [u64; 8] = std::array::from_fn(|corner| {
                let at = (row + row_offsets[corner / 2]) * words + word;
                if corner % 2 == 0 { inside[at] } else { inside[at] >> 1 | inside[at + 1] << 63 }
            });
            let mut mixed = corners.iter().fold(0, |differs, corner| differs | (corner ^ corners[0]));
            while mixed != 0 {
                let bit = mixed.trailing_zeros() as usize;
                mixed &= mixed - 1;
                let code = (0..1 << D).fold(0, |code, c| code | (corners[c] >> bit & 1) << c) as usize;
                let x = 64 * word + bit;
                let slot = |corner: usize| (row * (width + 2) + x + corner_offsets[corner]) & (window - 1);
                // A cube is the first to meet the edges that end in its far corner.
                for (axis, corner) in (0..D).map(|axis| (axis, far_corner ^ (1 << axis))) {
                    if (code >> corner ^ code >> far_corner) & 1 == 1 {
                        let cube = [x, row % padded.size[1], row / padded.size[1]];
                        vertices[slot(corner)][axis] = boundary.points.len() as u32;
                        boundary
                            .points
                            .push(vertex(std::array::from_fn(|k| cube[k] + (corner >> k & 1)), axis));
                    }
                }
                for edges in table[code].as_chunks::<D>().0 {
                    let mut cell = [0; D];
                    for (vertex, &(corner, axis)) in cell.iter_mut().zip(edges) {
                        *vertex = vertices[slot(corner.into())][axis as usize];
                    }
                    boundary.cells.push(cell);
                }
            }
        }
    }
    if image.grid.to_world.determinant() < 0.0 {
        boundary.flip();
    }
    boundary
}

/// A bit for each of 64 flags that are 0 or 1.
#[inline(always)]
fn packed(flags: &[u8; 64]) -> u64 {
    // The product gathers the lowest bits of eight bytes in the highest byte.
    let byte = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |word, flags| word << 8 | byte(flags))
}
