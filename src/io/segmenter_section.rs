//! The segmenter's section of the model file.

use serde::{Deserialize, Serialize};

use super::archive::{Fault, Reader, Writer};
use crate::appearance::{Gaussians, Level, ProfileOptions, Profiles};
use crate::geometry::{Boundary, Matrix, Neighbours, Pose, Vector};
use crate::segment::{Placement, Segmenter};

#[derive(Serialize, Deserialize)]
#[serde(tag = "appearance", rename_all = "lowercase")]
pub(super) enum Header {
    Profile { options: ProfileOptions, steps: Vec<f64>, widths: [f64; 3], zoom: f64 },
}

pub(super) fn header<const D: usize>(Segmenter { profiles, placement }: &Segmenter<D>) -> Header {
    Header::Profile {
        options: profiles.options,
        steps: profiles.levels.iter().map(|level| level.step).collect(),
        widths: placement.widths,
        zoom: placement.zoom,
    }
}

pub(super) fn write<const D: usize>(file: &mut Writer, segmenter: &Segmenter<D>) -> Result<(), Fault> {
    file.array("segmenter/linear", &[D, D], segmenter.placement.pose.linear.transpose().as_slice())?;
    file.array("segmenter/shift", &[D], segmenter.placement.pose.shift.as_slice())?;
    for (level, Level { gaussians: Gaussians { features, means, whiteners }, .. }) in
        segmenter.profiles.levels.iter().enumerate()
    {
        let points = means.len() / features;
        file.array(&format!("segmenter/means{level}"), &[points, *features], means)?;
        file.array(&format!("segmenter/whiteners{level}"), &[points, *features, *features], whiteners)?;
    }
    Ok(())
}

pub(super) fn read<const D: usize>(
    file: &mut Reader,
    header: &Header,
    mean: &Boundary<D>,
) -> Result<Segmenter<D>, Fault> {
    let Header::Profile { options, steps, widths, zoom } = header;
    let lengths_fit = [options.half_length, options.reach].iter().all(|length| (1..=1000).contains(length));
    if !lengths_fit || steps.is_empty() || steps.iter().any(|&step| step <= 0.0) || !mean.is_closed_manifold()
    {
        return Err("the model is damaged: its profiles do not fit it".into());
    }
    let pose = Pose {
        linear: Matrix::from_row_slice(&file.floats("segmenter/linear", &[D, D])?),
        shift: Vector::from_column_slice(&file.floats("segmenter/shift", &[D])?),
    };
    let (points, features) = (mean.points.len(), options.features());
    let level = |(level, &step): (usize, &f64)| {
        let means = file.array(&format!("segmenter/means{level}"), &[points, features])?;
        let whiteners = file.array(&format!("segmenter/whiteners{level}"), &[points, features, features])?;
        Ok(Level { step, gaussians: Gaussians { features, means, whiteners } })
    };
    let levels = steps.iter().enumerate().map(level).collect::<Result<_, Fault>>()?;
    Ok(Segmenter {
        profiles: Profiles { options: *options, levels, neighbours: Neighbours::new(mean) },
        placement: Placement { pose, widths: *widths, zoom: *zoom },
    })
}
