//! From one case's files to a clean shape.

use super::anchors::{SurfaceGaps, USUAL_GAP, stray_landmarks};
use super::codes::{List, missing_in_set, refuse_missing};
use super::contour::contour;
use super::cuts::{End, ends};
use super::names::Tags;
use super::parts::{assemble, outlines, pick, surfaces};
use super::scan::{lay_on_picture, picture, place_mask};
use super::{ByPart, Entry, Findings, PointsAs};
use crate::geometry::{Boundary, Layout, Vector, ends_at_start, resize, traces_outline};
use crate::image::{Grid, Image, filled_boundary};
use crate::io::canvas::{Canvas, Known};
use crate::io::{Content, Input, Specimen};
use crate::stats::Resolution;
use crate::{Error, Finding, Result, memory};

/// The bytes for each cell that repairing and cleaning a boundary take. A mesh of a million triangles took 140.
const CLEANING_BYTES: usize = 160;
/// The same for its spatial index and the distances to it, which every job needs. That mesh took 420.
const WORKING_BYTES: usize = 450;

/// One case, read and cleaned. If its [`Entry`] says `mirror`, all of it is reflected.
#[derive(Clone, Debug, Default)]
pub struct Shape<const D: usize> {
    /// The shape. Its anchors are the points of its `landmarks` file.
    pub boundary: Boundary<D>,
    /// If it is from a mask, the voxels of the whole and of each part before cleaning, cropped to the
    /// box around them.
    pub masks: ByPart<Image<u8, D>>,
    /// What reading it found.
    pub findings: Findings,
    /// What its file says about each point, if it is a list of points.
    pub(crate) point_tags: Tags,
    /// The same for its `landmarks` file.
    pub(crate) anchor_tags: Tags,
    /// How far those landmarks lie from it, where that may show them to be in another frame.
    pub(crate) anchor_gaps: Option<SurfaceGaps>,
    /// The whole grid of its mask, or of the picture that its points were placed on. It is never reflected.
    pub(crate) canvas: Option<Canvas>,
    /// The part of its mask's grid that was labelled, if the edge of that may have cut it.
    pub(crate) field_of_view: Option<Grid<D>>,
    /// Where it meets that edge.
    pub(crate) ends_at_edge: Vec<End<D>>,
    /// Whether its image's labels meet that edge on every side, as after a crop to the box around them.
    pub(crate) is_cropped: bool,
    /// Whether its file calls its points landmarks.
    pub(crate) are_landmarks: bool,
}

/// Reads a case and cleans it, on its own rather than as one of a set. See [`shape_of`].
pub fn read_shape<const D: usize>(
    entry: &Entry,
    points_as: Option<PointsAs>,
    expected: &ByPart<Layout>,
) -> Result<Shape<D>> {
    shape_of(entry, entry.content()?, points_as, expected)
}

/// Makes a case's [`content`](Entry::content) a clean shape, by a model's labels if it was listed with any.
///
/// 2D points are taken as `points_as` says, or else as an outline if they trace one. Doubtful
/// pieces are settled by `expected`. Fails if the content's dimension is not `D`.
#[inline(never)]
pub fn shape_of<const D: usize>(
    entry: &Entry,
    content: Content,
    points_as: Option<PointsAs>,
    expected: &ByPart<Layout>,
) -> Result<Shape<D>> {
    let mut shape = prepare(entry, content, expected)?;
    if let (Some(gaps), Some(path)) = (shape.anchor_gaps, &entry.landmarks) {
        gaps.check(&entry.id, USUAL_GAP).map_err(|error| error.in_file(path))?;
    }
    if entry.reference.is_none() {
        let list = List { points: &shape.boundary.points, codes: &shape.point_tags.codes };
        refuse_missing(&shape.point_tags, &missing_in_set(&[list])[0])
            .and_then(|()| whole_points::<D>(&Specimen::of_points(&shape.boundary.points)))
            .map_err(|error| entry.context(error))?;
    }
    if let Some(taken) = points_as
        .or_else(|| (shape.boundary.is_bare() && shape.traces_outline()).then_some(PointsAs::Outline))
    {
        shape.join(taken).map_err(|error| entry.context(error))?;
    }
    Ok(shape)
}

/// Reads and cleans the case, leaving points bare.
pub(crate) fn prepare<const D: usize>(
    entry: &Entry,
    content: Content,
    expected: &ByPart<Layout>,
) -> Result<Shape<D>> {
    let mut shape = clean_shape(entry, content, expected).map_err(|error| entry.context(error))?;
    drop(shape.claim_memory().map_err(|error| entry.context(error))?);
    if let Some(path) = &entry.landmarks {
        let (specimen, tags) = placed::<D>(entry, path, path.read()?, shape.canvas)?;
        let points = whole_points(&specimen).map_err(|error| error.in_file(path))?;
        shape.anchor_gaps = SurfaceGaps::of(&shape.boundary, &points);
        shape.findings.warnings.extend(stray_landmarks(&shape.boundary, &points));
        shape.boundary.anchors = points;
        shape.anchor_tags = tags;
    }
    // The pairs change places once the landmarks are in their order.
    shape.boundary = entry.reflect_in_order(shape.boundary);
    shape.masks = shape.masks.into_iter().map(|(label, mask)| (label, entry.reflect_image(mask))).collect();
    entry.reference.iter().try_for_each(|model| model.conform(entry, &mut shape))?;
    shape.record_resolution();
    Ok(shape)
}

pub(crate) fn clean_shape<const D: usize>(
    entry: &Entry,
    content: Content,
    expected: &ByPart<Layout>,
) -> Result<Shape<D>> {
    let (mut shape, parts) = take_apart(entry, content)?;
    if !parts.is_empty() {
        let _claim = memory::claim(parts.values().map(|part| part.cells.len() * CLEANING_BYTES).sum())?;
        shape.boundary = assemble(entry, parts, expected, &mut shape.findings)?;
        if entry.outer && shape.masks.is_empty() {
            shape.fill_cavities()?;
        }
        // The order of an outline's points says nothing about which side is inside.
        shape.findings.pieces.turned &= D == 3;
    }
    if let Some(view) = &shape.field_of_view {
        shape.ends_at_edge = ends(&shape.boundary, view).into_iter().filter(|end| end.is_at_edge).collect();
        let is_cut = !shape.is_cropped && shape.ends_at_edge.iter().any(End::looks_cut);
        shape.findings.warnings.extend(is_cut.then_some(Finding::CutOff));
    }
    Ok(shape)
}

/// The closed parts that were asked for, with nothing removed. A list of points has none, and is
/// the shape's own boundary.
pub(crate) fn take_apart<const D: usize>(
    entry: &Entry,
    mut content: Content,
) -> Result<(Shape<D>, ByPart<Boundary<D>>)> {
    if content.dimension() != D {
        return Err(Error::invalid(format!("it is {}D, where a {D}D shape is needed", content.dimension())));
    }
    let mut shape = Shape::default();
    shape.findings.picked.clone_from(&entry.labels);
    let takes_spacing = match &mut content {
        Content::Image(mask) => {
            place_mask(entry, mask)?;
            mask.canvas.known < Known::Place
        }
        Content::Points(specimens) if specimens.len() == 1 => {
            shape.point_tags = Tags::of(&mut specimens[0]);
            shape.canvas = lay_on_picture(entry, &mut specimens[0], None)?;
            let stated = specimens[0].in_millimetres.then_some("mm");
            shape.findings.unit = shape.canvas.map_or(stated, |canvas| canvas.unit());
            shape.findings.warnings.extend(specimens[0].warnings.drain(..).map(Finding::OddFile));
            shape.are_landmarks = specimens[0].are_landmarks || !specimens[0].curves.is_empty();
            specimens[0].on_picture.is_some()
        }
        _ => false,
    };
    if entry.spacing.is_some() && !takes_spacing {
        let warning = match (&content, &entry.image) {
            (Content::Points(_), Some(_)) => Finding::SpacingOfPictureOnly,
            _ => Finding::SpacingIgnored,
        };
        shape.findings.warnings.push(warning);
    }
    let is_mask = matches!(content, Content::Image(_));
    let _claim = memory::claim(match &content {
        // Its boundary is claimed once its size is known.
        Content::Image(_) => 0,
        Content::Mesh(mesh) => CLEANING_BYTES * mesh.cells.len().max(mesh.points.len()),
        Content::Points(specimens) => specimens.iter().map(|one| 4 * size_of_val(&one.points[..])).sum(),
    })?;
    let parts = match content {
        Content::Image(raster) => contour(entry, raster, &mut shape)?,
        Content::Mesh(mesh) => surfaces(entry, mesh, &mut shape.findings)?,
        Content::Points(specimens) => match &specimens[..] {
            [only]
                if only.pieces.first() != only.pieces.last() || (entry.parts && !only.labels.is_empty()) =>
            {
                shape.point_tags = Tags::default();
                outlines(only)
            }
            _ => {
                let only = single(specimens)?;
                shape.boundary.points = match entry.missing {
                    Some(_) => only.points.iter().map(resize).collect(),
                    None => whole_points(&only)?,
                };
                let points = &shape.boundary.points;
                if points.len() < 3 || points.iter().all(|point| *point == points[0]) {
                    return Err(Error::invalid("a shape needs at least 3 points, not all in one place"));
                }
                ByPart::new()
            }
        },
    };
    if !is_mask && parts.keys().all(Option::is_none) {
        if entry.parts {
            return Err(Error::invalid(
                "it has no labels to tell its parts by: a mesh or an outline needs a `label`, \
                 a whole number, for every point",
            ));
        }
        if !entry.labels.is_empty() {
            shape.findings.warnings.push(Finding::NoLabels);
        }
    }
    let parts = if is_mask { parts } else { pick(entry, parts, &mut shape.findings)? };
    Ok((shape, parts))
}

/// The one specimen in the `content` of a file of landmarks, in the case's world, and its tags.
pub(crate) fn placed<const D: usize>(
    entry: &Entry,
    path: &Input,
    content: Content,
    canvas: Option<Canvas>,
) -> Result<(Specimen, Tags)> {
    let Content::Points(specimens) = content else {
        return Err(Error::file(path, "it holds an image or a mesh, where landmarks are needed"));
    };
    let mut first = single(specimens).map_err(|error| error.in_file(path))?;
    let tags = Tags::of(&mut first);
    // Some formats have no 2D points, and give them a z of zero.
    if first.dimension < D || (first.dimension > D && first.points.iter().any(|point| point.z.abs() > 0.0)) {
        return Err(Error::file(
            path,
            format!("the landmarks are {}D, but their shape is {D}D", first.dimension),
        ));
    }
    if first.on_picture.is_some() {
        lay_on_picture(
            entry,
            &mut first,
            canvas.map_or_else(|| picture(entry, None), |canvas| Ok(Some(canvas)))?,
        )?;
    }
    Ok((first, tags))
}

impl<const D: usize> Shape<D> {
    /// Claims the memory for working on it.
    pub(crate) fn claim_memory(&self) -> Result<memory::Claim> {
        memory::claim(WORKING_BYTES * self.boundary.cells.len().max(self.boundary.points.len()))
    }

    /// Whether it is a mask that its image's edge cuts off.
    pub(crate) fn is_cut_off(&self) -> bool {
        self.findings.warnings.contains(&Finding::CutOff)
    }

    fn flat_points(&self) -> Vec<Vector<2>> {
        self.boundary.points.iter().map(resize).collect()
    }

    pub(crate) fn traces_outline(&self) -> bool {
        D == 2 && traces_outline(&self.flat_points())
    }

    /// Leaves only the outer surface of each part of a mesh or an outline.
    fn fill_cavities(&mut self) -> Result<()> {
        let mut parts = self.boundary.parts();
        for part in &mut parts {
            if let Some(filled) = filled_boundary(part)? {
                (*part, self.findings.is_filled) = (filled.labelled(part.label(0)), true);
            }
        }
        if self.findings.is_filled {
            self.boundary = Boundary::join(parts);
            // Its holes are gone, which the other cases' layouts must agree with.
            self.findings
                .parts
                .values_mut()
                .chain([&mut self.findings.pieces])
                .for_each(|part| part.holes.clear());
        }
        Ok(())
    }

    /// Joins bare points into an outline or, in space, a cloud of them into a surface.
    pub(crate) fn close_outline(&mut self) -> Result<()> {
        if self.curve_or_cloud() == Some(PointsAs::Cloud) {
            return self.join(PointsAs::Cloud);
        }
        if D != 2 {
            return Err(Error::invalid("it has 3D points and no triangles, so it can only be landmarks"));
        }
        if ends_at_start(&self.boundary.points) {
            self.boundary.points.pop();
        }
        let outline = Boundary::outline(self.flat_points());
        if outline.size() <= 1e-12 * outline.area().powi(2) {
            return Err(Error::invalid("the outline encloses nothing"));
        }
        self.boundary = Boundary { anchors: std::mem::take(&mut self.boundary.anchors), ..outline.resized() };
        self.record_resolution();
        Ok(())
    }

    pub(super) fn record_resolution(&mut self) {
        let of_cells = (!self.boundary.is_bare()).then_some(Resolution::Cells(self.boundary.cells.len()));
        self.findings.resolution =
            self.masks.get(&None).map(|mask| Resolution::of_grid(&mask.grid)).or(of_cells);
    }
}

fn single(specimens: Vec<Specimen>) -> Result<Specimen> {
    let [specimen] = <[Specimen; 1]>::try_from(specimens).map_err(|all| {
        Error::invalid(format!(
            "it holds {} specimens, where one is needed; give it as the data set",
            all.len()
        ))
    })?;
    Ok(specimen)
}

/// A specimen's points, all of which it must have.
fn whole_points<const D: usize>(specimen: &Specimen) -> Result<Vec<Vector<D>>> {
    match specimen.points.iter().position(|point| !point.sum().is_finite()) {
        Some(at) => Err(Error::invalid(format!("point {} is NaN or infinite", at + 1))),
        None => Ok(specimen.points.iter().map(resize).collect()),
    }
}
