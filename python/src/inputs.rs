//! Files and arrays as the library's inputs. `shapefit._inputs` has put each array in order.

use std::collections::BTreeMap;
use std::path::PathBuf;

use numpy::{Element, PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use shapefit::dataset::Given;
use shapefit::io::{self, Content, Position, VoxelArray};
use shapefit::{Error, Result, Shape};

/// The memory of a contiguous array, for threads that do not hold the GIL.
struct Lent<T> {
    start: *const T,
    length: usize,
    _owner: Py<PyArrayDyn<T>>,
}

// SAFETY: the memory is only read, and `Py` may be dropped on any thread.
unsafe impl<T: Sync> Send for Lent<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Lent<T> {}

impl<T: Element> Lent<T> {
    fn new(array: &PyReadonlyArrayDyn<T>) -> PyResult<Self> {
        let values = array.as_slice()?;
        Ok(Self {
            start: values.as_ptr(),
            length: values.len(),
            _owner: array.as_unbound().clone_ref(array.py()),
        })
    }
}

impl<T> AsRef<[T]> for Lent<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: this was a slice, and NumPy neither frees nor resizes an array that we hold. As with
        // NumPy's own functions, the caller must not write to an array from another thread during a call.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

#[derive(FromPyObject)]
struct Voxels<'py> {
    data: PyReadonlyArrayDyn<'py, u8>,
    number: String,
    lengths: Vec<usize>,
    channels: usize,
    affine: Option<[[f64; 4]; 3]>,
    header: Option<Vec<u8>>,
    scale: [f64; 2],
    in_millimetres: bool,
}

impl Voxels<'_> {
    /// What is wrong with the image itself is left for its case to report.
    fn lend(self) -> PyResult<Result<VoxelArray>> {
        let Self { data, number, lengths, channels, affine, header, scale, in_millimetres } = self;
        let placed = if in_millimetres { Position::Millimetres } else { Position::Affine };
        let position = header.map(Position::Nifti).or(affine.map(placed)).unwrap_or(Position::Unknown);
        Ok(VoxelArray::new(Lent::new(&data)?, &number, &lengths, channels).map(|mut array| {
            (array.position, array.scale) = (position, scale);
            array
        }))
    }
}

/// A file, or something in memory under a name.
#[pyclass(frozen, module = "shapefit._native")]
pub struct Input {
    pub input: io::Input,
    /// Whether reading it runs Python.
    pub is_lazy: bool,
}

impl From<io::Input> for Input {
    fn from(input: io::Input) -> Self {
        Self { input, is_lazy: false }
    }
}

#[pymethods]
impl Input {
    #[staticmethod]
    fn file(path: PathBuf) -> Self {
        io::Input::file(path).into()
    }

    #[staticmethod]
    fn voxels(name: &str, voxels: Voxels) -> PyResult<Self> {
        let failing = |error: Error| io::Input::memory(name, move || Err(Error::invalid(&error)));
        Ok(voxels.lend()?.map_or_else(failing, |array| array.into_input(name)).into())
    }

    /// Voxels that `load` gives each time that they are needed, so that a set need not fit in memory.
    #[staticmethod]
    fn lazy(name: &str, load: Py<PyAny>) -> Self {
        let read = move || -> Result<Content> {
            let call = |py: Python| load.bind(py).call0()?.extract::<Voxels>()?.lend();
            let array = Python::try_attach(|py| call(py).map_err(Error::invalid)?);
            array.unwrap_or_else(|| Err(Error::invalid("Python has shut down")))?.content()
        };
        Self { input: io::Input::memory(name, read), is_lazy: true }
    }

    /// An image with an input for each channel, of which there is at least one.
    #[staticmethod]
    fn channels(channels: Vec<(String, Py<Input>)>) -> Self {
        let is_lazy = channels.iter().any(|(_, own)| own.get().is_lazy);
        let inputs = channels.into_iter().map(|(name, own)| (name, own.get().input.clone()));
        Self { input: io::Input::of_channels(inputs.collect()), is_lazy }
    }

    #[staticmethod]
    fn shape(
        name: &str,
        points: PyReadonlyArrayDyn<f64>,
        cells: PyReadonlyArrayDyn<u32>,
        labels: PyReadonlyArrayDyn<i64>,
    ) -> PyResult<Self> {
        let dimension = points.shape().last().copied().unwrap_or(0);
        let (points, cells, labels) = (Lent::new(&points)?, Lent::new(&cells)?, Lent::new(&labels)?);
        let read = move || Shape::content(dimension, points.as_ref(), cells.as_ref(), labels.as_ref());
        Ok(io::Input::memory(name, read).into())
    }
}

/// A case's shape, specimen, image, landmarks, cells and start.
#[derive(FromPyObject)]
pub struct Case(
    Py<Input>,
    Option<usize>,
    Option<Py<Input>>,
    Option<Py<Input>>,
    BTreeMap<String, String>,
    Option<Py<Input>>,
);

/// Listed cases, or else paths, which may have to hold `one` case.
#[derive(FromPyObject)]
pub struct Source {
    cases: Vec<Case>,
    paths: Vec<PathBuf>,
    one: bool,
}

impl Source {
    /// Whether it is one case that the calling thread can read. Not so a lazy one: in Python code on that
    /// thread, Ctrl-C would pass for a fault of the image.
    pub fn is_single(&self) -> bool {
        match &self.cases[..] {
            [Case(shape, _, image, ..)] => [shape].into_iter().chain(image).all(|input| !input.get().is_lazy),
            _ => self.one && self.paths.len() == 1,
        }
    }
}

impl From<Source> for shapefit::Source {
    fn from(Source { cases, paths, one }: Source) -> Self {
        let given = |Case(shape, specimen, image, landmarks, columns, start)| {
            let input = |input: Py<Input>| input.get().input.clone();
            Given {
                shape: input(shape),
                specimen,
                image: image.map(input),
                landmarks: landmarks.map(input),
                start: start.map(input),
                columns,
            }
        };
        let source = if paths.is_empty() {
            Self::Cases(cases.into_iter().map(given).collect())
        } else {
            Self::Paths(paths)
        };
        if one { source.one() } else { source }
    }
}
