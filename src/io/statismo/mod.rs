//! The models of Statismo and Scalismo: a tree of arrays, stored as HDF5 or as its JSON form.
//!
//! A shape is `mean + pcaBasis · (√pcaVariance ∘ weights)`. The modes are kept as they are both ways, so the same
//! weights give the same shape here and there.

mod hdf5;
mod json;

use std::path::Path;

use ndarray::Array3;

use super::AnyModel;
use super::formats::{Content, read_bytes};
use super::paths::has_extension;
use crate::geometry::{Alignment, Boundary, Vector};
use crate::model::ShapeModel;
use crate::training::{Model, PoseStatistics};
use crate::{Error, Result, memory};

/// Where a file may hold its model of shape. The Basel face models have those of colour and expression beside it.
const ROOTS: [&str; 2] = ["", "/shape"];
/// The representers of version 0.8, whose reference is a VTK file and whose basis includes the deviations.
const OLD_REPRESENTERS: [&str; 2] = ["vtkPolyDataRepresenter", "itkMeshRepresenter"];

/// The two ways in which the tree is stored.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Container {
    Hdf5,
    Json,
}

/// Numbers in row-major order.
struct Array {
    shape: Vec<usize>,
    values: Vec<f64>,
}

/// A tree that is being read.
trait Tree {
    fn array(&self, path: &str) -> Result<Option<Array>>;

    /// The text of a group's attribute.
    fn attribute(&self, group: &str, name: &str) -> Option<String>;
}

/// A member of a tree that is being written.
enum Node {
    Group {
        attributes: Vec<(&'static str, &'static str)>,
        members: Vec<(&'static str, Node)>,
    },
    Floats(Vec<usize>, Vec<f32>),
    /// With no lengths, it is a scalar.
    Integers(Vec<usize>, Vec<i32>),
    Text(String),
}

impl Container {
    pub fn of_name(path: &Path) -> Option<Self> {
        let known = [(".h5", Self::Hdf5), (".hdf5", Self::Hdf5), (".h5.json", Self::Json)];
        known
            .into_iter()
            .find(|(extension, _)| has_extension(path, extension))
            .map(|(_, container)| container)
    }

    /// That of a file which begins with `start`.
    pub fn of_start(start: &[u8]) -> Option<Self> {
        let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
        match start.starts_with(b"\x89HDF") {
            true => Some(Self::Hdf5),
            false => text.starts_with(b"{").then_some(Self::Json),
        }
    }

    pub fn read(self, file: Vec<u8>) -> Result<AnyModel> {
        match self {
            Self::Hdf5 => read(&hdf5::File::open(file)?),
            Self::Json => read(&json::File::open(&file)?),
        }
    }

    pub fn write(self, model: &AnyModel) -> Result<Vec<u8>> {
        let tree = match model {
            AnyModel::Plane(model, _) => tree(&model.shape),
            AnyModel::Space(model, _) => tree(&model.shape),
        }?;
        if self == Self::Hdf5 { hdf5::write(&tree) } else { json::write(&tree) }
    }
}

fn misfit() -> Error {
    Error::invalid("the model is damaged: its arrays do not fit together")
}

fn read(tree: &dyn Tree) -> Result<AnyModel> {
    let mut roots = ROOTS.into_iter().map(|root| Ok((root, tree.array(&format!("{root}/model/mean"))?)));
    let Some((root, Some(mean))) =
        roots.find(|found: &Result<_>| !matches!(found, Ok((_, None)))).transpose()?
    else {
        return Err(Error::invalid("it is not a model of Scalismo or Statismo: it has no /model/mean"));
    };
    let optional = |path: &str| tree.array(&format!("{root}/{path}"));
    let required =
        |path: &str| optional(path)?.ok_or_else(|| Error::invalid(format!("it has no {root}/{path}")));
    let attribute = |name| tree.attribute(&format!("{root}/representer"), name).unwrap_or_default();

    let is_old = OLD_REPRESENTERS.contains(&attribute("name").as_str());
    let (dimension, corners) = match attribute("datasetType").as_str() {
        _ if is_old => (3, corners_in_vtk(&required("representer/reference")?)?),
        "POINT_SET" | "POLYGON_MESH" | "LINE_MESH" => {
            let [dimension, _] = required("representer/points")?.shape[..] else { return Err(misfit()) };
            (
                dimension,
                optional("representer/cells")?.map_or(Ok(Vec::new()), |cells| corners(&cells, dimension))?,
            )
        }
        other => {
            return Err(Error::invalid(format!(
                "it is a model of the type \"{other:.40}\"; only those of surfaces, outlines and points can be read"
            )));
        }
    };
    let version =
        |name| Ok::<_, Error>(tree.array(name)?.and_then(|version| version.values.first().copied()));
    let is_scaled = match [version("/version/majorVersion")?, version("/version/minorVersion")?] {
        [Some(major), Some(minor)] => major == 0.0 && minor < 9.0,
        _ => is_old,
    };
    let stored = Stored {
        mean,
        corners,
        basis: required("model/pcaBasis")?,
        variances: required("model/pcaVariance")?.values,
        is_scaled,
    };
    match dimension {
        2 => Ok(AnyModel::Plane(stored.model()?, None)),
        3 => Ok(AnyModel::Space(stored.model()?, None)),
        other => Err(Error::invalid(format!("a model is 2D or 3D, and not {other}D"))),
    }
}

/// The corners of `cells`, which are stored a column each, cell by cell.
fn corners(cells: &Array, dimension: usize) -> Result<Vec<u32>> {
    match cells.shape[..] {
        _ if cells.values.is_empty() => Ok(Vec::new()),
        [rows, count] if rows == dimension => {
            let corner = |at: usize| {
                u32::try_from(cells.values[at % rows * count + at / rows] as i64).map_err(|_| misfit())
            };
            memory::try_collect((0..cells.values.len()).map(corner))
        }
        _ => Err(Error::invalid("its cells are not triangles in 3D or segments in 2D")),
    }
}

fn corners_in_vtk(reference: &Array) -> Result<Vec<u32>> {
    let file = memory::collect(reference.values.iter().map(|&byte| byte as i64 as u8))?;
    match read_bytes("its reference.vtk", &file)? {
        Content::Mesh(mesh) => Ok(mesh.cells.into_flattened()),
        _ => Ok(Vec::new()),
    }
}

struct Stored {
    mean: Array,
    corners: Vec<u32>,
    basis: Array,
    variances: Vec<f64>,
    /// Whether the basis is already multiplied by the standard deviations.
    is_scaled: bool,
}

impl Stored {
    fn model<const D: usize>(&self) -> Result<Model<D>> {
        let Self { mean: Array { values: mean, .. }, corners, basis, variances, is_scaled } = self;
        let (points, stored_modes) = (mean.len() / D, variances.len());
        if basis.shape != [points * D, stored_modes]
            || mean.len() != points * D
            || points < 2
            || corners.iter().any(|&corner| corner as usize >= points)
        {
            return Err(misfit());
        }
        if mean.iter().chain(&basis.values).chain(variances).any(|value| !(*value as f32).is_finite()) {
            return Err(Error::invalid("the model is damaged: a number is not finite"));
        }
        // The basis, the model's and its encoder's copies of that, and their modes in terms of themselves.
        let _claim = memory::claim_for::<[f64; 4]>(
            basis.values.len().saturating_add(stored_modes.saturating_mul(stored_modes)),
        )?;
        let deviation = |mode: usize| if *is_scaled { 1.0 } else { variances[mode].sqrt() };
        let moved = |mode: usize| {
            basis.values[mode..]
                .iter()
                .step_by(stored_modes)
                .map(|step| (step * deviation(mode)).powi(2))
                .sum::<f64>()
        };
        let mut modes =
            Vec::from_iter((0..stored_modes).filter(|&mode| variances[mode] > 0.0 && moved(mode) > 0.0));
        modes.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
        // Scalismo's variances may be per point. Here they add up to that of all the coordinates.
        let total = |of: &dyn Fn(usize) -> f64| modes.iter().map(|&mode| of(mode)).sum::<f64>();
        let factor = total(&moved) / total(&|mode| variances[mode]);
        let shares = Vec::from_iter(modes.iter().map(|&mode| factor * variances[mode]));
        let steps = Array3::from_shape_fn((modes.len(), points, D), |(mode, point, axis)| {
            basis.values[(point * D + axis) * stored_modes + modes[mode]] * deviation(modes[mode])
        });

        let places = mean.as_chunks::<D>().0.iter().map(|&point| Vector::from(point)).collect();
        let mut mean = Boundary::new(places, corners.as_chunks().0.to_vec());
        if mean.is_closed_manifold() && mean.enclosed() < 0.0 {
            mean.flip();
        }
        let shape = ShapeModel::from_basis(mean, steps.view(), &shares)?;
        // Such a model holds size as shape.
        Ok(Model {
            pose_statistics: Some(PoseStatistics::unknown(&shape)),
            ..Model::linear(&shape, Alignment::Rigid)
        })
    }
}

/// What Scalismo writes, with the mean as the reference.
fn tree<const D: usize>(model: &ShapeModel<D>) -> Result<Node> {
    let (mean, basis, variances) = (model.mean(), model.basis(), model.variances());
    let (points, cells, modes) = (mean.points.len(), mean.cells.len(), model.modes());
    let floats = |shape: &[usize], value: &dyn Fn(usize) -> f64| {
        let values = memory::collect((0..shape.iter().product()).map(|at| value(at) as f32))?;
        Ok::<_, Error>(Node::Floats(shape.to_vec(), values))
    };
    let group = |members| Node::Group { attributes: Vec::new(), members };
    let step = |at: usize| basis[[at % modes, at / modes / D, at / modes % D]] / variances[at % modes].sqrt();
    let arrays = vec![
        ("mean", floats(&[points * D], &|at| mean.points[at / D][at % D])?),
        ("noiseVariance", floats(&[1], &|_| 0.0)?),
        ("pcaBasis", floats(&[points * D, modes], &step)?),
        ("pcaVariance", floats(&[modes], &|mode| variances[mode])?),
    ];
    let mut reference = vec![("points", floats(&[D, points], &|at| mean.points[at % points][at / points])?)];
    let corners = memory::collect((0..D * cells).map(|at| mean.cells[at % cells][at / cells] as i32))?;
    reference.extend((cells > 0).then(|| ("cells", Node::Integers(vec![D, cells], corners))));
    let kind = match (cells, D) {
        (0, _) => "POINT_SET",
        (_, 2) => "LINE_MESH",
        _ => "POLYGON_MESH",
    };
    let attributes = vec![
        ("datasetType", kind),
        ("name", "itkStandardMeshRepresenter"),
        ("version/majorVersion", "0"),
        ("version/minorVersion", "9"),
    ];
    // With no time in it, the same model gives the same file.
    let time = || Node::Text("unknown".to_owned());
    let builder = vec![
        ("buildTime", time()),
        ("builderName", Node::Text(format!("shapefit {}", env!("CARGO_PKG_VERSION")))),
        ("dataInfo", group(Vec::new())),
        ("parameters", group(Vec::new())),
    ];
    let version = [("majorVersion", 0), ("minorVersion", 9)]
        .map(|(name, part)| (name, Node::Integers(Vec::new(), vec![part])));
    Ok(group(vec![
        ("model", group(arrays)),
        ("modelinfo", group(vec![("build-time", time()), ("modelBuilder-0", group(builder))])),
        ("representer", Node::Group { attributes, members: reference }),
        ("version", group(version.into())),
    ]))
}
