//! Public data sets and other tools' files, in the folder that `SHAPEFIT_DATA` names.

use std::path::PathBuf;

use serde_json::Value;
use shapefit::dataset::{Dataset, ReadOptions};
use shapefit::geometry::{Boundary, Layout};
use shapefit::io::{Content, Raster, read_file};
use shapefit::training::Cases;

use crate::fixtures::*;

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("SHAPEFIT_DATA").expect("SHAPEFIT_DATA is not set")).join(name)
}

fn assert_solid<const D: usize>(cases: &Dataset<D>, count: usize) {
    assert_eq!(cases.count(), count);
    for index in 0..count {
        assert_eq!(
            Layout::of(&cases.shape(index).unwrap()),
            Layout { pieces: 1, holes: 0 },
            "{}",
            cases.id(index)
        );
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn every_set_gives_one_piece_a_case() {
    for (name, count) in [("hippocampus", 199), ("mandible", 143), ("vertebra", 10)] {
        assert_solid(&space(&data(name).join("all.csv"), &defaults()).0, count);
    }
    for (name, count) in [("ventricle", 45), ("fetal-head", 100), ("mouse-vertebra", 76)] {
        assert_solid(&plane(&data(name).join("all.csv"), &defaults()).0, count);
    }
    let (vertebrae, notes) = space(&data("vertebra/all.csv"), &defaults());
    assert_eq!(vertebrae.shape(0).unwrap().anchors.len(), 10);
    assert_says(&notes, &["specks", "(verse010)"]);
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_procrustes_sets_are_bare_landmarks() {
    for name in ["digit3", "gorf", "gorm"] {
        assert!(plane(&data(&format!("procrustes/{name}.csv")), &defaults()).0.shape(0).unwrap().is_bare());
    }
    assert!(space(&data("procrustes/macaques.csv"), &defaults()).0.shape(0).unwrap().is_bare());
}

fn numbers(value: &Value) -> Vec<f64> {
    value
        .as_array()
        .map_or_else(|| vec![value.as_f64().unwrap()], |all| all.iter().flat_map(numbers).collect())
}

fn expected() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&std::fs::read(data("formats/expected.json")).unwrap()).unwrap()
}

fn sample(name: &str) -> Content {
    read_file(data("formats").join(name)).unwrap_or_else(|error| panic!("{error}"))
}

/// An image's size, spacing, origin and direction, as SimpleITK lists them.
fn geometry<const D: usize>(image: &Raster) -> [Vec<f64>; 4] {
    let grid = image.grid::<D>();
    let direction = (0..D * D).map(|at| grid.to_world.linear[(at / D, at % D)] / grid.spacing()[at % D]);
    let (size, origin) = (grid.size.map(|length| length as f64), grid.to_world.shift);
    [size.to_vec(), grid.spacing().as_slice().to_vec(), origin.as_slice().to_vec(), direction.collect()]
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn every_sample_reads_as_in_the_tools_that_made_it() {
    let expected = expected();
    for (name, theirs) in expected.iter().filter(|(_, theirs)| theirs["note"] != "data file") {
        let agree = |theirs: &Value, ours: &[f64]| {
            let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-5 * b.abs().max(1.0);
            let theirs = numbers(theirs);
            assert!(
                ours.len() == theirs.len() && ours.iter().zip(&theirs).all(close),
                "{name}: {ours:?}, {theirs:?}"
            );
        };
        let [itk, nibabel, trimesh, vtk] =
            ["simpleitk", "nibabel", "trimesh", "vtk"].map(|tool| &theirs[tool]);
        if nibabel["shape"][3].is_number() {
            assert_says(&read_file(data("formats").join(name)).unwrap_err().to_string(), &["4D image"]);
            continue;
        }
        match sample(name) {
            // SimpleITK does not read NIfTI-2.
            Content::Image(image) if itk.is_null() => {
                let pose = image.grid::<3>().to_world;
                let entry = |at: usize| {
                    pose.linear.get((at / 4, at % 4)).unwrap_or(&pose.shift[at / 4])
                        * if at < 8 { -1.0 } else { 1.0 }
                };
                agree(&nibabel["affine_ras"], &Vec::from_iter((0..12).map(entry)));
                agree(&nibabel["sum"], &[image.sum()]);
            }
            Content::Image(image) => {
                let [size, spacing, origin, direction] =
                    if image.axes() == 2 { geometry::<2>(&image) } else { geometry::<3>(&image) };
                // SimpleITK passes over ImageJ's calibration, which is that of the volume that it was made from.
                let calibrated = if name.contains("imagej") {
                    &expected["equivalent/oblique.mha"]["simpleitk"]
                } else {
                    itk
                };
                agree(&calibrated["spacing"], &spacing);
                agree(&itk["size"], &size);
                agree(&itk["origin_lps"], &origin);
                agree(&itk["direction_lps"], &direction);
                agree(&itk["sum"], &[image.sum()]);
            }
            Content::Mesh(mesh) if vtk.is_null() => {
                agree(&trimesh["triangles"], &[mesh.cells.len() as f64]);
                agree(&trimesh["area"], &[mesh.area()]);
                agree(&trimesh["bounds"], &Vec::from_iter(mesh.bounds().iter().flatten().copied()));
            }
            Content::Mesh(mesh) => {
                let triangles_in_cell = if name.contains("polyEx0") { 2 } else { 1 };
                agree(&vtk["points"], &[mesh.points.len() as f64]);
                agree(&vtk["cells"], &[(mesh.cells.len() / triangles_in_cell) as f64]);
                agree(&vtk["bounds"], &Vec::from_iter((0..6).map(|at| mesh.bounds()[at % 2][at / 2])));
            }
            Content::Points(specimens) => {
                agree(&theirs["text"]["points"], &[specimens[0].points.len() as f64])
            }
        }
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn equivalent_encodings_give_one_geometry() {
    let names = expected();
    let named = |part: &'static str| {
        names.keys().filter(move |name| name.starts_with("equivalent") && name.contains(part))
    };
    let bright = |name: &str| -> Boundary<3> {
        let options = ReadOptions { labels: (70..=255).map(Into::into).collect(), ..defaults() };
        space(&data("formats").join(name), &options).0.shape(0).unwrap().into_owned()
    };
    let reference = bright("equivalent/oblique.mha");
    assert_eq!(named("oblique").count(), 14);
    for name in named("oblique") {
        let apart = shapefit::geometry::distances(&bright(name), &reference);
        // A flipped axis cuts the same polygons into other triangles.
        assert!(apart.mean_distance < if name.contains("qfac") { 0.05 } else { 1e-4 }, "{name}: {apart:?}");
    }

    let Content::Mesh(reference) = sample("equivalent/vertebra_bigendian.ply") else { panic!() };
    assert_eq!(named("vertebra").count(), 12);
    for name in named("vertebra") {
        let Content::Mesh(mesh) = sample(name) else { panic!("{name}") };
        let corners =
            |mesh: &Boundary<3>| Vec::from_iter(mesh.cells.iter().flat_map(|cell| mesh.corners(cell)));
        assert!(corners(&mesh).iter().zip(corners(&reference)).all(|(a, b)| (a - b).norm() < 1e-3), "{name}");
        assert!(
            mesh.points.len() == 881 && (mesh.cells == reference.cells || name.ends_with(".stl")),
            "{name}"
        );
    }

    let points = |name: &str| space(&data(name), &defaults()).0.shape(0).unwrap().points.clone();
    for name in ["vertebra.mrk.json", "vertebra_lps.fcsv", "vertebra_ras.fcsv"] {
        let (ours, theirs) =
            (points(&format!("formats/equivalent/{name}")), points("vertebra/landmarks/verse016.json"));
        assert!(ours.len() == 10 && ours.iter().zip(theirs).all(|(a, b)| (a - b).norm() < 1e-3), "{name}");
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn landmark_samples_give_their_points() {
    let points = |name: &str| {
        let Content::Points(specimens) = sample(&format!("landmarks/{name}")) else { panic!("{name}") };
        Vec::from_iter(specimens.into_iter().map(|specimen| specimen.points))
    };
    assert_eq!(points("mlmorph_wings_wide.csv")[..3], points("mlmorph_wings.tps")[..3]);
    for (name, count, first) in [
        ("einstein.pts", 68, 356.417253),
        ("takeo.pts", 68, 31.310345),
        ("tongue.pts", 19, 323.77),
        ("ktch_landmarks_triangle.tps", 3, -0.531046),
        ("ktch_sample_curve_data.tps", 51, 150.0 * 0.025),
        ("modan2_Phacops_flat.tps", 21, 10.0),
        ("momit_AE_data1.tps", 12 + 95, 1404.0 * 0.00389),
        ("momit_JC_data.TPS", 64, 271.0 * 0.002717),
    ] {
        let all = points(name);
        assert!(
            all.iter().all(|points| points.len() == count) && (all[0][0].x - first).abs() < 1e-6,
            "{name}"
        );
    }
    // Its first specimen's curves have lost their headings.
    let refusal = read_file(data("formats/landmarks/momit_allo2.tps")).unwrap_err().to_string();
    assert_says(&refusal, &["specimen 0", "LM=12 has 107 lines"]);
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn structure_sets_and_segmentations_give_their_published_masks() {
    let overlaps = [(1, 1), (2, 2), (3, 3), (4, 1), (5, 1)].map(|(label, file)| {
        ("seg/partial_overlaps.dcm".into(), label, format!("seg/partial_overlaps-{file}.nrrd"))
    });
    let sarcomas = ["MR_T1", "PET"]
        .map(|scan| (format!("sarcoma-{scan}"), 1, format!("sarcoma-{scan}/expected.nii.gz")));
    let others = [("liver", "liver"), ("sparse-labelmap-noppv", "sparse_labelmap_noppv")]
        .map(|(file, answer)| (format!("seg/{file}.dcm"), 1, format!("seg/{answer}_seg.nrrd")));
    let (folder, path) = (Folder::new(), |name: &str| data("formats/rt").join(name).display().to_string());
    for (file, label, answer) in overlaps.into_iter().chain(sarcomas).chain(others) {
        let mask = |file: &str| {
            folder
                .convert(&path(file), "mask.nrrd", Some(&path(&answer)), picking(&[&label.to_string()]))
                .unwrap();
            folder.image::<3>("mask.nrrd").values
        };
        assert!(mask(&file) == mask(&answer), "{file}, label {label}");
    }
    assert!(matches!(read_file(path("jpeg2000")), Ok(Content::Image(scan)) if scan.sum() == -652_262_668.0));
}
