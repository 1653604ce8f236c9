//! Public data sets and other tools' files, in the folder that `SHAPEFIT_DATA` names.

use std::path::PathBuf;

use serde_json::Value;
use shapefit::geometry::Layout;
use shapefit::io::{Content, Dataset, read_file};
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

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn nifti_and_ply_samples_read_as_in_simpleitk_and_trimesh() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(data("formats/expected.json")).unwrap()).unwrap();
    let mut compared = 0;
    for (name, theirs) in expected.as_object().unwrap() {
        if !(name.contains(".nii") || name.ends_with(".ply")) {
            continue;
        }
        let agree = |tool: &str, key: &str, ours: Vec<f64>| {
            let theirs = numbers(&theirs[tool][key]);
            let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-5 * b.abs().max(1.0);
            assert!(
                ours.len() == theirs.len() && ours.iter().zip(&theirs).all(close),
                "{name} {key}: {ours:?}"
            );
        };
        match read_file(data("formats").join(name)) {
            Ok(Content::Image(image)) => {
                let grid = image.grid::<3>();
                let direction =
                    (0..9).map(|at| grid.to_world.linear[(at / 3, at % 3)] / grid.spacing()[at % 3]);
                agree("simpleitk", "size", grid.size.map(|length| length as f64).to_vec());
                agree("simpleitk", "spacing", grid.spacing().as_slice().to_vec());
                agree("simpleitk", "origin_lps", grid.to_world.shift.as_slice().to_vec());
                agree("simpleitk", "direction_lps", direction.collect());
                agree("simpleitk", "sum", vec![image.sum()]);
                compared += 1;
            }
            Ok(Content::Mesh(mesh)) => {
                agree("trimesh", "triangles", vec![mesh.cells.len() as f64]);
                agree("trimesh", "area", vec![mesh.area()]);
                agree("trimesh", "bounds", mesh.bounds().iter().flatten().copied().collect());
                assert!(
                    space(&data("formats").join(name), &defaults()).0.shape(0).unwrap().is_closed_manifold()
                );
                compared += 1;
            }
            other => {
                let cause = if theirs["nibabel"]["version"] == 2 { "NIfTI-2" } else { "4D image" };
                assert_says(&other.map(drop).unwrap_err().to_string(), &[cause]);
            }
        }
    }
    assert_eq!(compared, 18);
}
