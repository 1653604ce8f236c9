use super::Image;

/// The exact distance from each voxel centre to the nearest centre of a non-zero voxel, in world
/// units; infinite if there is none. The grid's axes must be perpendicular.
///
/// Felzenszwalb and Huttenlocher 2012: the lower envelope of parabolas, along one axis after another.
#[inline(never)]
pub fn distance_transform<const D: usize>(mask: &Image<u8, D>) -> Image<f32, D> {
    let mut squares = mask.map(|&value| if value != 0 { 0.0 } else { f32::INFINITY });
    let (spacing, strides) = (mask.grid.spacing(), mask.grid.strides());
    // Each parabola of the envelope: its apex, its height at zero, and where it takes over.
    let mut envelope: Vec<(f64, f64, f64)> = Vec::new();
    for axis in 0..D {
        let (stride, step) = (strides[axis], spacing[axis]);
        for block in squares.values.chunks_exact_mut((stride * mask.grid.size[axis]).max(1)) {
            for start in 0..stride {
                envelope.clear();
                let line = block[start..].iter().step_by(stride).enumerate();
                for (i, &square) in line.filter(|(_, square)| square.is_finite()) {
                    let apex = i as f64 * step;
                    let height = f64::from(square) + apex * apex;
                    let mut from = f64::NEG_INFINITY;
                    while let Some(&(other, other_height, other_from)) = envelope.last() {
                        from = (height - other_height) / (2.0 * (apex - other));
                        if from > other_from {
                            break;
                        }
                        envelope.pop();
                    }
                    envelope.push((apex, height, from));
                }
                let mut rest = &envelope[..];
                for (i, square) in block[start..].iter_mut().step_by(stride).enumerate() {
                    let x = i as f64 * step;
                    while rest.len() > 1 && rest[1].2 < x {
                        rest = &rest[1..];
                    }
                    let Some(&(apex, height, _)) = rest.first() else { break };
                    *square = ((x - apex).powi(2) + (height - apex * apex)) as f32;
                }
            }
        }
    }
    squares.map(|square| square.sqrt())
}

/// The distance from each voxel centre to a mask's boundary, negative inside, to within half a voxel.
pub fn signed_distance<const D: usize>(mask: &Image<u8, D>) -> Image<f32, D> {
    let half = 0.5 * mask.grid.spacing().min() as f32;
    let (mut field, depths) = rayon::join(
        || distance_transform(mask),
        || distance_transform(&mask.map(|&value| u8::from(value == 0))),
    );
    for (value, depth) in field.values.iter_mut().zip(depths.values) {
        *value = if depth > 0.0 { half - depth } else { *value - half };
    }
    field
}
