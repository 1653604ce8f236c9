//! Valid files of every format, cut and corrupted: never a panic, a hang or a large allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use shapefit::io::{Content, read_bytes};

use crate::fixtures::*;
use crate::{
    dicom, dicom_pixels, freesurfer, landmarks, morphometrics, pictures, scalismo, shapeworks, stacks,
    structures, surfaces, volumes, vtk_grids,
};

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<[isize; 2]> = const { Cell::new([0; 2]) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it only counts what it passes on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let more = layout.size() as isize;
        HELD.with(|held| held.update(|[now, most]| [now + more, most.max(now + more)]));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.with(|held| held.update(|[now, most]| [now - layout.size() as isize, most]));
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// What `work` gives, and the most bytes that it held.
fn peak<T>(work: impl FnOnce() -> T) -> (T, isize) {
    HELD.set([0; 2]);
    (work(), HELD.get()[1])
}

/// What `work` on the file `name` gives, if it is quick and takes little memory.
fn bounded<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let begun = Instant::now();
    let (outcome, most) = peak(work);
    assert!(most < 32 << 20, "{name}: {most} bytes");
    assert!(begun.elapsed() < Duration::from_secs(5), "{name} took {:?}", begun.elapsed());
    outcome
}

/// Whether a file can be read.
fn read(name: &str, file: &[u8]) -> bool {
    let content = bounded(name, || read_bytes(name, file));
    match &content {
        Ok(Content::Image(image)) => _ = image.sum(),
        Ok(Content::Mesh(mesh)) => {
            assert!(mesh.cells.iter().flatten().all(|&v| (v as usize) < mesh.points.len()))
        }
        Ok(Content::Points(specimens)) => assert!(!specimens.is_empty()),
        Err(error) => assert_says(&error.to_string(), &[name]),
    }
    content.is_ok()
}

/// Cuts each sample at every length, and changes it in seeded ways. If `SHAPEFIT_CORPUS` names a folder,
/// the samples are also saved there, for a fuzzer to start from.
fn withstands(samples: Samples, read: impl Fn(&str, &[u8]) -> bool) {
    let extremes: [&[u8]; 9] =
        [b"", b"\0", b"\xff", b"\xff\xff\xff\x7f", b"\x7f\xff", b"-1", b"99999999", b"1e308", b"\n"];
    let patch =
        prop_oneof![select(extremes.map(<[u8]>::to_vec).to_vec()), prop::collection::vec(any::<u8>(), 1..3)];
    // Where, with what, and whether the file keeps its length.
    let changes = prop::collection::vec((any::<Index>(), patch, any::<bool>()), 1..4);
    for (seed, (name, file)) in samples.into_iter().enumerate() {
        if let Some(corpus) = std::env::var_os("SHAPEFIT_CORPUS") {
            shapefit::io::write_atomic(
                std::path::Path::new(&corpus).join(format!("{:08x}{name}", crc32fast::hash(&file))),
                &file,
            )
            .unwrap();
        }
        assert!(read(name, &file), "sample {seed}, {name}");
        (0..file.len()).for_each(|length| _ = read(name, &file[..length]));
        let config = Config {
            cases: 600,
            rng_seed: RngSeed::Fixed(seed as u64),
            failure_persistence: None,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&changes, |changes| {
            let mut file = file.clone();
            for (place, patch, keeps_length) in changes {
                let start = place.index(file.len());
                file.splice(start..file.len().min(start + if keeps_length { patch.len() } else { 1 }), patch);
            }
            read(name, &file);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("sample {seed}, {name}: {failure}"));
    }
}

#[test]
fn volumes() {
    withstands(
        [volumes::samples(), vec![("a.nrrd", volumes::segmentation(volumes::SEGMENTS))]].concat(),
        read,
    );
}

#[test]
fn dicom_files() {
    withstands(dicom::samples(), read);
}

#[test]
fn pictures() {
    withstands([pictures::samples(), stacks::samples()].concat(), read);
}

#[test]
fn meshes() {
    withstands(surfaces::samples(), read);
}

#[test]
fn points() {
    withstands([landmarks::samples(), morphometrics::samples()].concat(), read);
}

#[test]
fn dicom_pixels_and_structures() {
    withstands([dicom_pixels::samples(), structures::samples()].concat(), read);
}

#[test]
fn vtk_grids_and_freesurfer() {
    withstands([vtk_grids::samples(), freesurfer::samples()].concat(), read);
}

#[test]
fn scalismo_models() {
    withstands(scalismo::samples(), |name, file| {
        bounded(name, || shapefit::Model::from_bytes(file.to_vec()).is_ok())
    });
}

#[test]
fn shapeworks_projects() {
    let folder = Folder::new();
    withstands(vec![("a.swproj", shapeworks::project(&["1"]))], |name, file| {
        let path = folder.put(name, file).path(name);
        bounded(name, || shapefit::dataset::Listing::new(&[path], &defaults(), &shapefit::Silent).is_ok())
    });
}

#[test]
fn a_small_organ_in_a_large_mask_takes_little_memory() {
    let mut voxels = vec![0; 256 * 256 * 256];
    (100..110).for_each(|z| (100..110).for_each(|y| voxels[(z * 256 + y) * 256 + 100..][..10].fill(1)));
    let file = joined("NRRD0004\ntype: uchar\ndimension: 3\nsizes: 256 256 256\nencoding: raw\n\n", voxels);
    let (read, most) = peak(|| shape::<3>("a.nrrd", &file));
    assert!(read.boundary.bounds()[0].x == 99.5 && most < 1 << 20, "{most} bytes");
}
