use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use shapefit::dataset::{ByPart, Entry, ReadOptions};
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::contour_implicit;
use shapefit::io::{shape_bytes, write_atomic};

pub const KINDS: [&str; 3] = ["pdm", "ddm", "hybrid"];

/// A temporary folder to run the command in.
pub struct Scratch(tempfile::TempDir);

pub struct Printed {
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With eight outlines in `data/`, and their names.
    pub fn with_contours() -> (Self, Vec<String>) {
        let scratch = Self::new();
        scratch.run("synth contours -o data --count 8", 0);
        let names = scratch.list("data");
        (scratch, names)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        write_atomic(self.path(name), bytes).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The shape in a file, whole or in `parts`.
    pub fn shape<const D: usize>(&self, name: &str, parts: bool) -> Boundary<D> {
        let entry = Entry::of_file(self.path(name), &ReadOptions { parts, ..ReadOptions::default() });
        shapefit::dataset::shape_of(&entry, entry.content().unwrap(), None, &ByPart::new()).unwrap().boundary
    }

    /// The sorted names in a folder, hidden ones too, but for the record of its outputs.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.retain(|name| name != ".shapefit-outputs");
        names.sort();
        names
    }

    pub fn rows(&self, name: &str) -> Vec<HashMap<String, String>> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shapefit"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    /// Runs a command line, which must exit with `status`.
    #[track_caller]
    pub fn run(&self, line: &str, status: i32) -> Printed {
        let output = self.command(line).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}: {err}");
        Printed { out, err }
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"), 0).out).unwrap()
    }

    /// Asserts that a command line is refused as bad input, with `cause` in its message.
    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) {
        let message = self.run(line, 1).err;
        assert!(message.contains(cause), "{line}: {message}");
    }
}

#[track_caller]
pub fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() <= tolerance, "{value} is not {expected}");
}

/// A PLY file of an egg.
pub fn egg(length: f64) -> Vec<u8> {
    let field = |p: &Vector<3>| Vector::from([p.x / length, p.y * (1.0 + 0.1 * p.x), 1.4 * p.z]).norm() - 1.0;
    shape_bytes(&contour_implicit(field, [Vector::repeat(-3.0), Vector::repeat(3.0)], 0.15))
}

/// A CSV file of a square around the origin.
pub fn square(half: f64) -> Vec<u8> {
    let corners = [[-half, -half], [half, -half], [half, half], [-half, half]];
    shape_bytes(&Boundary::outline(corners.map(Vector::from).to_vec()))
}

/// A PNG mask of 20 × 12, with a block of 8 × 6 that starts at column `left`.
pub fn block(left: u32) -> Vec<u8> {
    let pixel = |x, y| image::Luma([u8::from((left..left + 8).contains(&x) && (3..9).contains(&y))]);
    let mut file = std::io::Cursor::new(Vec::new());
    image::GrayImage::from_fn(20, 12, pixel).write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

/// A CSV file of 3D landmarks.
pub fn landmark_file(points: impl Iterator<Item = Vector<3>>) -> Vec<u8> {
    format!("x,y,z\n{}", String::from_iter(points.map(|p| format!("{},{},{}\n", p.x, p.y, p.z)))).into()
}

/// A long CSV of six specimens with four landmarks each.
pub fn specimens() -> String {
    let rows =
        (1..=6).map(|n| format!("s{n},0,0,0\ns{n},{},0,0\ns{n},0,9,0\ns{n},1,{},7\n", 10 + n, n * n % 5));
    format!("specimen,x,y,z\n{}", rows.collect::<String>())
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} not all in: {message}");
}
