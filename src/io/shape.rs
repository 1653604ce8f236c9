//! From one case's files to a clean shape.

use std::collections::BTreeSet;
use std::path::Path;

use super::canvas::{Canvas, Known};
use super::formats::in_file;
use super::parts::outlines;
use super::{ByPart, Content, Entry, Findings, PointsAs, Raster, Specimen};
use crate::geometry::{Boundary, Layout, Pose, Vector, ends_at_start, resize, traces_outline};
use crate::image::{Image, contour_mask};
use crate::words::some_of;
use crate::{Error, Result};

/// A landmark is named if it is further than this share of its shape's extent from every vertex.
const STRAY_LANDMARK: f64 = 0.25;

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
    /// The names of its points, and of its landmarks, where the files give any.
    pub(super) names: [Vec<String>; 2],
    /// The whole grid of its mask, or of the picture that its points were placed on. It is never reflected.
    pub(super) canvas: Option<Canvas>,
    /// Whether its points are from a file in which y runs up.
    pub(super) is_y_up: bool,
    /// Whether its file calls its points landmarks.
    pub(super) are_landmarks: bool,
}

impl Entry {
    /// What the case's shape file holds.
    pub fn content(&self) -> Result<Content> {
        match &self.specimen {
            Some(specimen) => Ok(Content::Points(vec![specimen.clone()])),
            None => self.read(&self.shape),
        }
    }

    /// Makes the case's [`content`](Self::content) a clean shape, on its own rather than as one of a set.
    ///
    /// 2D points are taken as `points_as` says, or else as an outline if they trace one. Doubtful
    /// pieces are settled by `expected`. Fails if the content's dimension is not `D`.
    #[inline(never)]
    pub fn shape<const D: usize>(
        &self,
        content: Content,
        points_as: Option<PointsAs>,
        expected: &ByPart<Layout>,
    ) -> Result<Shape<D>> {
        let mut shape = self.prepare(content, expected)?;
        if shape.boundary.is_bare() && points_as.map_or(shape.traces_outline(), |p| p == PointsAs::Outline) {
            shape.close_outline().map_err(|error| self.blame(error))?;
        }
        Ok(shape)
    }

    /// Takes a shape between the file's world and the one in which the case is modelled, either way.
    pub fn reflect<const D: usize>(&self, shape: Boundary<D>) -> Boundary<D> {
        if self.mirror { shape.transformed(&Pose::mirror()) } else { shape }
    }

    /// Names the case's file in `error`, and the case if the file has many.
    pub fn blame(&self, error: Error) -> Error {
        match (&self.specimen, error) {
            (Some(_), Error::Invalid(cause)) => {
                Error::file(&self.shape, format!("specimen {}: {cause}", self.id))
            }
            (_, error) => in_file(&self.shape, error),
        }
    }

    /// Reads and cleans the case, leaving points bare.
    pub(super) fn prepare<const D: usize>(
        &self,
        content: Content,
        expected: &ByPart<Layout>,
    ) -> Result<Shape<D>> {
        let mut shape = self.clean(content, expected).map_err(|error| self.blame(error))?;
        if let Some(path) = &self.landmarks {
            let (points, names) = self.read_landmarks(path, shape.canvas)?;
            shape.findings.warnings.extend(stray_landmarks(&shape.boundary, &points));
            shape.boundary.anchors = points;
            shape.names[1] = names;
        }
        shape.boundary = self.reflect(shape.boundary);
        shape.masks =
            shape.masks.into_iter().map(|(label, mask)| (label, self.reflect_image(mask))).collect();
        Ok(shape)
    }

    pub(super) fn clean<const D: usize>(
        &self,
        content: Content,
        expected: &ByPart<Layout>,
    ) -> Result<Shape<D>> {
        let (mut shape, parts) = self.take_apart(content)?;
        if !parts.is_empty() {
            shape.boundary = self.assemble(parts, expected, &mut shape.findings)?;
            // The order of an outline's points says nothing about which side is inside.
            shape.findings.pieces.turned &= D == 3;
        }
        Ok(shape)
    }

    /// The closed parts that were asked for, with nothing removed. A list of points has none, and is
    /// the shape's own boundary.
    pub(super) fn take_apart<const D: usize>(
        &self,
        mut content: Content,
    ) -> Result<(Shape<D>, ByPart<Boundary<D>>)> {
        if content.dimension() != D {
            return Err(Error::invalid(format!(
                "it is {}D, where a {D}D shape is needed",
                content.dimension()
            )));
        }
        let mut shape = Shape::default();
        let takes_spacing = match &mut content {
            Content::Image(mask) => {
                self.place_mask(mask)?;
                mask.canvas.known < Known::Place
            }
            Content::Points(specimens) if specimens.len() == 1 => {
                shape.canvas = self.lay_on_picture(&mut specimens[0], None)?;
                shape.findings.warnings.append(&mut specimens[0].warnings);
                shape.are_landmarks = specimens[0].are_landmarks;
                shape.is_y_up = specimens[0].on_picture.is_some_and(|picture| picture.is_y_up);
                specimens[0].on_picture.is_some()
            }
            _ => false,
        };
        if self.spacing.is_some() && !takes_spacing {
            let warning = match (&content, &self.image) {
                (Content::Points(_), Some(_)) => "`spacing` scales the picture only, and not the points",
                _ => "`spacing` is for pictures only, and was ignored",
            };
            shape.findings.warnings.push(warning.to_owned());
        }
        let is_mask = matches!(content, Content::Image(_));
        let parts = match content {
            Content::Image(raster) => self.contour(raster, &mut shape)?,
            Content::Mesh(mesh) => self.surfaces(mesh, &mut shape.findings)?,
            Content::Points(specimens) => match &specimens[..] {
                [only]
                    if only.pieces.first() != only.pieces.last()
                        || (self.parts && !only.labels.is_empty()) =>
                {
                    outlines(only)
                }
                _ => {
                    (shape.boundary.points, shape.names[0]) = only_specimen(specimens)?;
                    let points = &shape.boundary.points;
                    if points.len() < 3 || points.iter().all(|point| *point == points[0]) {
                        return Err(Error::invalid("a shape needs at least 3 points, not all in one place"));
                    }
                    ByPart::new()
                }
            },
        };
        if !is_mask && parts.keys().all(Option::is_none) {
            if self.parts {
                return Err(Error::invalid(
                    "it has no labels to tell its parts by: a mesh or an outline needs a `label`, \
                     a whole number, for every point",
                ));
            }
            if !self.labels.is_empty() {
                shape
                    .findings
                    .warnings
                    .push("there are no labels to pick from, so all of it is read".to_owned());
            }
        }
        Ok((shape, self.pick(parts)?))
    }

    fn contour<const D: usize>(
        &self,
        mut raster: Raster,
        shape: &mut Shape<D>,
    ) -> Result<ByPart<Boundary<D>>> {
        (shape.findings.unit, shape.canvas) = (raster.canvas.unit(), Some(raster.canvas));
        let mask = raster.mask(&self.labels)?;
        shape.findings.warnings.append(&mut raster.warnings);
        if mask.looks_inverted {
            let warning = "the object fills every corner of the image; if it is the dark part, use --label 0";
            shape.findings.warnings.push(warning.to_owned());
        }
        // White is how pictures say "inside", and no structure's number.
        if let ([only], [usual]) = (&mask.labels[..], &self.usual.labels[..])
            && *only != 255
            && only != usual
        {
            shape.findings.warnings.push(format!(
                "its only label, {only}, was taken for the object, though the model's cases had label {usual}"
            ));
        }
        let missing: Vec<i64> = self.labels.iter().copied().filter(|l| !mask.labels.contains(l)).collect();
        if self.parts && !missing.is_empty() {
            return Err(
                raster.lacks(&missing, BTreeSet::from_iter(mask.labels.into_iter().chain(mask.others)))
            );
        }
        let parts = if self.parts { mask.labels.iter().copied().map(Some).collect() } else { vec![None] };
        shape.masks = BTreeSet::from_iter(parts.iter().chain([&None]))
            .into_iter()
            .map(|&l| (l, mask.image(l)))
            .collect();
        (shape.findings.labels, shape.findings.segments) = (mask.labels, raster.segments);
        Ok(parts.into_iter().map(|label| (label, contour_mask(&shape.masks[&label]))).collect())
    }

    /// The points in a `landmarks` file and their names. `canvas` is the grid under their shape.
    fn read_landmarks<const D: usize>(
        &self,
        path: &Path,
        canvas: Option<Canvas>,
    ) -> Result<(Vec<Vector<D>>, Vec<String>)> {
        only_specimen(self.placed::<D>(path, self.read(path)?, canvas)?).map_err(|error| in_file(path, error))
    }

    /// The specimens in the `content` of a file of landmarks, the first of them in the case's world.
    pub(super) fn placed<const D: usize>(
        &self,
        path: &Path,
        content: Content,
        canvas: Option<Canvas>,
    ) -> Result<Vec<Specimen>> {
        let Content::Points(mut specimens) = content else {
            return Err(Error::file(path, "it holds an image or a mesh, where landmarks are needed"));
        };
        let first = &mut specimens[0];
        // Some formats have no 2D points, and give them a z of zero.
        if first.dimension < D
            || (first.dimension > D && first.points.iter().any(|point| point.z.abs() > 0.0))
        {
            return Err(Error::file(
                path,
                format!("the landmarks are {}D, but their shape is {D}D", first.dimension),
            ));
        }
        if first.on_picture.is_some() {
            self.lay_on_picture(
                first,
                canvas.map_or_else(|| self.picture(None), |canvas| Ok(Some(canvas)))?,
            )?;
        }
        Ok(specimens)
    }
}

impl<const D: usize> Shape<D> {
    fn flat_points(&self) -> Vec<Vector<2>> {
        self.boundary.points.iter().map(resize).collect()
    }

    pub(super) fn traces_outline(&self) -> bool {
        D == 2 && traces_outline(&self.flat_points())
    }

    /// Joins bare points into an outline.
    pub(super) fn close_outline(&mut self) -> Result<()> {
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
        Ok(())
    }
}

pub(super) fn single(specimens: Vec<Specimen>) -> Result<Specimen> {
    let [specimen] = <[Specimen; 1]>::try_from(specimens).map_err(|all| {
        Error::invalid(format!(
            "it holds {} specimens, where one is needed; give it as the data set",
            all.len()
        ))
    })?;
    Ok(specimen)
}

/// The points and their names in a file that must hold one specimen.
fn only_specimen<const D: usize>(specimens: Vec<Specimen>) -> Result<(Vec<Vector<D>>, Vec<String>)> {
    let specimen = single(specimens)?;
    match specimen.points.iter().position(|point| !point.sum().is_finite()) {
        Some(at) => Err(Error::invalid(format!("point {} is NaN or infinite", at + 1))),
        None => Ok((
            specimen.points.iter().map(resize).collect(),
            if specimen.is_counted { Vec::new() } else { specimen.names },
        )),
    }
}

fn stray_landmarks<const D: usize>(shape: &Boundary<D>, landmarks: &[Vector<D>]) -> Option<String> {
    let [low, high] = shape.bounds();
    let reach = (STRAY_LANDMARK * (high - low)).norm_squared();
    let is_stray = |landmark: &Vector<D>| shape.points.iter().all(|p| (p - landmark).norm_squared() > reach);
    let strays: Vec<usize> = (1..).zip(landmarks).filter(|(_, l)| is_stray(l)).map(|(n, _)| n).collect();
    (!strays.is_empty()).then(|| {
        format!(
            "landmarks lie far from the shape ({}); check their units, and RAS against LPS",
            some_of(strays)
        )
    })
}
