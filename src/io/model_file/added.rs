//! A model's added modes in its file. They lie apart, so that the arrays under `shape/` hold only what was learned.

use faer::MatRef;

use super::archive::{Fault, Reader, Writer};
use super::by_mode;
use crate::model::ShapeModel;

const BASIS: &str = "added/basis";
const VARIANCES: &str = "added/variances";
const FEATURE_MODES: &str = "added/feature_modes";

pub(super) fn write<const D: usize>(file: &mut Writer, shape: &ShapeModel<D>) -> Result<(), Fault> {
    let (learned, added) = (shape.learned_modes(), shape.added_modes());
    let basis = by_mode(shape.basis.subrows(learned, added).transpose());
    file.array(BASIS, &[added, shape.mean.points.len(), D], &basis)?;
    file.array(VARIANCES, &[added], &shape.variances()[learned..])?;
    let components = by_mode(shape.pca.components.subcols(learned, added));
    file.array(FEATURE_MODES, &[added, shape.feature_count()], &components)
}

/// Reads so many `added` modes, and appends them to the learned ones of `shape`.
pub(super) fn read<const D: usize>(
    file: &mut Reader,
    added: usize,
    shape: &mut ShapeModel<D>,
) -> Result<(), Fault> {
    let (points, features) = (shape.mean.points.len(), shape.feature_count());
    let (basis, variances) = (file.floats(BASIS, &[added, points, D])?, file.floats(VARIANCES, &[added])?);
    let components = file.floats(FEATURE_MODES, &[added, features])?;
    shape.append(
        &MatRef::from_column_major_slice(&components, features, added).to_owned(),
        &variances,
        &MatRef::from_row_major_slice(&basis, added, points * D).to_owned(),
    );
    Ok(())
}
