//! The formats of images and masks.

pub mod bmp;
pub mod dicom;
mod fields;
pub mod jpeg;
pub mod metaimage;
pub mod mgh;
pub mod nifti;
pub mod nrrd;
mod payload;
pub mod picture;
pub mod png;
pub mod stack;
pub mod tiff;
pub mod vtk;

use crate::io::limits::{VOXELS, product};
use crate::io::volumes::several_volumes;
use crate::words::by;
use crate::{Error, Result};

/// The size of an image whose header gives these lengths.
pub fn one_volume(lengths: &[usize]) -> Result<[usize; 3]> {
    if lengths.len() < 2 || lengths.iter().take(3).any(|&length| length < 1) {
        return Err(Error::invalid(format!("its size ({}) is not that of a 2D or 3D image", by(lengths))));
    }
    if lengths.iter().skip(3).any(|&length| length > 1) {
        return Err(several_volumes(lengths));
    }
    let size = std::array::from_fn(|k| lengths.get(k).map_or(1, |&length| length));
    VOXELS.check(product(&size)).map_err(|cause| Error::invalid(format!("at {}, {cause}", by(size))))?;
    Ok(size)
}

/// The size of each volume of an image that may have a fourth axis.
pub fn each_volume(lengths: &[usize]) -> Result<[usize; 3]> {
    one_volume(&lengths[..lengths.len().min(3)])
}
