//! NIfTI-1 in one file, plain or gzipped. Offsets and rules are those of `nifti1.h`.

use std::io::{Read, Write};

use nalgebra::{Quaternion, Rotation3, UnitQuaternion};

use super::{BEST_COMPRESSION, Content};
use crate::geometry::{Matrix, Pose, Vector, nearest_rotation, resize, resize_matrix};
use crate::image::{Grid, Image};
use crate::io::raster::{Number, Raster};
use crate::{Error, Result};

const HEADER_BYTES: usize = 348;
const DATA_TYPES: [(i16, Number); 10] = [
    (2, Number::U8),
    (4, Number::I16),
    (8, Number::I32),
    (16, Number::F32),
    (64, Number::F64),
    (256, Number::I8),
    (512, Number::U16),
    (768, Number::U32),
    (1024, Number::I64),
    (1280, Number::U64),
];

/// Between NIfTI's RAS and our LPS, either way.
fn half_turn() -> Pose<3> {
    Pose { linear: Matrix::from_diagonal(&[-1.0, -1.0, 1.0].into()), ..Pose::identity() }
}

pub(super) fn parse(file: &[u8]) -> Result<Content> {
    let raster = match file.starts_with(&[0x1f, 0x8b]) {
        true => read(flate2::bufread::MultiGzDecoder::new(file), file.len().saturating_mul(BEST_COMPRESSION)),
        false => read(file, file.len()),
    };
    raster.map(Content::Image)
}

/// Reads from a stream that cannot be longer than `most` bytes.
fn read(mut stream: impl Read, most: usize) -> Result<Raster> {
    let damaged = |cause| Error::invalid(format!("the file is cut short or damaged: {cause}"));
    let mut bytes = [0; HEADER_BYTES];
    stream.read_exact(&mut bytes).map_err(damaged)?;
    let header = Header::new(bytes)?;
    let (size, number) = (header.size()?, header.number()?);
    let length = size.iter().fold(number.bytes(), |length, &along| length.saturating_mul(along));
    // Some writers leave the offset at zero. The voxels then follow the four extension flags.
    let gap = (header.float(108) as usize).max(HEADER_BYTES + 4) - HEADER_BYTES;
    let too_short = || {
        let [x, y, z] = size;
        Error::invalid(format!(
            "the file is cut short: it does not hold the {x} × {y} × {z} voxels it claims"
        ))
    };
    if length.saturating_add(gap) > most {
        return Err(too_short());
    }
    std::io::copy(&mut stream.by_ref().take(gap as u64), &mut std::io::sink()).map_err(damaged)?;
    // Beyond this the buffer grows only as data really arrives.
    let mut bytes = Vec::with_capacity(length.min(1 << 24));
    stream.by_ref().take(length as u64).read_to_end(&mut bytes).map_err(damaged)?;
    if bytes.len() < length {
        return Err(too_short());
    }
    // Reading on makes gzip check its checksum.
    stream.read(&mut [0]).map_err(damaged)?;

    let mut warnings = Vec::new();
    let grid = Grid { size, to_world: header.to_world(size, &mut warnings) };
    let scale = match [header.float(112), header.float(116)] {
        [slope, _] if slope == 0.0 || !slope.is_finite() => [1.0, 0.0],
        [slope, intercept] => [slope, if intercept.is_finite() { intercept } else { 0.0 }],
    };
    Ok(Raster {
        grid,
        has_spacing: true,
        in_millimetres: header.millimetres().is_some(),
        bytes,
        number,
        big_endian: header.big_endian,
        scale,
        greys: None,
        warnings,
    })
}

struct Header {
    bytes: [u8; HEADER_BYTES],
    big_endian: bool,
}

impl Header {
    fn new(bytes: [u8; HEADER_BYTES]) -> Result<Self> {
        let order_with = |size| [false, true].into_iter().find(|&big| Number::I32.first(&bytes, big) == size);
        match order_with(HEADER_BYTES as f64) {
            Some(big_endian) if bytes.ends_with(b"n+1\0") => Ok(Self { bytes, big_endian }),
            Some(_) => Err(Error::invalid("Analyze and two-file NIfTI cannot be read yet; save it as .nii")),
            None if order_with(540.0).is_some() => {
                Err(Error::invalid("NIfTI-2 cannot be read yet; save it as NIfTI-1"))
            }
            None => Err(Error::invalid("it is not a NIfTI file")),
        }
    }

    fn short(&self, offset: usize) -> i32 {
        Number::I16.first(&self.bytes[offset..], self.big_endian) as i32
    }

    fn float(&self, offset: usize) -> f64 {
        Number::F32.first(&self.bytes[offset..], self.big_endian)
    }

    fn size(&self) -> Result<[usize; 3]> {
        let lengths: Vec<i32> =
            (1..=self.short(40).min(7)).map(|k| self.short(40 + 2 * k as usize)).collect();
        let shown = || lengths.iter().map(i32::to_string).collect::<Vec<_>>().join(" × ");
        if lengths.len() < 2 || lengths.iter().take(3).any(|&length| length < 1) {
            return Err(Error::invalid(format!("its size ({}) is not that of a 2D or 3D image", shown())));
        }
        if lengths.iter().skip(3).any(|&length| length > 1) {
            let (rank, size) = (lengths.len(), shown());
            return Err(Error::invalid(format!("it is a {rank}D image ({size}); save one volume of it")));
        }
        Ok(std::array::from_fn(|k| lengths.get(k).map_or(1, |&length| length as usize)))
    }

    fn number(&self) -> Result<Number> {
        let code = self.short(70);
        let known = DATA_TYPES.iter().find(|(known, _)| i32::from(*known) == code).map(|&(_, number)| number);
        known.ok_or_else(|| {
            Error::invalid(format!("its voxels (data type {code}) are not single real numbers"))
        })
    }

    fn spacing(&self) -> Matrix<3> {
        let stated = Vector::<3>::from_fn(|k, _| self.float(80 + 4 * k).abs());
        Matrix::from_diagonal(&stated.map(|step| if step.is_normal() { step } else { 1.0 }))
    }

    fn sform(&self) -> Pose<3> {
        let entry = |row: usize, column: usize| self.float(280 + 16 * row + 4 * column);
        Pose { linear: Matrix::from_fn(entry), shift: Vector::from_fn(|row, _| entry(row, 3)) }
    }

    fn qform(&self) -> Pose<3> {
        let axis = Vector::<3>::from_fn(|k, _| self.float(256 + 4 * k));
        // A half turn's zero comes out of single precision as about 1e-7, whose root is not small.
        let real = Some(1.0 - axis.norm_squared()).filter(|&square| square > 1e-7).map_or(0.0, f64::sqrt);
        let turn = UnitQuaternion::new_normalize(Quaternion::from_parts(real, axis)).to_rotation_matrix();
        let mut linear = turn * self.spacing();
        if self.float(76) < 0.0 {
            linear.column_mut(2).neg_mut();
        }
        Pose { linear, shift: Vector::from_fn(|k, _| self.float(268 + 4 * k)) }
    }

    /// Voxel to LPS millimetres: by the sform, or else the qform, or else the voxel size alone.
    fn to_world(&self, size: [usize; 3], warnings: &mut Vec<String>) -> Pose<3> {
        let mut usable = |name: &str, code_offset: usize, mut pose: Pose<3>| {
            if self.short(code_offset) <= 0 {
                return None;
            }
            // A 2D file need not say where its third axis points.
            if size[2] == 1 {
                pose.linear.set_column(2, &pose.linear.column(0).cross(&pose.linear.column(1)).normalize());
            }
            let lengths: f64 = pose.linear.column_iter().map(|column| column.norm()).product();
            let is_sound = pose.determinant().abs() > 1e-6 * lengths && pose.shift.sum().is_finite();
            if !is_sound {
                warnings.push(format!("the {name} is not invertible, and was ignored"));
            }
            is_sound.then_some(pose)
        };
        let (sform, qform) = (usable("sform", 254, self.sform()), usable("qform", 252, self.qform()));
        if let (Some(sform), Some(qform)) = (sform, qform) {
            let corner = |c: usize| Vector::from_fn(|k, _| ((c >> k & 1) * (size[k] - 1)) as f64);
            let apart = |c| (sform.apply(&corner(c)) - qform.apply(&corner(c))).norm();
            if (0..8).any(|c| apart(c) > 0.5 * Grid { size, to_world: sform }.spacing().max()) {
                warnings.push("the sform and the qform disagree; the sform was used".to_owned());
            }
        }
        let pose = sform.or(qform).map(|pose| pose.then(&half_turn())).unwrap_or_else(|| {
            warnings.push("there is no sform or qform; the voxel axes were taken as LPS".to_owned());
            Pose { linear: self.spacing(), ..Pose::identity() }
        });
        pose.then(&Pose::scaling(self.millimetres().unwrap_or(1.0)))
    }

    /// The millimetres in the file's unit, if it declares one.
    fn millimetres(&self) -> Option<f64> {
        match self.bytes[123] & 7 {
            1 => Some(1e3),
            2 => Some(1.0),
            3 => Some(1e-3),
            _ => None,
        }
    }
}

pub(super) fn bytes<T: Copy + Into<f64>, const D: usize>(image: &Image<T, D>) -> Result<Vec<u8>> {
    let Grid { size, to_world: Pose { linear, shift } } = image.grid;
    let to_world = Pose { linear: resize_matrix(&linear), shift: resize(&shift) };
    let values = || image.values.iter().map(|&value| value.into());
    let number = Number::holding(values());
    let mut file = header(&Grid { size: std::array::from_fn(|k| size[k]), to_world }, number)?;
    match number {
        Number::U8 => file.extend(values().map(|value| value as u8)),
        Number::U16 | Number::I16 => {
            file.extend(values().flat_map(|value| (value as i32 as u16).to_le_bytes()))
        }
        Number::I32 => file.extend(values().flat_map(|value| (value as i32).to_le_bytes())),
        _ => file.extend(values().flat_map(|value| (value as f32).to_le_bytes())),
    }
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
    zipped.write_all(&file).and_then(|()| zipped.finish()).map_err(Error::invalid)
}

/// A little-endian header and its extension flags. Readers differ in which transform they trust, so it
/// has both. The qform cannot shear, and takes the nearest rotation.
fn header(grid: &Grid<3>, number: Number) -> Result<Vec<u8>> {
    let [Ok(x), Ok(y), Ok(z)] = grid.size.map(i16::try_from) else {
        return Err(Error::invalid("a NIfTI-1 file holds at most 32767 voxels along an axis"));
    };
    let code = DATA_TYPES.iter().find(|(_, known)| *known == number).expect("every type has a code").0;
    let (Pose { linear, shift }, spacing) = (grid.to_world.then(&half_turn()), grid.spacing());
    let handedness = linear.determinant().signum();
    let steps = Vector::from([spacing.x, spacing.y, handedness * spacing.z]);
    let turn = nearest_rotation(&(linear * Matrix::from_diagonal(&steps.map(f64::recip))));
    let turn = UnitQuaternion::from_rotation_matrix(&Rotation3::from_matrix_unchecked(turn));
    // The real part is not stored, and is taken to be positive.
    let axis = turn.imag() * turn.w.signum();

    let shorts = |values: &[i16]| Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    let floats = |values: &[f64]| Vec::from_iter(values.iter().flat_map(|&v| (v as f32).to_le_bytes()));
    let mut bytes = vec![0; HEADER_BYTES + 4];
    let mut put = |offset: usize, field: &[u8]| bytes[offset..][..field.len()].copy_from_slice(field);
    put(0, &(HEADER_BYTES as i32).to_le_bytes());
    put(40, &shorts(&[3, x, y, z, 1, 1, 1, 1]));
    put(70, &shorts(&[code, 8 * number.bytes() as i16]));
    put(76, &floats(&[handedness, spacing.x, spacing.y, spacing.z]));
    // Where the voxels start, and their slope.
    put(108, &floats(&[(HEADER_BYTES + 4) as f64, 1.0]));
    // Millimetres, and both transforms in the scanner's frame.
    put(123, &[2]);
    put(252, &shorts(&[1, 1]));
    put(256, &floats(&[axis.x, axis.y, axis.z, shift.x, shift.y, shift.z]));
    for k in 0..3 {
        put(280 + 16 * k, &floats(&[linear[(k, 0)], linear[(k, 1)], linear[(k, 2)], shift[k]]));
    }
    put(344, b"n+1\0");
    Ok(bytes)
}
