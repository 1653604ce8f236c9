//! The NIfTI header. Offsets and rules are those of `nifti1.h` and `nifti2.h`.

use nalgebra::{Quaternion, Rotation3, UnitQuaternion};

use crate::geometry::{Matrix, Pose, Vector, nearest_rotation};
use crate::image::Grid;
use crate::io::canvas::{Canvas, half_turn, invertible};
use crate::io::formats::images::each_volume;
use crate::io::number::Number;
use crate::io::source::Stream;
use crate::words::by;
use crate::{Error, Result};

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

/// Where a field or an array starts, and its type.
type Field = (usize, Number);

/// Where one version keeps what. Fields with only an offset have the type `real`.
struct Layout {
    length: usize,
    real: Number,
    magic: usize,
    dim: Field,
    datatype: Field,
    vox_offset: Field,
    units: Field,
    /// Of the qform, and then of the sform.
    codes: Field,
    pixdim: usize,
    /// The slope, and then the intercept.
    scale: usize,
    /// The quaternion, and then its offset.
    quatern: usize,
    srow: usize,
}

const ONE: Layout = Layout {
    length: 348,
    real: Number::F32,
    magic: 344,
    dim: (40, Number::I16),
    datatype: (70, Number::I16),
    vox_offset: (108, Number::F32),
    units: (123, Number::U8),
    codes: (252, Number::I16),
    pixdim: 76,
    scale: 112,
    quatern: 256,
    srow: 280,
};

const TWO: Layout = Layout {
    length: 540,
    real: Number::F64,
    magic: 4,
    dim: (16, Number::I64),
    datatype: (12, Number::I16),
    vox_offset: (168, Number::I64),
    units: (500, Number::I32),
    codes: (344, Number::I32),
    pixdim: 104,
    scale: 176,
    quatern: 352,
    srow: 400,
};

pub struct Header {
    bytes: Vec<u8>,
    layout: &'static Layout,
    is_analyze: bool,
    pub big_endian: bool,
}

impl Header {
    pub fn read(stream: &mut Stream) -> Result<Self> {
        let mut bytes = Vec::new();
        stream.append(4, &mut bytes)?;
        let (layout, big_endian) = [(&ONE, false), (&ONE, true), (&TWO, false), (&TWO, true)]
            .into_iter()
            .find(|(layout, big)| Number::I32.first(&bytes, *big) == layout.length as f64)
            .ok_or_else(|| Error::invalid("it is not a NIfTI file"))?;
        stream.append(layout.length - 4, &mut bytes)?;
        let is_analyze = !matches!(bytes[layout.magic..], [b'n', b'+' | b'i', b'1' | b'2', 0, ..]);
        Ok(Self { bytes, layout, is_analyze, big_endian })
    }

    fn field(&self, (offset, number): Field, index: usize) -> f64 {
        number.first(&self.bytes[offset + index * number.bytes()..], self.big_endian)
    }

    fn real(&self, offset: usize, index: usize) -> f64 {
        self.field((offset, self.layout.real), index)
    }

    /// Where the voxels start in their file.
    pub fn offset(&self) -> usize {
        self.field(self.layout.vox_offset, 0) as usize
    }

    /// The bytes between the header and the voxels that follow it.
    pub fn gap(&self) -> Result<usize> {
        if self.bytes[self.layout.magic + 1] != b'+' {
            return Err(Error::invalid("it is the header of a pair of files; name the two .hdr and .img"));
        }
        // Some writers leave the offset at zero. The voxels then follow the four extension flags.
        Ok(self.offset().saturating_sub(self.layout.length).max(4))
    }

    /// The type and the count of a voxel's numbers.
    pub fn voxel(&self) -> Result<(Number, usize)> {
        match self.field(self.layout.datatype, 0) as i16 {
            128 => Ok((Number::U8, 3)),
            2304 => Ok((Number::U8, 4)),
            code => {
                DATA_TYPES.iter().find(|known| known.0 == code).map(|known| (known.1, 1)).ok_or_else(|| {
                    Error::invalid(format!("its voxels (data type {code}) are not real numbers or colours"))
                })
            }
        }
    }

    pub fn scale(&self) -> [f64; 2] {
        match [0, 1].map(|k| self.real(self.layout.scale, k)) {
            [slope, _] if slope == 0.0 || !slope.is_finite() => [1.0, 0.0],
            [slope, intercept] => [slope, if intercept.is_finite() { intercept } else { 0.0 }],
        }
    }

    pub fn lengths(&self) -> Result<Vec<usize>> {
        let dim = |k| self.field(self.layout.dim, k);
        let lengths: Vec<f64> = (1..=(dim(0) as usize).min(7)).map(dim).collect();
        if lengths.iter().any(|&length| length < 0.0) {
            return Err(Error::invalid(format!("its size ({}) is negative", by(lengths))));
        }
        Ok(lengths.iter().map(|&length| length as usize).collect())
    }

    pub fn canvas(&self, warnings: &mut Vec<String>) -> Result<Canvas> {
        let lengths = self.lengths()?;
        let size = each_volume(&lengths)?;
        let canvas =
            Canvas::scan(size, lengths.len().min(3), self.to_world(size, warnings), self.millimetres())?;
        let is_oriented = !self.is_analyze && (0..2).any(|code| self.field(self.layout.codes, code) > 0.0);
        Ok(Canvas { is_oriented, ..canvas })
    }

    fn spacing(&self) -> Matrix<3> {
        let stated = Vector::<3>::from_fn(|k, _| self.real(self.layout.pixdim, k + 1).abs());
        Matrix::from_diagonal(&stated.map(|step| if step.is_normal() { step } else { 1.0 }))
    }

    fn sform(&self) -> Pose<3> {
        let entry = |row: usize, column: usize| self.real(self.layout.srow, 4 * row + column);
        Pose { linear: Matrix::from_fn(entry), shift: Vector::from_fn(|row, _| entry(row, 3)) }
    }

    fn qform(&self) -> Pose<3> {
        let axis = Vector::<3>::from_fn(|k, _| self.real(self.layout.quatern, k));
        // A half turn's zero comes out of single precision as about 1e-7, whose root is not small.
        let real = Some(1.0 - axis.norm_squared()).filter(|&square| square > 1e-7).map_or(0.0, f64::sqrt);
        let turn = UnitQuaternion::new_normalize(Quaternion::from_parts(real, axis)).to_rotation_matrix();
        let mut linear = turn * self.spacing();
        if self.real(self.layout.pixdim, 0) < 0.0 {
            linear.column_mut(2).neg_mut();
        }
        Pose { linear, shift: Vector::from_fn(|k, _| self.real(self.layout.quatern, 3 + k)) }
    }

    /// The voxel at the world's origin in an Analyze file, as SPM and nibabel take it: the one that it names, counted
    /// from 1, or else the middle.
    fn spm_origin(&self, size: [usize; 3]) -> Vector<3> {
        const ORIGINATOR: Field = (253, Number::I16);
        let (stated, size) = (
            Vector::<3>::from_fn(|k, _| self.field(ORIGINATOR, k)),
            Vector::from(size.map(|length| length as f64)),
        );
        let is_near = stated.iter().zip(&size).all(|(&at, &length)| -length < at && at < 2.0 * length);
        if is_near && stated != Vector::<3>::zeros() {
            stated.add_scalar(-1.0)
        } else {
            size.add_scalar(-1.0) / 2.0
        }
    }

    /// Voxel to LPS: by the sform, or else the qform, or else the voxel size alone.
    fn to_world(&self, size: [usize; 3], warnings: &mut Vec<String>) -> Pose<3> {
        if self.is_analyze {
            warnings.push(
                "an Analyze file has no orientation; its axes were taken to run left, forward and up".into(),
            );
            let mut linear = self.spacing();
            linear[(1, 1)] *= -1.0;
            return Pose::through(linear, &self.spm_origin(size), &Vector::zeros());
        }
        let mut usable = |name: &str, code: usize, pose: Pose<3>| {
            if self.field(self.layout.codes, code) <= 0.0 {
                return None;
            }
            invertible(pose, size).or_else(|| {
                warnings.push(format!("the {name} is not invertible, and was ignored"));
                None
            })
        };
        let (sform, qform) = (usable("sform", 1, self.sform()), usable("qform", 0, self.qform()));
        if let (Some(sform), Some(qform)) = (sform, qform) {
            let corner = |c: usize| Vector::from_fn(|k, _| ((c >> k & 1) * (size[k] - 1)) as f64);
            let apart = |c| (sform.apply(&corner(c)) - qform.apply(&corner(c))).norm();
            if (0..8).any(|c| apart(c) > 0.5 * Grid { size, to_world: sform }.spacing().max()) {
                warnings.push("the sform and the qform disagree; the sform was used".to_owned());
            }
        }
        sform.or(qform).map(|pose| pose.then(&half_turn())).unwrap_or_else(|| {
            warnings.push("there is no sform or qform; the voxel axes were taken as LPS".to_owned());
            Pose { linear: self.spacing(), ..Pose::identity() }
        })
    }

    /// The millimetres in the file's unit, if it declares one.
    fn millimetres(&self) -> Option<f64> {
        match self.field(self.layout.units, 0) as i32 & 7 {
            _ if self.is_analyze => None,
            1 => Some(1e3),
            2 => Some(1.0),
            3 => Some(1e-3),
            _ => None,
        }
    }
}

/// A little-endian header and its extension flags. Readers differ in which transform they trust, so it
/// has both. The qform cannot shear, and takes the nearest rotation.
pub fn bytes(canvas: &Canvas, number: Number) -> Result<Vec<u8>> {
    let grid = canvas.grid;
    let [Ok(x), Ok(y), Ok(z)] = grid.size.map(i16::try_from) else {
        return Err(Error::invalid("a NIfTI-1 file holds at most 32767 voxels along an axis; write NRRD"));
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
    let mut bytes = vec![0; ONE.length + 4];
    let mut put = |offset: usize, field: &[u8]| bytes[offset..][..field.len()].copy_from_slice(field);
    put(0, &(ONE.length as i32).to_le_bytes());
    put(40, &shorts(&[canvas.axes_to_write() as i16, x, y, z, 1, 1, 1, 1]));
    put(70, &shorts(&[code, 8 * number.bytes() as i16]));
    put(76, &floats(&[handedness, spacing.x, spacing.y, spacing.z]));
    // Where the voxels start, and their slope.
    put(108, &floats(&[(ONE.length + 4) as f64, 1.0]));
    // Millimetres or no unit, and both transforms in the scanner's frame.
    put(123, &[2 * u8::from(canvas.in_millimetres)]);
    put(252, &shorts(&[1, 1]));
    put(256, &floats(&[axis.x, axis.y, axis.z, shift.x, shift.y, shift.z]));
    for k in 0..3 {
        put(280 + 16 * k, &floats(&[linear[(k, 0)], linear[(k, 1)], linear[(k, 2)], shift[k]]));
    }
    put(344, b"n+1\0");
    Ok(bytes)
}
