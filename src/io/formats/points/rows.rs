//! Specimens that are each a row of coordinates, point after point, with nothing to say which axis each is of.

use super::gather;
use crate::io::formats::Specimen;
use crate::{Error, Result, memory};

/// Specimens that were placed apart show the dimension if it leaves this share of the variance that the other does.
const TELLING_SHIFTS: f64 = 0.6;
/// The least difference of log-likelihoods, less a unit for each parameter, by which the mean shape shows it.
const TELLING_MEAN: f64 = 2.0;

/// The specimens in `values`, which has rows of this `length`. A missing coordinate is NaN, and a fault unless there
/// may be `gaps`. Those without one of `ids` are numbered.
pub fn of_rows(
    values: &[f64],
    length: usize,
    dimension: Option<usize>,
    ids: &[&str],
    gaps: bool,
) -> Result<Vec<Specimen>> {
    let (dimension, is_inferred) = match (dimension, length % 2, length % 3) {
        (Some(stated @ (2 | 3)), ..) if length.is_multiple_of(stated) => (stated, false),
        (None, 0, 0) => (likelier_dimension(values, length)?, true),
        (None, 0, _) => (2, false),
        (None, _, 0) => (3, false),
        _ => return Err(Error::invalid(format!("its rows of {length} numbers are not points in 2D or 3D"))),
    };
    let _claim = memory::claim(4 * size_of_val(values) + values.len() / length * 2 * size_of::<Specimen>())?;
    let specimen = |(at, row): (usize, &[f64])| {
        let id = ids.get(at).map_or_else(|| (at + 1).to_string(), |&id| id.to_owned());
        let mut specimen = Specimen { dimension, are_landmarks: true, ..Specimen::default() };
        for (point, number) in row.chunks(dimension).zip(1usize..) {
            match point.iter().any(|coordinate| coordinate.is_nan()) {
                true if !gaps => {
                    return Err(Error::invalid(format!("specimen {id}, point {number} is missing")));
                }
                is_missing => specimen.push(if is_missing { &[] } else { point })?,
            }
        }
        specimen.warnings.extend(is_inferred.then(|| {
            format!(
                "the file does not state its dimension, and its numbers look like {} points in {dimension}D",
                length / dimension
            )
        }));
        specimen.columns.insert("id".to_owned(), id);
        Ok(specimen)
    };
    gather(values.chunks(length).enumerate().map(specimen))
}

/// 2 or 3, by which makes the coordinates of each axis more alike: in how they shift from specimen to specimen, or
/// else in the mean shape.
fn likelier_dimension(values: &[f64], length: usize) -> Result<usize> {
    let rows = || values.chunks(length).filter(|row| !row.iter().any(|value| value.is_nan()));
    let count = rows().count();
    let mean = memory::collect((0..length).map(|at| rows().map(|row| row[at]).sum::<f64>() / count as f64))?;
    // The sum of squares of one axis' coordinates about their mean.
    let squares = |value: &dyn Fn(usize) -> f64, dimension: usize, axis: usize| {
        let own = || (axis..length).step_by(dimension).map(value);
        let centre = own().sum::<f64>() / (length / dimension) as f64;
        own().map(|value| (value - centre).powi(2)).sum::<f64>()
    };
    let [left_2, left_3] = [2, 3].map(|dimension| {
        let of_row = |row: &[f64]| {
            (0..dimension).map(|axis| squares(&|at| row[at] - mean[at], dimension, axis)).sum::<f64>()
        };
        rows().map(of_row).sum::<f64>() / (length - dimension) as f64
    });
    let [misfit_2, misfit_3] = [2, 3].map(|dimension| {
        let points = (length / dimension) as f64;
        let of_axis = |axis| {
            points / 2.0 * (squares(&|at| mean[at], dimension, axis) / points).max(f64::MIN_POSITIVE).ln()
                + 2.0
        };
        (0..dimension).map(of_axis).sum::<f64>()
    });
    match () {
        // Two points in 3D are no shape.
        () if length == 6 || (count > 2 && left_2 < TELLING_SHIFTS * left_3) => Ok(2),
        () if count > 2 && left_3 < TELLING_SHIFTS * left_2 => Ok(3),
        () if (misfit_2 - misfit_3).abs() >= TELLING_MEAN => Ok(if misfit_2 < misfit_3 { 2 } else { 3 }),
        () => Err(Error::invalid(format!(
            "its rows of {length} numbers may be {} points in 2D or {} in 3D; give a table a header such as \
             id,x1,y1,x2,y2, or an NTS file dim=2 or dim=3",
            length / 2,
            length / 3
        ))),
    }
}
