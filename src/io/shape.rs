//! From one case's files to a clean shape.

use std::collections::BTreeSet;
use std::path::Path;

use super::formats::in_file;
use super::parts::{lacks, outlines};
use super::scan::Canvas;
use super::{ByPart, Content, Entry, Findings, PointsAs, Raster, Specimen, read_file};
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
    /// If it is from a mask, that mask's whole grid. It is never reflected.
    pub(super) canvas: Option<Canvas>,
}

impl Entry {
    /// What the case's shape file holds.
    pub fn content(&self) -> Result<Content> {
        match &self.specimen {
            Some(specimen) => Ok(Content::Points(vec![specimen.clone()])),
            None => read_file(&self.shape),
        }
    }

    /// Makes the case's [`content`](Self::content) a clean shape, on its own rather than as one of a set.
    ///
    /// 2D points are taken as `points_as` says, or else as an outline if they trace one. Doubtful
    /// pieces are settled by `expected`. Fails if the content's dimension is not `D`.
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
        let mut shape = self.convert(content, expected).map_err(|error| self.blame(error))?;
        if let Some(path) = &self.landmarks {
            let (points, names) = read_landmarks(path)?;
            shape.findings.warnings.extend(stray_landmarks(&shape.boundary, &points));
            shape.boundary.anchors = points;
            shape.names[1] = names;
        }
        shape.boundary = self.reflect(shape.boundary);
        shape.masks =
            shape.masks.into_iter().map(|(label, mask)| (label, self.reflect_image(mask))).collect();
        Ok(shape)
    }

    fn convert<const D: usize>(&self, mut content: Content, expected: &ByPart<Layout>) -> Result<Shape<D>> {
        if content.dimension() != D {
            return Err(Error::invalid(format!(
                "it is {}D, where a {D}D shape is needed",
                content.dimension()
            )));
        }
        let mut shape = Shape::default();
        if let Content::Image(mask) = &mut content {
            self.place_on_image(mask);
        }
        if self.spacing.is_some() && !matches!(&content, Content::Image(raster) if !raster.has_spacing) {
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
        if !parts.is_empty() {
            shape.boundary = self.assemble(parts, expected, &mut shape.findings)?;
            // The order of an outline's points says nothing about which side is inside.
            shape.findings.pieces.turned &= D == 3;
        }
        Ok(shape)
    }

    fn contour<const D: usize>(
        &self,
        mut raster: Raster,
        shape: &mut Shape<D>,
    ) -> Result<ByPart<Boundary<D>>> {
        shape.findings.unit = self.place(&mut raster);
        shape.canvas = Some(Canvas { grid: raster.grid, is_placed: raster.has_spacing });
        let mask = raster.mask(&self.labels)?;
        shape.findings.warnings.append(&mut raster.warnings);
        if mask.looks_inverted {
            let warning = "the object fills every corner of the image; if it is the dark part, use --label 0";
            shape.findings.warnings.push(warning.to_owned());
        }
        let missing: Vec<i64> = self.labels.iter().copied().filter(|l| !mask.labels.contains(l)).collect();
        if self.parts && !missing.is_empty() {
            return Err(lacks(&missing, BTreeSet::from_iter(mask.labels.into_iter().chain(mask.others))));
        }
        let parts = if self.parts { mask.labels.iter().copied().map(Some).collect() } else { vec![None] };
        shape.masks = BTreeSet::from_iter(parts.iter().chain([&None]))
            .into_iter()
            .map(|&l| (l, mask.image(l)))
            .collect();
        shape.findings.labels = mask.labels;
        Ok(parts.into_iter().map(|label| (label, contour_mask(&shape.masks[&label]))).collect())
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

/// The points and their names in a file that must hold one specimen.
fn only_specimen<const D: usize>(specimens: Vec<Specimen>) -> Result<(Vec<Vector<D>>, Vec<String>)> {
    let [specimen] = <[Specimen; 1]>::try_from(specimens).map_err(|all| {
        Error::invalid(format!(
            "it holds {} specimens, where one is needed; give it as the data set",
            all.len()
        ))
    })?;
    match specimen.points.iter().position(|point| !point.sum().is_finite()) {
        Some(at) => Err(Error::invalid(format!("point {} is NaN or infinite", at + 1))),
        None => Ok((specimen.points.iter().map(resize).collect(), specimen.names)),
    }
}

fn read_landmarks<const D: usize>(path: &Path) -> Result<(Vec<Vector<D>>, Vec<String>)> {
    let content = read_file(path)?;
    let landmarks = match (content.dimension(), content) {
        (found, Content::Points(specimens)) if found == D => only_specimen(specimens),
        (found, Content::Points(_)) => {
            Err(Error::invalid(format!("the landmarks are {found}D, but their shape is {D}D")))
        }
        _ => Err(Error::invalid("it holds an image or a mesh, where landmarks are needed")),
    };
    landmarks.map_err(|error| in_file(path, error))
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
