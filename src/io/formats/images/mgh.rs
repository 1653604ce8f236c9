//! FreeSurfer's volumes: MGH, and MGZ, which is the same gzipped.

use super::payload::Payload;
use super::{each_volume, picture};
use crate::geometry::{Matrix, Pose, Vector};
use crate::io::canvas::{Canvas, half_turn};
use crate::io::cursor::{Cursor, count};
use crate::io::formats::Content;
use crate::io::number::Number;
use crate::io::source::Source;
use crate::io::volumes::FourthAxis;
use crate::{Error, Result};

const HEADER: usize = 284;

/// The directions in RAS of the axes of a volume that FreeSurfer has conformed: left, down and forward.
pub fn conformed_axes() -> Matrix<3> {
    Matrix::<3>::from_columns(&[-Vector::<3>::x(), -Vector::<3>::z(), Vector::<3>::y()])
}

pub fn parse(source: Source) -> Result<Content> {
    let (mut stream, mut header) = (source.stream()?.unzipped(), Vec::new());
    stream.append(HEADER, &mut header)?;
    let mut header = Cursor::binary(&header, true);
    // A version, three lengths, the frames, a type and the degrees of freedom.
    let fields = header.array(Number::I32, 7, |field| field)?;
    let number = match [fields[0], fields[5]].map(|field| field as i32) {
        [1, 0] => Number::U8,
        [1, 1] => Number::I32,
        [1, 3] => Number::F32,
        [1, 4] => Number::I16,
        [1, 10] => Number::U16,
        [1, other] => return Err(Error::invalid(format!("its voxels (data type {other}) cannot be read"))),
        _ => return Err(Error::invalid("it is not an MGH file")),
    };
    let lengths = fields[1..5].iter().copied().map(count).collect::<Result<Vec<_>>>()?;
    let (size, fourth) = (each_volume(&lengths)?, FourthAxis::of(1, &lengths)?);
    let (is_placed, place) = (header.next(Number::I16)? > 0.0, header.array(Number::F32, 15, |field| field)?);
    let (linear, centre) = match is_placed {
        true => (
            Matrix::<3>::from_column_slice(&place[3..12])
                * Matrix::from_diagonal(&Vector::from_column_slice(&place[..3])),
            Vector::from_column_slice(&place[12..]),
        ),
        false => (conformed_axes(), Vector::zeros()),
    };
    let to_ras = Pose::through(linear, &size.map(|length| length as f64 / 2.0).into(), &centre);
    let canvas = Canvas::scan(size, 3, to_ras.then(&half_turn()), Some(1.0))?;
    let voxels = Payload::raw(size, fourth.length, number, true).read(stream, &[])?;
    picture::of_values(canvas, voxels, fourth).map(Content::Image)
}
