//! DICOM's structure sets and segmentations.

use shapefit::io::Content;
use shapefit::training::Cases;
use shapefit::{AppearanceKind, BuildOptions, Model, SegmentOptions};

use crate::dicom_pixels::Dicom;
use crate::fixtures::*;

const SIDE: u16 = 16;

/// A square from `low` to `high` in the slice at a height.
fn square([low, high]: [f64; 2], z: f64) -> Dicom {
    let corners = [[low, low], [high, low], [high, high], [low, high]].map(|[x, y]| format!("{x}\\{y}\\{z}"));
    Dicom::default().with(0x3006_0042, "CS", "CLOSED_PLANAR").with(0x3006_0050, "DS", corners.join("\\"))
}

/// In these slices, a tube of 10² − 4² pixels, a block of 4² that overlaps it, and a point.
fn structure_set(heights: &[f64], numbers: [u8; 2]) -> Vec<u8> {
    let squares = |sides: &[[f64; 2]]| {
        Vec::from_iter(heights.iter().flat_map(|&z| sides.iter().map(move |&side| square(side, z))))
    };
    let point = Dicom::default().with(0x3006_0042, "CS", "POINT").with(0x3006_0050, "DS", "1\\1\\2");
    let all = [
        (numbers[0], "Tube", squares(&[[1.5, 11.5], [4.5, 8.5]])),
        (numbers[1], "Block", squares(&[[9.5, 13.5]])),
        (99, "Isocentre", vec![point]),
    ];
    let listed = all.iter().map(|(number, name, _)| {
        Dicom::default().with(0x3006_0022, "IS", number.to_string()).with(0x3006_0026, "LO", name)
    });
    let drawn = all.iter().map(|(number, _, contours)| {
        Dicom::default().items(0x3006_0040, contours.clone()).with(0x3006_0084, "IS", number.to_string())
    });
    Dicom::default()
        .with(0x0008_0060, "CS", "RTSTRUCT")
        .items(0x3006_0020, listed)
        .items(0x3006_0039, drawn)
        .file()
}

/// A CT of six slices 2 mm apart, with a dose and a structure set, as a planning system exports them.
fn put_export(folder: &Folder, name: &str, numbers: [u8; 2]) {
    for at in 0..6 {
        folder.put(&format!("{name}/CT{at}.dcm"), Dicom::slice(SIDE, f64::from(2 * at), |_| at).file());
    }
    let dose = Dicom::slice(4, 0.0, |_| 7).with(0x0008_0060, "CS", "RTDOSE").with(0x0020_000e, "UI", "1.9");
    folder
        .put(&format!("{name}/RD.dcm"), dose.file())
        .put(&format!("{name}/RS.dcm"), structure_set(&[2.0, 4.0, 6.0], numbers));
}

fn mask(folder: &Folder, file: &str, label: &str) -> Vec<bool> {
    folder.convert(file, "mask.nrrd", None, picking(&[label])).unwrap();
    folder.image::<3>("mask.nrrd").values.iter().map(|&value| value > 0.0).collect()
}

fn expected(is_in: impl Fn(&dyn Fn(u16, u16) -> bool) -> bool) -> Vec<bool> {
    let voxel = |at: u16| {
        let within = |low, high| [at % SIDE, at / SIDE % SIDE].iter().all(|k| (low..=high).contains(k));
        (1..=3).contains(&(at / SIDE / SIDE)) && is_in(&within)
    };
    (0..6 * SIDE * SIDE).map(voxel).collect()
}

fn assert_structures(folder: &Folder, file: &str) {
    assert!(mask(folder, file, "tube") == expected(|within| within(2, 11) && !within(5, 8)), "{file}");
    assert!(mask(folder, file, "Block") == expected(|within| within(10, 13)), "{file}");
}

pub fn samples() -> Samples {
    let folder = Folder::new();
    put_export(&folder, "a", [1, 2]);
    folder.put("a/RS.dcm", structure_set(&[2.0], [1, 2]));
    folder.convert("a/RS.dcm", "a.seg.dcm", Some("a"), defaults()).unwrap();
    vec![
        ("a.dcm", structure_set(&[2.0, 4.0], [1, 2])),
        ("a.dcm", std::fs::read(folder.path("a.seg.dcm")).unwrap()),
    ]
}

#[test]
fn an_export_is_one_case_whose_structures_go_by_name() {
    let folder = Folder::new();
    put_export(&folder, "all/a", [3, 7]);
    put_export(&folder, "all/b", [7, 3]);
    assert_structures(&folder, "all/a");
    let (cases, _) = folder.space("all", &picking(&["Tube"]));
    assert_eq!(ids(&cases), ["a", "b"]);
    assert_eq!(cases.shape(1).unwrap().handles(), 1);
    assert_eq!(
        (cases.shape(0).unwrap(), cases.image(1).unwrap().grid.size),
        (cases.shape(1).unwrap(), [16, 16, 6])
    );
    assert_says(&folder.refusal("all", &picking(&["Liver"])), &["Liver", "Tube", "Block"]);
    assert_eq!(folder.images("all"), ["a", "b"]);
}

#[test]
fn a_structure_set_without_its_scan_has_the_same_size() {
    let read =
        shape_with::<3>("a.dcm", structure_set(&[2.0, 4.0, 6.0], [1, 2]), &picking(&["Tube"])).unwrap();
    assert!((read.boundary.size() / (84.0 * 6.0) - 1.0).abs() < 0.05, "{}", read.boundary.size());
}

#[test]
fn what_is_written_keeps_names_holes_and_overlaps_and_needs_a_series() {
    let folder = Folder::new();
    put_export(&folder, "study/ct", [3, 7]);
    for file in ["study/a.seg.dcm", "study/a.rtstruct.dcm"] {
        folder.convert("study/ct/RS.dcm", file, Some("study/ct"), defaults()).unwrap();
        assert_structures(&folder, file);
    }
    let refusal = |like| folder.convert("mask.nrrd", "b.seg.dcm", like, defaults()).unwrap_err().to_string();
    assert_says(&refusal(None), &["refers to a DICOM series"]);
    folder.convert("study/ct", "ct.nrrd", None, defaults()).unwrap();
    assert_says(&refusal(Some("ct.nrrd")), &["ct.nrrd", "not a DICOM series"]);
}

#[test]
fn segment_writes_its_mask_as_dicom_that_refers_to_the_series() {
    let folder = Folder::new();
    for case in 0..6 {
        let is_in = |at: [u16; 3]| {
            at.iter()
                .zip([5.0, 6.0, 4.0 + 0.3 * f64::from(case)])
                .map(|(&k, reach)| ((f64::from(k) - 9.5) / reach).powi(2))
                .sum::<f64>()
                < 1.0
        };
        for z in 0..20 {
            let slice = Dicom::slice(20, z.into(), |[x, y]| {
                100 * u16::from(is_in([x, y, z])) + (7 * x + 3 * y + z + case) % 5
            });
            folder.put(&format!("images/{case}/{z}.dcm"), slice.file());
        }
        folder.put(
            &format!("labels/{case}.nii"),
            Nifti::new([20; 3], |at| is_in(at.map(|k| k as u16)).into()).bytes(),
        );
    }
    let (kind, appearance) = (Some(shapefit::training::Kind::Ddm), Some(AppearanceKind::Profile));
    let build = BuildOptions { kind, appearance, points: Some(100), ..Default::default() };
    let model = Model::build(folder.path(""), &build).unwrap();
    for kind in [shapefit::io::DicomMask::Seg, shapefit::io::DicomMask::Rtstruct] {
        let options = SegmentOptions { dicom: Some(kind), ..Default::default() };
        model.segment_into(folder.path("images/2"), folder.path("found"), &options).unwrap();
        folder
            .convert(&format!("found/2.{}", kind.extension()), "back.nrrd", Some("images/2"), defaults())
            .unwrap();
        assert_same_image(&folder.image::<3>("back.nrrd"), &folder.image("found/2.nii.gz"));
        assert!(matches!(folder.content("back.nrrd"), Content::Image(mask) if mask.sum() > 400.0));
    }
}
