//! From one case's files to a clean shape.

use std::path::Path;

use super::formats::in_file;
use super::words::some_of;
use super::{Content, Entry, Findings, PointsAs, Raster, Specimen, read_file};
use crate::geometry::{
    Boundary, Layout, Pieces, Pose, Vector, clean, ends_at_start, repair_mesh, resize, traces_outline,
};
use crate::image::{Image, contour_mask};
use crate::{Error, Result};

/// A landmark is named if it is further than this share of its shape's extent from every vertex.
const STRAY_LANDMARK: f64 = 0.25;

/// One case, read and cleaned. If its [`Entry`] says `mirror`, all of it is reflected.
#[derive(Clone, Debug, Default)]
pub struct Shape<const D: usize> {
    /// The shape.
    pub boundary: Boundary<D>,
    /// The object's voxels before cleaning, cropped to the box around them, if it is from a mask.
    pub mask: Option<Image<u8, D>>,
    /// The points of its `landmarks` file.
    pub landmarks: Option<Vec<Vector<D>>>,
    /// What reading it found.
    pub findings: Findings,
    /// The names of its points, and of its landmarks, where the files give any.
    pub(super) names: [Vec<String>; 2],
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
        expected: Option<Layout>,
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
        expected: Option<Layout>,
    ) -> Result<Shape<D>> {
        let mut shape = self.convert(content, expected).map_err(|error| self.blame(error))?;
        if let Some(path) = &self.landmarks {
            let (points, names) = read_landmarks(path)?;
            shape.findings.warnings.extend(stray_landmarks(&shape.boundary, &points));
            shape.landmarks = Some(self.reflect(Boundary::landmarks(points)).points);
            shape.names[1] = names;
        }
        shape.boundary = self.reflect(shape.boundary);
        if let Some(mask) = shape.mask.as_mut().filter(|_| self.mirror) {
            mask.grid.to_world = mask.grid.to_world.then(&Pose::mirror());
        }
        Ok(shape)
    }

    fn convert<const D: usize>(&self, content: Content, expected: Option<Layout>) -> Result<Shape<D>> {
        if content.dimension() != D {
            return Err(Error::invalid(format!(
                "it is {}D, where a {D}D shape is needed",
                content.dimension()
            )));
        }
        let mut shape = Shape::default();
        if self.spacing.is_some() && !matches!(&content, Content::Image(raster) if !raster.has_spacing) {
            shape.findings.warnings.push("`spacing` is for pictures only, and was ignored".to_owned());
        }
        if !self.labels.is_empty() && !matches!(content, Content::Image(_)) {
            shape.findings.warnings.push("labels are for masks only, and were ignored".to_owned());
        }
        let closed = match content {
            Content::Image(raster) => self.contour(raster, &mut shape)?,
            Content::Mesh(mut mesh) => {
                shape.findings.repairs = repair_mesh(&mut mesh)?;
                mesh.resized()
            }
            Content::Points(specimens) if matches!(&specimens[..], [only] if only.pieces.len() > 1) => {
                let mut points = specimens[0].points.iter().map(resize);
                let outlines = specimens[0]
                    .pieces
                    .iter()
                    .map(|&count| Boundary::outline(points.by_ref().take(count).collect()));
                // The order of a piece's points says nothing about which side is inside.
                let (closed, pieces) = clean(Boundary::join(outlines).resized(), self.component, expected)?;
                (shape.boundary, shape.findings.pieces) = (closed, Pieces { turned: false, ..pieces });
                return Ok(shape);
            }
            Content::Points(specimens) => {
                (shape.boundary.points, shape.names[0]) = only_specimen(specimens)?;
                let points = &shape.boundary.points;
                if points.len() < 3 || points.iter().all(|point| *point == points[0]) {
                    return Err(Error::invalid("a shape needs at least 3 points, not all in one place"));
                }
                return Ok(shape);
            }
        };
        (shape.boundary, shape.findings.pieces) = clean(closed, self.component, expected)?;
        Ok(shape)
    }

    fn contour<const D: usize>(&self, mut raster: Raster, shape: &mut Shape<D>) -> Result<Boundary<D>> {
        if let Some([x, y]) = self.spacing.filter(|_| !raster.has_spacing) {
            raster.grid.to_world.linear.set_diagonal(&[x, y, 1.0].into());
        }
        let in_pixels = !raster.has_spacing && self.spacing.is_none();
        shape.findings.unit = if in_pixels { Some("pixels") } else { raster.in_millimetres.then_some("mm") };
        let mask = raster.mask(&self.labels)?;
        shape.findings.warnings.append(&mut raster.warnings);
        if mask.looks_inverted {
            let warning = "the object fills every corner of the image; if it is the dark part, use --label 0";
            shape.findings.warnings.push(warning.to_owned());
        }
        shape.findings.labels = mask.labels;
        Ok(contour_mask(shape.mask.insert(mask.image)))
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
        self.boundary = outline.resized();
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
