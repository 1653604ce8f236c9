use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use shapefit::dataset::{Data, Dataset, Entry, Listing, ReadOptions, Shape, read_data, read_image, shape_of};
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::Image;
use shapefit::io::{Content, read_file};
use shapefit::training::Cases;
use shapefit::{Note, Progress, Result, Silent};

/// A temporary folder to put inputs in.
pub struct Folder(tempfile::TempDir);

#[derive(Default)]
pub struct Notes(pub Mutex<String>);

impl Progress for Notes {
    fn note(&self, message: &Note) {
        *self.0.lock().unwrap() += &format!("{message}\n");
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn plane(&self, name: &str, options: &ReadOptions) -> (Dataset<2>, String) {
        plane(&self.path(name), options)
    }

    pub fn space(&self, name: &str, options: &ReadOptions) -> (Dataset<3>, String) {
        space(&self.path(name), options)
    }

    /// An image's grey values.
    #[track_caller]
    pub fn image<const D: usize>(&self, name: &str) -> Image<f32, D> {
        let mut entry = Entry::of_file(self.path(name), &defaults());
        entry.image = Some(self.path(name).into());
        read_image(&entry).unwrap_or_else(|error| panic!("{error}")).0
    }

    #[track_caller]
    pub fn content(&self, name: &str) -> Content {
        read_file(self.path(name)).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The ids of the images that `segment` would take from here.
    pub fn images(&self, name: &str) -> Vec<String> {
        let listing = Listing::of_images(&[self.path(name)], &defaults(), &Silent).unwrap();
        listing.entries.into_iter().map(|entry| entry.id).collect()
    }

    /// The message with which a data set is refused.
    pub fn refusal(&self, name: &str, options: &ReadOptions) -> String {
        read_data(self.path(name), options, &Silent).map(drop).unwrap_err().to_string()
    }
}

/// A data set, and the notes on it.
fn read(path: &Path, options: &ReadOptions) -> (Data, String) {
    let notes = Notes::default();
    let data = read_data(path, options, &notes).unwrap_or_else(|error| panic!("{error}"));
    (data, notes.0.into_inner().unwrap())
}

pub fn plane(path: &Path, options: &ReadOptions) -> (Dataset<2>, String) {
    let (Data::Plane(cases), notes) = read(path, options) else { panic!("not 2D") };
    (cases, notes)
}

pub fn space(path: &Path, options: &ReadOptions) -> (Dataset<3>, String) {
    let (Data::Space(cases), notes) = read(path, options) else { panic!("not 3D") };
    (cases, notes)
}

pub fn defaults() -> ReadOptions {
    ReadOptions::default()
}

/// Reads the bytes of one file as a shape.
pub fn shape_with<const D: usize>(
    name: &str,
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
) -> Result<Shape<D>> {
    let folder = Folder::new();
    let entry = Entry::of_file(folder.put(name, bytes).path(name), options);
    shape_of(&entry, entry.content()?, options.points_as, &Default::default())
}

pub fn shape<const D: usize>(name: &str, bytes: impl AsRef<[u8]>) -> Shape<D> {
    shape_with(name, bytes, &defaults()).unwrap_or_else(|error| panic!("{error}"))
}

/// The message with which one file is refused.
pub fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let message = Folder::new().put(name, bytes).refusal(name, &defaults());
    assert_says(&message, &[name]);
    message
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} not all in: {message}");
}

/// Asserts that two boundaries have the same vertices, in any order, and face the same way.
#[track_caller]
pub fn assert_same<const D: usize>(a: &Boundary<D>, b: &Boundary<D>) {
    assert_eq!(a.points.len(), b.points.len());
    assert!(a.points.iter().all(|p| b.points.iter().any(|q| (p - q).norm() < 1e-3)));
    assert!((a.size() / b.size() - 1.0).abs() < 0.01, "sizes {} and {}", a.size(), b.size());
}

/// A NIfTI file, field by field.
#[derive(Clone)]
pub struct Nifti {
    pub size: Vec<i16>,
    pub values: Vec<f32>,
    pub as_floats: bool,
    pub big_endian: bool,
    /// `qfac`, then the voxel size.
    pub pixdim: [f32; 4],
    pub scale: [f32; 2],
    pub units: u8,
    /// The quaternion's b, c and d, then the offset.
    pub qform: Option<[f32; 6]>,
    pub sform: Option<[[f32; 4]; 3]>,
}

/// The sform under which voxel indices are LPS coordinates.
pub const UPRIGHT: [[f32; 4]; 3] = [[-1.0, 0.0, 0.0, 0.0], [0.0, -1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

impl Nifti {
    pub fn new(size: [i16; 3], label: impl Fn([i16; 3]) -> u8) -> Self {
        let index = |at: i32| {
            let [x, y, _] = size.map(i32::from);
            [at % x, at / x % y, at / x / y].map(|i| i as i16)
        };
        Self {
            size: size.to_vec(),
            values: (0..size.map(i32::from).iter().product()).map(|at| label(index(at)).into()).collect(),
            as_floats: false,
            big_endian: false,
            pixdim: [1.0; 4],
            scale: [0.0; 2],
            units: 2,
            qform: None,
            sform: Some(UPRIGHT),
        }
    }

    /// Balls, each a centre, a radius and a label. Later ones are painted over earlier ones.
    pub fn balls(balls: &[([i16; 3], f64, u8)]) -> Self {
        Self::new([44, 22, 22], |at| {
            let distance = |centre: [i16; 3]| Vector::<3>::from_fn(|k, _| (at[k] - centre[k]).into()).norm();
            balls.iter().rfind(|ball| distance(ball.0) <= ball.1).map_or(0, |ball| ball.2)
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut file = vec![0; 352];
        let ordered = |bytes: &[u8]| match self.big_endian {
            true => bytes.iter().rev().copied().collect(),
            false => bytes.to_vec(),
        };
        let shorts = |all: &[i16]| all.iter().flat_map(|v| ordered(&v.to_le_bytes())).collect::<Vec<u8>>();
        let floats = |all: &[f32]| all.iter().flat_map(|v| ordered(&v.to_le_bytes())).collect::<Vec<u8>>();
        let mut set = |at: usize, bytes: Vec<u8>| file[at..at + bytes.len()].copy_from_slice(&bytes);
        set(0, ordered(&348i32.to_le_bytes()));
        set(40, shorts(&[self.size.len() as i16]));
        set(42, shorts(&self.size));
        set(70, shorts(if self.as_floats { &[16, 32] } else { &[4, 16] }));
        set(76, floats(&self.pixdim));
        set(108, floats(&[352.0, self.scale[0], self.scale[1]]));
        set(123, vec![self.units]);
        set(252, shorts(&[self.qform.is_some().into(), self.sform.is_some().into()]));
        set(256, floats(&self.qform.unwrap_or_default()));
        set(280, floats(self.sform.unwrap_or_default().as_flattened()));
        set(344, b"n+1\0".to_vec());
        let whole: Vec<i16> = self.values.iter().map(|&value| value as i16).collect();
        file.extend(if self.as_floats { floats(&self.values) } else { shorts(&whole) });
        file
    }

    pub fn gzipped(&self) -> Vec<u8> {
        gzip(&self.bytes())
    }

    pub fn shape<const D: usize>(&self) -> Shape<D> {
        shape("mask.nii", self.bytes())
    }
}

/// A mask file of one ball.
pub fn ball(radius: f64) -> Vec<u8> {
    Nifti::balls(&[([11, 11, 11], radius, 1)]).bytes()
}

/// Points on an ellipse, anticlockwise.
pub fn ellipse(count: usize, width: f64) -> Vec<Vector<2>> {
    let angle = |at: usize| std::f64::consts::TAU * at as f64 / count as f64;
    (0..count).map(|at| Vector::from([5.0 + width * angle(at).cos(), angle(at).sin()])).collect()
}

pub fn csv(points: &[Vector<2>]) -> String {
    points.iter().fold("x,y\n".to_owned(), |text, p| text + &format!("{},{}\n", p.x, p.y))
}

/// Valid files, each with its name.
pub type Samples = Vec<(&'static str, Vec<u8>)>;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn joined(header: impl AsRef<[u8]>, data: impl AsRef<[u8]>) -> Vec<u8> {
    [header.as_ref(), data.as_ref()].concat()
}

#[track_caller]
pub fn image<const D: usize>(name: &str, bytes: impl AsRef<[u8]>) -> Image<f32, D> {
    Folder::new().put(name, bytes).image(name)
}

/// Asserts that two images have the same values in the same places.
#[track_caller]
pub fn assert_same_image<const D: usize>(a: &Image<f32, D>, b: &Image<f32, D>) {
    assert_eq!((a.grid.size, &a.values), (b.grid.size, &b.values));
    let is_near = |at| (a.grid.position(at) - b.grid.position(at)).norm() < 1e-4;
    assert!((0..a.values.len()).all(is_near), "{:?} is not {:?}", a.grid, b.grid);
}

pub fn ids<const D: usize>(cases: &Dataset<D>) -> Vec<&str> {
    (0..cases.count()).map(|index| cases.id(index)).collect()
}

/// Options that pick these labels, each a number or a name.
pub fn picking(labels: &[&str]) -> ReadOptions {
    ReadOptions { labels: labels.iter().map(|&label| label.into()).collect(), ..defaults() }
}
