//! Options that would change nothing, which is more likely a mistake than meant.

use super::job::Job;
use crate::io::canvas::Known;
use crate::io::{Content, Raster};
use crate::{Error, Result, Setting, message};

/// Refuses a `like` or a `spacing` that would change nothing.
pub(super) fn refuse_idle(content: &Content, job: &Job, writes_image: bool) -> Result<()> {
    let (like, is_spaced) = (job.like.as_ref().map(|like| like.canvas), job.options.spacing.is_some());
    // Whether it is in pixels, and whether `like` then says where those lie.
    let (is_in_pixels, is_laid) = match content {
        Content::Image(Raster { canvas, .. }) => {
            let known = canvas.known.max(if is_spaced { Known::Spacing } else { Known::Nothing });
            (known < Known::Place, like.is_some_and(|like| known < like.known && like.fits(canvas)))
        }
        Content::Points(specimens) if specimens.iter().all(|specimen| specimen.on_picture.is_some()) => {
            (true, true)
        }
        Content::Points(_) | Content::Mesh(_) => (false, false),
    };
    if like.is_some() && !writes_image && !is_laid {
        return Err(Error::Invalid(message!(
            Setting::Like,
            " would change nothing: it gives the grid of a mask that is written, or places TPS or .pts \
             points, or a picture of as many pixels that lacks its own place"
        )));
    }
    let is_scaled = match like {
        Some(like) if like.known < Known::Place => true,
        Some(_) => is_in_pixels && !is_laid,
        None => is_in_pixels,
    };
    match is_spaced && !is_scaled {
        true if is_laid => Err(Error::Invalid(message!(
            Setting::Spacing,
            " would change nothing, as ",
            Setting::Like,
            " has a spacing of its own"
        ))),
        true => Err(Error::Invalid(message!(
            Setting::Spacing,
            " is for pictures and stacks, and rescales nothing else"
        ))),
        false => Ok(()),
    }
}
