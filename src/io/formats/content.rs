//! What files hold.

use std::path::Path;

use crate::geometry::{Boundary, Vector, resize};
use crate::io::Raster;
use crate::io::table::Columns;
use crate::training::TracedCurve;
use crate::{Error, Result, memory};

/// What a file holds, in the LPS world frame, before any cleaning.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one for each file")]
pub enum Content {
    /// An image or a mask.
    Image(Raster),
    /// A triangle mesh, with the labels that the file gives its vertices.
    Mesh(Boundary<3>),
    /// The points of one specimen or more, all of one dimension.
    Points(Vec<Specimen>),
}

impl Content {
    /// 2 or 3.
    pub fn dimension(&self) -> usize {
        match self {
            Self::Image(raster) => raster.dimension(),
            Self::Mesh(_) => 3,
            Self::Points(specimens) => specimens.first().map_or(3, |first| first.dimension),
        }
    }

    /// A copy, if there is memory for one. Images share their voxels.
    pub(crate) fn copied(&self) -> Result<Self> {
        let bytes = match self {
            Self::Image(raster) => raster.greys.as_deref().map_or(0, size_of_val),
            Self::Mesh(mesh) => {
                size_of_val(&mesh.points[..]) + size_of_val(&mesh.cells[..]) + size_of_val(&mesh.labels[..])
            }
            Self::Points(specimens) => specimens
                .iter()
                .map(|one| 2 * (size_of_val(&one.points[..]) + size_of_val(&one.names[..])))
                .sum(),
        };
        memory::claim(bytes).map(|_claim| self.clone())
    }

    /// Refuses a 4D image, which the file at `path` was not meant to hold.
    pub(crate) fn of_one_volume(self, path: &Path) -> Result<Self> {
        if let Self::Image(raster) = &self {
            raster.require_one_volume().map_err(|error| error.in_file(path))?;
        }
        Ok(self)
    }

    /// The image that the file at `path` was meant to hold.
    pub(crate) fn into_image(self, path: &Path) -> Result<Raster> {
        match self {
            Self::Image(raster) => Ok(raster),
            _ => Err(Error::file(path, "it holds a mesh or points, where an image is needed")),
        }
    }
}

/// An outline's points, or a set of landmarks.
#[derive(Clone, Debug, Default)]
pub struct Specimen {
    /// 2 or 3.
    pub dimension: usize,
    /// The points. In 2D their z is zero.
    pub points: Vec<Vector<3>>,
    /// The points' names, if the file gives any.
    pub names: Vec<String>,
    /// Which outline each point is on, counting from 0, if the file says so.
    pub pieces: Vec<usize>,
    /// The label of each point's part, if the file gives any.
    pub labels: Vec<i64>,
    /// What a file of many specimens says about this one, its `id` included.
    pub(crate) columns: Columns,
    /// What was decided in reading it.
    pub warnings: Vec<String>,
    /// Whether its names were given by counting, so that only the points' order tells them apart.
    pub(crate) is_counted: bool,
    /// Whether the file calls its points landmarks, so that every case must have as many.
    pub(crate) are_landmarks: bool,
    /// The curves of semilandmarks that its last points trace.
    pub(crate) curves: Vec<TracedCurve>,
    /// Whether the file states a unit of length, from which the points were converted.
    pub(crate) in_millimetres: bool,
    /// If its points were placed on a picture, how they relate to its pixels.
    pub(crate) on_picture: Option<OnPicture>,
}

impl Specimen {
    /// Points with nothing else known about them.
    pub fn of_points<const D: usize>(points: &[Vector<D>]) -> Self {
        Self { dimension: D, points: points.iter().map(resize).collect(), ..Self::default() }
    }

    /// Whether its points are the pixels of a picture, and not lengths in the world.
    pub fn is_on_picture(&self) -> bool {
        self.on_picture.is_some()
    }

    /// A 2D shape, with each outline's points in their order along it.
    pub(crate) fn of_outlines<const D: usize>(shape: &Boundary<D>) -> Self {
        let (mut specimen, outlines) = (Self { dimension: 2, ..Self::default() }, outline_vertices(shape));
        for (piece, vertices) in outlines.iter().enumerate() {
            for &vertex in vertices {
                specimen.points.push(resize(&shape.points[vertex]));
                specimen.pieces.extend((outlines.len() > 1).then_some(piece));
                specimen.labels.extend(shape.label(vertex));
            }
        }
        specimen
    }

    /// The label and the points of each stretch that lies on one outline of one part.
    pub(crate) fn stretches<const D: usize>(&self) -> Vec<(Option<i64>, Vec<Vector<D>>)> {
        let mark = |at: usize| (self.pieces.get(at), self.labels.get(at));
        let stretch = |run: &[usize]| {
            (self.labels.get(run[0]).copied(), run.iter().map(|&at| resize(&self.points[at])).collect())
        };
        Vec::from_iter(0..self.points.len()).chunk_by(|&a, &b| mark(a) == mark(b)).map(stretch).collect()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OnPicture {
    /// Whether y counts from the bottom row.
    pub is_y_up: bool,
    /// The pixel size by which the points were multiplied.
    pub scale: Option<f64>,
}

impl From<Specimen> for Content {
    fn from(specimen: Specimen) -> Self {
        Self::Points(vec![specimen])
    }
}

/// The vertices of each outline of a 2D shape, in their order along it. Bare points are one list.
pub(super) fn outline_vertices<const D: usize>(shape: &Boundary<D>) -> Vec<Vec<usize>> {
    if shape.is_bare() {
        return vec![(0..shape.points.len()).collect()];
    }
    // Labelled with its own index, each vertex can be traced back from its piece.
    let indexed = Boundary { labels: (0..shape.points.len() as i64).collect(), ..shape.clone() };
    let trace = |piece: Boundary<D>| {
        let mut order: Vec<usize> = (0..piece.points.len()).collect();
        let mut next = order.clone();
        piece.cells.iter().for_each(|cell| next[cell[0] as usize] = cell[1] as usize);
        // Points that are in order already stay so, whichever way they run: they may be landmarks.
        if !(1..next.len()).all(|at| next[at] == at - 1) {
            (1..order.len()).for_each(|at| order[at] = next[order[at - 1]]);
        }
        order.into_iter().map(|at| piece.labels[at] as usize).collect()
    };
    indexed.pieces().into_iter().map(trace).collect()
}
