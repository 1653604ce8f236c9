//! What a file holds, turned into the image, the mesh or the points that a writer takes.

use super::ConvertOptions;
use super::paint::Painting;
use crate::dataset::mask::{Mask, mask_of};
use crate::dataset::parts::assemble;
use crate::dataset::scan::{lay_on_picture, place_mask, read_raster};
use crate::dataset::selecting::Selector;
use crate::dataset::shape::take_apart;
use crate::dataset::{ByPart, Entry, Findings, PointsAs, by_part};
use crate::geometry::{Boundary, Component};
use crate::io::canvas::{Canvas, Known};
use crate::io::{Content, Raster, Specimen};
use crate::words::some_of;
use crate::{Error, Finding, Result, Setting, memory, message};

pub(super) struct Job<'a> {
    pub entry: &'a Entry,
    pub options: &'a ConvertOptions<'a>,
    /// The image of the option of that name.
    pub like: Option<Raster>,
}

impl Job<'_> {
    fn note(&self, message: &str) {
        self.options.progress.note(&Finding::Remark(message.into()).about([&self.entry.id]));
    }

    pub fn note_if(&self, is_so: bool, message: &str) {
        if is_so {
            self.note(message);
        }
    }

    fn picks(&self) -> bool {
        !self.entry.labels.is_empty() || self.entry.component != Component::All
    }

    /// The closed parts that were asked for. Only picking a component cleans them.
    fn parts<const D: usize>(&self, content: Content) -> Result<(ByPart<Boundary<D>>, Option<Canvas>)> {
        let (mut shape, mut parts) = take_apart::<D>(self.entry, content)?;
        if parts.is_empty() {
            let taken = self.options.read.points_as.filter(|&taken| taken != PointsAs::Landmarks);
            if D == 2 && taken.is_none() && !shape.traces_outline() {
                return Err(Error::Invalid(message!(
                    "its points do not trace an outline; if they are one, use ",
                    Setting::PointsAs.to("outline"),
                    ", and for an open curve ",
                    Setting::PointsAs.to("curve")
                )));
            }
            shape.join(taken.unwrap_or(PointsAs::Outline))?;
            parts.insert(None, shape.boundary);
        } else if self.entry.component != Component::All {
            parts = by_part(&assemble(self.entry, parts, &ByPart::new(), &mut shape.findings)?);
        }
        // Nothing was assembled, but the findings must still say whether there is one part.
        shape.findings.parts.extend(parts.keys().map(|&label| (label, Default::default())));
        let notes = [Findings::label_notes([&shape.findings]), shape.findings.notes(&self.entry.id)].concat();
        notes.iter().for_each(|note| self.options.progress.note(note));
        Ok((parts, shape.canvas))
    }

    fn boundary<const D: usize>(&self, content: Content) -> Result<Boundary<D>> {
        Ok(Boundary::join(self.parts(content)?.0.into_iter().map(|(label, part)| part.labelled(label))))
    }

    /// The grid of `like`.
    fn like<const D: usize>(&self) -> Result<Option<Canvas>> {
        let Some(like) = &self.like else { return Ok(None) };
        // A mesh may be cut by one slice that has a place in space.
        match like.canvas.known == Known::Place && (like.dimension() == D || (D == 3 && like.axes() == 3)) {
            true => Ok(Some(like.canvas)),
            false => Ok(Some(read_raster::<D>(self.entry)?.canvas)),
        }
    }

    pub fn raster<const D: usize>(&self, content: Content) -> Result<Raster> {
        let like = self.like::<D>()?;
        let (raster, is_cut) = match content {
            Content::Image(mut raster) if self.entry.component == Component::All => {
                place_mask(self.entry, &mut raster)?;
                raster.warnings.iter().for_each(|warning| self.note(warning));
                let raster = self.flattened::<D>(raster)?;
                match like {
                    Some(like) if like.fits(&raster.canvas) && like.known < Known::Place => {
                        (Raster { canvas: like, ..raster }, false)
                    }
                    Some(like) if like.grid != raster.canvas.grid => {
                        let (resampled, is_cut) = raster.resampled::<D>(like)?;
                        refuse_loss::<D>(&labels_in::<D>(&raster)?, &resampled, is_cut)?;
                        (resampled, is_cut)
                    }
                    _ => (raster, false),
                }
            }
            Content::Mesh(_) | Content::Points(_) if like.is_none() => {
                return Err(Error::Invalid(message!(
                    "a mask needs a grid; name an image with ",
                    Setting::Like
                )));
            }
            content => {
                let (parts, own) = self.parts::<D>(content)?;
                // Points that were placed on `like` may have given it their scale.
                let canvas =
                    own.filter(|own| like.is_none_or(|like| like.known == Known::Nothing && like.fits(own)));
                let mut painting = Painting::new(canvas.or(like).expect("a mask has a grid of its own"))?;
                painting.fill_parts(&parts)?;
                self.note_if(painting.overlaps, "where parts overlap, the higher label was kept");
                self.note_if(painting.is_capped, "it is open, and was filled up to its rims");
                self.note_if(
                    painting.is_drawn,
                    "it has no inside, so the mask is the voxels that it passes through",
                );
                let (is_cut, before) =
                    (painting.is_cut, Vec::from_iter(parts.keys().map(|label| label.unwrap_or(1))));
                let (overlaps, raster) = (painting.overlaps, painting.finish()?);
                // A part may be hidden by another, and a slice may pass beside it.
                if !overlaps && raster.dimension() == D {
                    refuse_loss::<D>(&before, &raster, is_cut)?;
                }
                (raster, is_cut)
            }
        };
        if is_cut && raster.layers[0].bytes().flatten().all(|&byte| byte == 0) {
            return Err(Error::Invalid(message!(
                "none of it lies on the grid of ",
                Setting::Like,
                "; check their origins and units"
            )));
        }
        self.note_if(is_cut, "some of it lies beyond the grid, and was cut off");
        Ok(raster)
    }

    /// The image with one value a voxel, and only the labels that were asked for.
    fn flattened<const D: usize>(&self, mut raster: Raster) -> Result<Raster> {
        if !self.picks() && raster.layers.len() == 1 {
            if raster.greys.is_none() {
                return Ok(raster);
            }
            let is_mask = !labels_in::<D>(&raster)?.is_empty();
            self.note(if is_mask {
                "its few colours are written as labels"
            } else {
                "its colours are written as greys"
            });
            return Ok(if is_mask { raster } else { Raster::new(raster.canvas, raster.into_greys()?) });
        }
        let mut painting = Painting::new(raster.canvas)?;
        for run in Selector::new(self.entry, &mut raster)?.object::<D>(&mut Findings::default())?.runs {
            // A dark object that was picked as label 0 must not stay background.
            painting.fill(run.start..run.end(), if run.label == 0 { 1 } else { run.label })?;
        }
        match painting.overlaps {
            true => Err(Error::Invalid(message!(
                "its segments overlap, which one label a voxel cannot hold; pick some with ",
                Setting::Labels
            ))),
            false => painting.finish(),
        }
    }

    pub fn mesh(&self, content: Content) -> Result<Boundary<3>> {
        match content {
            _ if content.dimension() == 2 => {
                Err(Error::invalid("it is 2D, and a mesh is 3D; write an outline as CSV"))
            }
            Content::Mesh(mesh) if !self.picks() => Ok(mesh),
            Content::Points(_) if self.options.read.points_as != Some(PointsAs::Cloud) => {
                Ok(take_apart(self.entry, content)?.0.boundary)
            }
            _ => self.boundary(content),
        }
    }

    pub fn points(&self, content: Content, keeps_dimension: bool) -> Result<Vec<Specimen>> {
        self.note_if(content.dimension() == 2 && !keeps_dimension, "this format is 3D, so z is written as 0");
        match content {
            Content::Points(mut specimens) if !self.picks() => {
                if specimens.len() > 1 && self.options.like.is_some() {
                    return Err(Error::Invalid(message!(
                        Setting::Like,
                        " is one image, but it holds several specimens"
                    )));
                }
                self.note_if(
                    self.options.like.is_none()
                        && specimens[0].on_picture.is_some_and(|picture| picture.is_y_up)
                        && specimens[0].columns.contains_key("image"),
                    "y still runs up, so the points are a mirror image of those that are laid on the images",
                );
                specimens[0].warnings.iter().for_each(|warning| self.note(warning));
                specimens
                    .iter_mut()
                    .try_for_each(|specimen| lay_on_picture(self.entry, specimen, None).map(drop))?;
                Ok(specimens)
            }
            _ if content.dimension() == 2 => Ok(vec![Specimen::of_outlines(&self.boundary::<2>(content)?)]),
            _ if self.options.read.points_as == Some(PointsAs::Landmarks) => {
                Ok(vec![Specimen::of_points(&self.mesh(content)?.points)])
            }
            _ => Err(Error::Invalid(message!(
                "it has a surface, which a file of points would lose; for its vertices, use ",
                Setting::PointsAs.to("landmarks")
            ))),
        }
    }
}

/// The labels of an image that is a mask as it stands. A scan has none.
fn labels_in<const D: usize>(raster: &Raster) -> Result<Vec<i64>> {
    let mask = memory::unless_exhausted(mask_of::<D>(raster, &[], None))?;
    let is_plain = |mask: &Mask<D>| !raster.is_lossy && !mask.findings.contains(&Finding::GreyEdges);
    Ok(mask.filter(is_plain).map(|mask| mask.labels).unwrap_or_default())
}

/// Refuses a grid so coarse that a label falls between its voxels. What lies beyond a grid is told of elsewhere.
fn refuse_loss<const D: usize>(before: &[i64], result: &Raster, is_cut: bool) -> Result<()> {
    if before.is_empty() || is_cut {
        return Ok(());
    }
    let after = mask_of::<D>(result, before, None)?.labels;
    let lost = Vec::from_iter(before.iter().filter(|label| !after.contains(label)));
    if lost.is_empty() {
        return Ok(());
    }
    let what = if after.is_empty() { "the mask".to_owned() } else { format!("label {}", some_of(lost)) };
    Err(Error::Invalid(message!(
        "{what} would be empty, as it is so thin that it lies between the voxels of ",
        Setting::Like,
        "; use a finer grid, or write a mesh"
    )))
}
