//! A zip of NumPy arrays and JSON, which `numpy.load` opens.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek, Write};

use ndarray::{ArrayViewD, IxDyn};
use ndarray_npy::{ViewElement, ViewNpyExt, WritableElement, WriteNpyExt};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::geometry::{Matrix, Pose, Vector};

/// An entry is read up to this many times the file's length. A model that was zipped again may be compressed, but
/// never by this much.
const MOST_EXPANSION: u64 = 20;
/// An entry of more bytes than this gets a Zip64 header, well before it needs one.
const LARGE_ENTRY: usize = 1 << 31;

/// Why an archive cannot be read or written.
pub(super) type Fault = Box<dyn std::error::Error>;

pub(super) struct Writer(ZipWriter<Cursor<Vec<u8>>>);

impl Writer {
    pub fn new() -> Self {
        Self(ZipWriter::new(Cursor::default()))
    }

    /// Entries are not compressed, since floats hardly shrink. They have no time stamps, so equal contents give equal bytes.
    fn start(&mut self, name: &str, bytes: usize) -> Result<(), Fault> {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        Ok(self.0.start_file(name, options.large_file(bytes > LARGE_ENTRY))?)
    }

    pub fn json(&mut self, name: &str, value: &impl serde::Serialize) -> Result<(), Fault> {
        self.start(name, 0)?;
        Ok(self.0.write_all(&serde_json::to_vec_pretty(value)?)?)
    }

    /// `values` are in row-major order.
    pub fn array<T: WritableElement>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: &[T],
    ) -> Result<(), Fault> {
        self.start(&format!("{name}.npy"), size_of_val(values))?;
        Ok(ArrayViewD::from_shape(IxDyn(shape), values)?.write_npy(&mut self.0)?)
    }

    pub fn vectors<const D: usize>(&mut self, name: &str, vectors: &[Vector<D>]) -> Result<(), Fault> {
        self.array(name, &[vectors.len(), D], &vectors.iter().flatten().copied().collect::<Vec<_>>())
    }

    /// The matrix and the shift of a pose, under these names.
    pub fn pose<const D: usize>(&mut self, [linear, shift]: [&str; 2], pose: &Pose<D>) -> Result<(), Fault> {
        self.array(linear, &[D, D], pose.linear.transpose().as_slice())?;
        self.array(shift, &[D], pose.shift.as_slice())
    }

    pub fn finish(self) -> Result<Vec<u8>, Fault> {
        Ok(self.0.finish()?.into_inner())
    }
}

trait Stored: Read + Seek {}
impl<T: Read + Seek> Stored for T {}

pub(super) struct Reader {
    zip: ZipArchive<Box<dyn Stored>>,
    length: u64,
}

impl Reader {
    pub fn of_file(file: File) -> Result<Self, Fault> {
        let length = file.metadata()?.len();
        Self::new(Box::new(BufReader::new(file)), length)
    }

    pub fn of_bytes(bytes: Vec<u8>) -> Result<Self, Fault> {
        let length = bytes.len() as u64;
        Self::new(Box::new(Cursor::new(bytes)), length)
    }

    fn new(stored: Box<dyn Stored>, length: u64) -> Result<Self, Fault> {
        let zip = ZipArchive::new(stored).map_err(|_| "not a model file, or a damaged one")?;
        Ok(Self { zip, length })
    }

    fn bytes(&mut self, name: &str) -> Result<Vec<u8>, Fault> {
        let damaged = |cause: &dyn std::fmt::Display| format!("the model's {name} cannot be read: {cause}");
        let entry = self.zip.by_name(name).map_err(|cause| damaged(&cause))?;
        let mut bytes = Vec::new();
        entry.take(MOST_EXPANSION * self.length).read_to_end(&mut bytes).map_err(|cause| damaged(&cause))?;
        Ok(bytes)
    }

    pub fn json(&mut self, name: &str) -> Result<serde_json::Value, Fault> {
        Ok(serde_json::from_slice(&self.bytes(name)?)?)
    }

    /// The shape of an array, and its values in row-major order.
    pub fn any_array<T: ViewElement + Copy>(&mut self, name: &str) -> Result<(Vec<usize>, Vec<T>), Fault> {
        // A view checks the header against the bytes that are there, before anything is allocated.
        let bytes = self.bytes(&format!("{name}.npy"))?;
        let array = ArrayViewD::<T>::view_npy(&bytes)
            .map_err(|cause| format!("the model's {name} is damaged: {cause}"))?;
        Ok((
            array.shape().to_vec(),
            array.as_slice().map_or_else(|| array.iter().copied().collect(), <[T]>::to_vec),
        ))
    }

    /// The values of an array of any number of rows of `width`.
    pub fn rows<T: ViewElement + Copy>(&mut self, name: &str, width: usize) -> Result<Vec<T>, Fault> {
        match self.any_array(name)? {
            (found, values) if found.get(1..) == Some(&[width]) => Ok(values),
            (found, _) => {
                Err(format!("the model's {name} has the shape {found:?}, and not rows of {width}").into())
            }
        }
    }

    /// The values of an array whose shape must be `shape`.
    pub fn array<T: ViewElement + Copy>(&mut self, name: &str, shape: &[usize]) -> Result<Vec<T>, Fault> {
        match self.any_array(name)? {
            (found, values) if found == shape => Ok(values),
            (found, _) => {
                Err(format!("the model's {name} has the shape {found:?}, and not {shape:?}").into())
            }
        }
    }

    /// The values of an array of finite floats whose shape must be `shape`.
    pub fn floats(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f64>, Fault> {
        let values = self.array::<f64>(name, shape)?;
        match values.iter().all(|value| value.is_finite()) {
            true => Ok(values),
            false => Err(format!("the model's {name} holds a value that is not finite").into()),
        }
    }

    pub fn vectors<const D: usize>(&mut self, name: &str, count: usize) -> Result<Vec<Vector<D>>, Fault> {
        Ok(self.floats(name, &[count, D])?.as_chunks::<D>().0.iter().map(|&point| point.into()).collect())
    }

    pub fn pose<const D: usize>(&mut self, [linear, shift]: [&str; 2]) -> Result<Pose<D>, Fault> {
        let linear = Matrix::from_row_slice(&self.floats(linear, &[D, D])?);
        Ok(Pose { linear, shift: Vector::from_column_slice(&self.floats(shift, &[D])?) })
    }
}
