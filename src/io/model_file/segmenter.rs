//! The segmenter's section of the model file.

use serde::{Deserialize, Serialize};

use super::archive::{Fault, Reader, Writer};
use super::learned;
use crate::appearance::{Gaussians, Level, ProfileOptions, Profiles};
use crate::geometry::{Boundary, Neighbours};
use crate::segment::{AnyAppearance, ChannelMix, Placement, Segmenter};

const CUSTOM: &str = "a segmenter with an appearance of your own cannot be saved; save the model without it";
const POSE: [&str; 2] = ["segmenter/linear", "segmenter/shift"];
/// A profile's length or reach of more samples than this is damage.
const LONGEST_PROFILE: usize = 1000;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    #[serde(flatten)]
    appearance: AppearanceHeader,
    widths: [f64; 3],
    zoom: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    deviations: Option<Vec<f64>>,
    #[serde(default)]
    channels: ChannelMix,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "appearance", rename_all = "lowercase")]
enum AppearanceHeader {
    Profile { options: ProfileOptions, steps: Vec<f64> },
    Learned(Box<learned::Header>),
}

pub(super) fn header<const D: usize>(
    Segmenter { appearance, placement, mix }: &Segmenter<D>,
) -> Result<Header, Fault> {
    let appearance = match appearance {
        AnyAppearance::Profiles(Profiles { options, levels, .. }) => AppearanceHeader::Profile {
            options: *options,
            steps: levels.iter().map(|level| level.step).collect(),
        },
        AnyAppearance::Learned(networks, calibration) => {
            AppearanceHeader::Learned(learned::header(networks, calibration).into())
        }
        AnyAppearance::Custom(_) => return Err(CUSTOM.into()),
    };
    Ok(Header {
        appearance,
        channels: mix.clone(),
        widths: placement.widths,
        zoom: placement.zoom,
        deviations: placement.deviations.map(|own| own.iter().copied().collect()),
    })
}

pub(super) fn write<const D: usize>(
    file: &mut Writer,
    Segmenter { appearance, placement, .. }: &Segmenter<D>,
) -> Result<(), Fault> {
    file.pose(POSE, &placement.pose)?;
    match appearance {
        AnyAppearance::Profiles(profiles) => write_profiles(file, profiles),
        AnyAppearance::Learned(networks, _) => learned::write(file, networks),
        AnyAppearance::Custom(_) => Err(CUSTOM.into()),
    }
}

fn write_profiles(file: &mut Writer, profiles: &Profiles) -> Result<(), Fault> {
    for (k, level) in profiles.levels.iter().enumerate() {
        let Gaussians { features, means, whiteners } = &level.gaussians;
        let points = means.len() / features;
        file.array(&format!("segmenter/means{k}"), &[points, *features], means)?;
        file.array(&format!("segmenter/whiteners{k}"), &[points, *features, *features], whiteners)?;
    }
    Ok(())
}

pub(super) fn read<const D: usize>(
    file: &mut Reader,
    Header { appearance: stored, widths, zoom, deviations, channels }: &Header,
    mean: &Boundary<D>,
) -> Result<Segmenter<D>, Fault> {
    if !mean.is_closed_manifold() {
        return Err("the model is damaged: it has an appearance, and no closed boundary".into());
    }
    let pose = file.pose(POSE)?;
    let appearance = match stored {
        AppearanceHeader::Profile { options, steps } => {
            AnyAppearance::Profiles(read_profiles(file, options, steps, mean)?)
        }
        AppearanceHeader::Learned(header) => AnyAppearance::Learned(
            learned::read(file, header, mean, channels.count())?.into(),
            header.calibration.clone(),
        ),
    };
    let deviations = deviations.as_deref().and_then(|own| <[f64; D]>::try_from(own).ok()).map(Into::into);
    Ok(Segmenter {
        appearance,
        placement: Placement { pose, widths: *widths, zoom: *zoom, deviations },
        mix: channels.clone(),
    })
}

fn read_profiles<const D: usize>(
    file: &mut Reader,
    options: &ProfileOptions,
    steps: &[f64],
    mean: &Boundary<D>,
) -> Result<Profiles, Fault> {
    let lengths_fit =
        [options.half_length, options.reach].iter().all(|length| (1..=LONGEST_PROFILE).contains(length));
    if !lengths_fit || steps.is_empty() || steps.iter().any(|&step| step <= 0.0) {
        return Err("the model is damaged: its profiles do not fit it".into());
    }
    let (points, features) = (mean.points.len(), options.features());
    let level = |(level, &step): (usize, &f64)| {
        let means = file.array(&format!("segmenter/means{level}"), &[points, features])?;
        let whiteners = file.array(&format!("segmenter/whiteners{level}"), &[points, features, features])?;
        Ok(Level { step, gaussians: Gaussians { features, means, whiteners } })
    };
    let levels = steps.iter().enumerate().map(level).collect::<Result<_, Fault>>()?;
    Ok(Profiles { options: *options, levels, neighbours: Neighbours::new(mean) })
}
