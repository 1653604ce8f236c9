//! A case's image as several channels on one grid.

use std::fmt::{self, Display};

use super::scan::{findings_of, raster_of, read_raster};
use super::{Entry, Findings};
use crate::geometry::Vector;
use crate::image::{COLOURS, Grid, Image};
use crate::io::canvas::Known;
use crate::io::{Input, Raster};
use crate::words::{by, caseless, counted, some_of};
use crate::{Error, Result, memory};

/// A file of more volumes than this is a film or a diffusion series.
pub(super) const MOST_CHANNELS: usize = 16;
/// Grids are the same if their corners are within this share of a voxel.
const SAME_GRID: f64 = 0.01;

/// Which channels an image has, or which a model has learned from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channels {
    /// How many there are.
    pub count: usize,
    /// A name for each, or none if the files give none.
    pub names: Vec<String>,
}

impl Channels {
    /// One, with no name.
    pub const GREY: Self = Self { count: 1, names: Vec::new() };

    /// Whether they are the red, green and blue of a picture.
    pub fn is_colour(&self) -> bool {
        self.names == COLOURS
    }

    /// Those of a case whose image, or the first file of it, is `first`.
    pub(super) fn of(entry: &Entry, first: &Raster) -> Self {
        let names = match files(entry) {
            [] if first.colours.is_empty() => Vec::new(),
            [] => COLOURS.map(String::from).into(),
            files => files.iter().map(|(name, _)| name.clone()).filter(|name| !name.is_empty()).collect(),
        };
        Self { count: if files(entry).is_empty() { first.channels() } else { files(entry).len() }, names }
    }

    /// Where each of the `wanted` channels is among these: by name if both have names, and otherwise by order.
    fn places(&self, wanted: &Self) -> Option<Vec<usize>> {
        if self.names.is_empty() || wanted.names.is_empty() {
            return (self.count == wanted.count).then(|| (0..self.count).collect());
        }
        let place = |name: &String| self.names.iter().position(|own| caseless(own) == caseless(name));
        wanted.names.iter().map(place).collect()
    }

    /// Whether an image with these channels can stand among images that have the `usual` ones.
    pub(super) fn agree_with(&self, usual: &Self) -> bool {
        (self.is_colour() && usual.count == 1) || (self.count == usual.count && self.places(usual).is_some())
    }

    pub(super) fn refusal(&self, wanted: &Self, whose: &str) -> Error {
        let lacks = |name: &&String| !self.names.iter().any(|own| caseless(own) == caseless(name));
        let lacking = Vec::from_iter(wanted.names.iter().filter(|_| !self.names.is_empty()).filter(lacks));
        let lacking =
            if lacking.is_empty() { String::new() } else { format!(", and lacks {}", some_of(lacking)) };
        Error::invalid(format!("its image has {self}{lacking}, but {whose} have {wanted}"))
    }
}

impl Display for Channels {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&counted(self.count, "channel", "channels"))?;
        if self.names.is_empty() { Ok(()) } else { write!(out, " ({})", some_of(&self.names)) }
    }
}

/// The files of a case's image, if it has one for each channel.
fn files(entry: &Entry) -> &[(String, Input)] {
    entry.image.as_ref().map_or(&[], |image| image.channels())
}

/// Each channel of a case's image, all on the grid of the first, and reflected as by [`read_image`](super::read_image).
/// Their names are in the findings.
///
/// # Errors
/// If the case has no image, or a channel cannot be read, or does not overlap the first.
#[inline(never)]
pub fn read_channels<const D: usize>(entry: &Entry) -> Result<(Vec<Image<f32, D>>, Findings)> {
    read(entry, None)
}

/// The `wanted` channels of a case's image, in their order. Colours become grey if one channel is wanted.
///
/// # Errors
/// As for [`read_channels`], and if the image lacks one, or has another number that are not named.
#[inline(never)]
pub fn read_channels_like<const D: usize>(
    entry: &Entry,
    wanted: &Channels,
) -> Result<(Vec<Image<f32, D>>, Findings)> {
    read(entry, Some(wanted))
}

fn read<const D: usize>(entry: &Entry, wanted: Option<&Channels>) -> Result<(Vec<Image<f32, D>>, Findings)> {
    let mut first = read_raster::<D>(entry)?;
    let findings = findings_of(entry, &mut first);
    let wanted = wanted.cloned().unwrap_or_else(|| Channels::of(entry, &first));
    let images = channels_of(entry, first, &wanted).map_err(|error| entry.context(error))?;
    Ok((images, Findings { channels: wanted.names, ..findings }))
}

/// The `wanted` channels of a case, reflected, on the grid of the `first` file of its image.
pub(super) fn channels_of<const D: usize>(
    entry: &Entry,
    first: Raster,
    wanted: &Channels,
) -> Result<Vec<Image<f32, D>>> {
    let (own, grid) = (Channels::of(entry, &first), first.grid::<D>());
    if own.count > MOST_CHANNELS {
        return Err(Error::invalid(format!(
            "its image is a 4D image of {} volumes, and at most {MOST_CHANNELS} can be channels; save one volume of it",
            own.count
        )));
    }
    let is_grey = if wanted.is_colour() {
        own.count == 1
    } else {
        wanted.count == 1 && (own.count == 1 || own.is_colour())
    };
    if files(entry).is_empty() && is_grey {
        return Ok(vec![entry.reflect_image(first.image()?); wanted.count]);
    }
    let places = own.places(wanted).ok_or_else(|| own.refusal(wanted, "the model's images"))?;
    let mut values = first.channel_values()?;
    let channel = |place: usize| match files(entry).get(place) {
        None => Ok(std::mem::take(&mut values[place])),
        Some((_, file)) => {
            let raster = if place == 0 { first.clone() } else { raster_of::<D>(entry, file)? };
            on_grid_of::<D>(&first, raster).map_err(|error| error.in_file(file))
        }
    };
    places
        .into_iter()
        .map(channel)
        .map(|values| Ok(entry.reflect_image(Image { grid, values: values? })))
        .collect()
}

/// Reads the files of a case's other channels, to see that they can be put on the grid of the `first`.
pub(super) fn check_files<const D: usize>(entry: &Entry, first: &Raster) -> Result<()> {
    let check = |(_, file): &(String, Input)| {
        needs_resampling::<D>(first, &raster_of::<D>(entry, file)?).map_err(|error| error.in_file(file))
    };
    Error::gather(files(entry).iter().skip(1).map(check)).map(drop)
}

/// Whether a `channel` has another grid than the `first`. Fails if the two cannot be paired.
fn needs_resampling<const D: usize>(first: &Raster, channel: &Raster) -> Result<bool> {
    channel.require_one_volume()?;
    if first.canvas.known.min(channel.canvas.known) < Known::Place {
        let [own, other] = [channel, first].map(|raster| by(raster.canvas.lengths()));
        return match own == other {
            true => Ok(false),
            false => Err(Error::invalid(format!("it has {own} pixels, but the first channel has {other}"))),
        };
    }
    let (grid, own) = (first.grid::<D>(), channel.grid::<D>());
    let to_own = grid.to_world.then(&own.to_world.inverse());
    let corner = |at: usize| Vector::<D>::from_fn(|k, _| ((at >> k & 1) * (grid.size[k] - 1)) as f64);
    let corners = Vec::from_iter((0..1 << D).map(corner).map(|corner| (corner, to_own.apply(&corner))));
    let is_beside = |k: usize| {
        corners.iter().all(|(_, at)| at[k] < -0.5)
            || corners.iter().all(|(_, at)| at[k] > own.size[k] as f64 - 0.5)
    };
    if (0..D).any(is_beside) {
        return Err(Error::invalid(
            "it does not overlap the first channel in world space; check their origins and units",
        ));
    }
    Ok(grid.size != own.size || corners.iter().any(|(corner, at)| (at - corner).norm() > SAME_GRID))
}

/// The greys of a `channel` at the voxels of the `first`. Beyond its own grid they are those of its edge.
fn on_grid_of<const D: usize>(first: &Raster, channel: Raster) -> Result<Vec<f32>> {
    let is_resampled = needs_resampling::<D>(first, &channel)?;
    let image = channel.image::<D>()?;
    if !is_resampled {
        return Ok(image.values);
    }
    let Grid { size, to_world } = first.grid::<D>();
    let indices = Grid { size, to_world: to_world.then(&image.grid.to_world.inverse()) };
    memory::collect((0..indices.count()).map(|at| image.interpolate(&indices.position(at)).0 as f32))
}
