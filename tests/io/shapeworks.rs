//! ShapeWorks' projects.

use serde_json::json;
use shapefit::dataset::{PointsAs, ReadOptions};
use shapefit::training::Cases;

use crate::fixtures::*;

const UPRIGHT: &str = "1 0 0 5 0 1 0 0 0 0 1 0 0 0 0 1";

/// Three subjects with these `domains`, of which the second is reflected and the third excluded.
pub fn project(domains: &[&str]) -> Vec<u8> {
    let row = |at: usize| {
        let mut row = json!({ "name": format!("s{at}"), "group_sex": (["f", "m", "f"][at]), "age": 30 + at, "excluded": (at == 2).to_string() });
        for domain in domains {
            row[format!("shape_{domain}")] = format!("masks\\{at}_{domain}.nii").into();
            row[format!("groomed_{domain}")] = "absent.vtk".into();
            row[format!("alignment_{domain}")] =
                format!("{}{UPRIGHT}", if at == 1 { "-" } else { "" }).into();
            row[format!("local_particles_{domain}")] =
                format!("./particles/{at}_{domain}_local.particles").into();
        }
        row
    };
    serde_json::to_vec(&json!({ "data": [row(0), row(1), row(2)], "groom": {} })).unwrap()
}

fn folder(domains: &[&str]) -> Folder {
    let folder = Folder::new();
    for (at, (domain, x)) in
        (0..2).flat_map(|at| domains.iter().zip([11, 32]).map(move |domain| (at, domain)))
    {
        folder.put(
            &format!("masks/{at}_{domain}.nii"),
            Nifti::balls(&[([x, 11, 11], 6.0 + f64::from(at), 1)]).bytes(),
        );
        let side = 1 - 2 * at;
        let points = [[0, 0, 0], [4 + at, 0, 0], [0, 3, 0], [0, 0, 2]]
            .map(|[own, y, z]| format!("{} {y} {z}\n", side * (own + i32::from(x))));
        folder.put(&format!("particles/{at}_{domain}_local.particles"), points.concat());
    }
    folder.put("a.swproj", project(domains));
    folder
}

#[test]
fn a_project_gives_its_shapes_or_its_particles_with_their_groups() {
    let folder = folder(&["1"]);
    let (cases, notes) = folder.space("a.swproj", &defaults());
    assert_eq!(ids(&cases), ["s0", "s1"]);
    assert_eq!(["sex", "age"].map(|name| cases.entry(1).columns[name].clone()), ["m", "31"]);
    assert!(cases.entry(1).mirror && !cases.entry(0).mirror && !cases.shape(0).unwrap().is_bare());
    assert_says(&notes, &["excludes 1", "original shapes", "for its particles"]);

    let particles = ReadOptions { points_as: Some(PointsAs::Landmarks), ..defaults() };
    assert_eq!(folder.space("a.swproj", &particles).0.shape(1).unwrap().points[1].x, 16.0);
    std::fs::remove_dir_all(folder.path("masks")).unwrap();
    assert_eq!(folder.space("a.swproj", &defaults()).0.shape(0).unwrap().points.len(), 4);
}

#[test]
fn a_subjects_domains_are_one_case() {
    let folder = folder(&["femur", "pelvis"]);
    let (cases, notes) = folder.space("a.swproj", &ReadOptions { parts: true, ..defaults() });
    assert_eq!((cases.count(), cases.shape(0).unwrap().part_labels()), (2, vec![1, 2]));
    assert_says(&notes, &["1 (femur)", "2 (pelvis)"]);
    let particles = ReadOptions { points_as: Some(PointsAs::Landmarks), ..defaults() };
    assert_eq!(folder.space("a.swproj", &particles).0.shape(0).unwrap().points[4].x, 32.0);
}
