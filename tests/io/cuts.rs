//! Masks at the edge of their image.

use shapefit::training::Cases;
use shapefit::{BuildOptions, Error, Finding, Model, StatsOptions};

use crate::fixtures::*;

/// An ellipsoid from slice 2 to slice 30, in an image of so many `slices`.
fn egg(slices: i16, width: f64) -> Vec<u8> {
    let inside =
        |[x, y, z]: [f64; 3]| ((x - 12.0) / width).hypot((y - 9.0) / 6.0).hypot((z - 16.0) / 14.5) < 1.0;
    Nifti::new([25, 19, slices], |at| inside(at.map(f64::from)).into()).bytes()
}

fn is_cut(mask: Vec<u8>) -> bool {
    shape::<3>("a.nii", mask).findings.warnings.contains(&Finding::CutOff)
}

#[test]
fn a_mask_that_only_touches_the_edge_is_whole() {
    assert_eq!([34, 31, 26, 17].map(|slices| is_cut(egg(slices, 8.0))), [false, false, true, true]);
    // A tight crop of a shape with flat faces.
    assert!(!is_cut(Nifti::new([12, 12, 12], |[x, y, _]| (x < 4 || y < 4).into()).bytes()));
    // What touches the edge is a speck.
    assert!(!is_cut(Nifti::balls(&[([11, 11, 11], 8.0, 1), ([43, 0, 0], 1.0, 1)]).bytes()));
}

#[test]
fn an_object_that_ends_flat_in_every_case_is_cut_only_if_it_is_shorter() {
    let rod = |slices, top| {
        Nifti::new([9, 9, slices], |[x, y, z]| {
            ((x - 4).pow(2) + (y - 4).pow(2) < 9 && (2..top).contains(&z)).into()
        })
        .bytes()
    };
    let folder = Folder::new();
    folder
        .put("a.nii", rod(24, 20))
        .put("b.nii", rod(24, 21))
        .put("flush.nii", rod(21, 21))
        .put("short.nii", rod(14, 21));
    assert_eq!(ids(&folder.space("", &defaults()).0), ["a", "b", "flush"]);
}

#[test]
fn cut_masks_are_left_out_completed_and_never_tested() {
    let folder = Folder::new();
    let mut rows = "shape,site\n".to_owned();
    for case in 0..6 {
        let (slices, site) = if case < 4 { (34, "a") } else { (23, "b") };
        folder.put(&format!("c{case}.nii"), egg(slices, 7.0 + 0.6 * f64::from(case % 4)));
        rows += &format!("c{case}.nii,{site}\n");
    }
    let (all, options) = (
        folder.put("all.csv", rows).path("all.csv"),
        BuildOptions { points: Some(150), ..Default::default() },
    );
    let (model, files) = Model::build_into(&all, folder.path("out/m.shapefit"), &options).unwrap();
    assert_eq!(model.review().unwrap().found(|finding| *finding == Finding::LeftOutAsCutOff), ["c4", "c5"]);
    assert_eq!((model.info().cases, files.completed.done().count()), (4, 2));
    let (whole, completed) =
        (shape::<3>("a.nii", egg(34, 7.0)).boundary.size(), files.completed.done().next().unwrap().1.size);
    assert!((completed / whole - 1.0).abs() < 0.08, "{completed} for {whole}");
    assert_says(
        &model.project(folder.path("c4.nii"), &Default::default()).unwrap_err().to_string(),
        &["cut off"],
    );

    let refusal =
        |data| match model.stats(data, &StatsOptions { by: Some("site".into()), ..Default::default() }) {
            Err(Error::Refused { note, .. }) => *note,
            other => panic!("{:?}", other.map(drop)),
        };
    assert_eq!(refusal(all), Finding::LeftOutAsCutOff.about(["c4", "c5"]));
    folder.put("most.csv", "shape,site\nc0.nii,a\nc4.nii,a\nc5.nii,b");
    assert_eq!(refusal(folder.path("most.csv")), Finding::MostlyCutOff.about(["c4", "c5"]));
    folder.put("said.csv", "shape,partial\nc0.nii,\nc1.nii,\nc4.nii,no");
    assert_eq!(folder.space("said.csv", &defaults()).0.count(), 3);
}
