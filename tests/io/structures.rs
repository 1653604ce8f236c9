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
    structures(heights, numbers).file()
}

fn structures(heights: &[f64], numbers: [u8; 2]) -> Dicom {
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
    Dicom::default().with(0x0008_0060, "CS", "RTSTRUCT").items(0x3006_0020, listed).items(0x3006_0039, drawn)
}

/// The usual structures, which say that they were drawn on the CT's series in this `frame` of reference.
fn referring(frame: &str) -> Vec<u8> {
    let study = Dicom::default().items(0x3006_0014, [Dicom::default().with(0x0020_000e, "UI", "1.2")]);
    let frame = Dicom::default().with(0x0020_0052, "UI", frame).items(0x3006_0012, [study]);
    structures(&[2.0, 4.0, 6.0], [1, 2]).items(0x3006_0010, [frame]).file()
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
fn slices_that_a_structure_skips_are_filled_unless_its_contours_are_far_apart() {
    let folder = Folder::new();
    for at in 0..16 {
        folder.put(&format!("a/CT{at}.dcm"), Dicom::slice(SIDE, f64::from(2 * at), |_| at).file());
    }
    for (heights, slices) in [([4.0, 10.0, 16.0], 9), ([2.0, 14.0, 26.0], 3)] {
        folder.put("a/RS.dcm", structure_set(&heights, [1, 2]));
        assert_eq!(mask(&folder, "a", "Block").into_iter().filter(|&is_in| is_in).count(), 16 * slices);
        assert_eq!(folder.space("a", &picking(&["Block"])).1.contains("nearest contour"), slices == 9);
    }
}

#[test]
fn contours_that_are_listed_twice_count_once() {
    let folder = Folder::new();
    put_export(&folder, "a", [1, 2]);
    assert_structures(folder.put("a/RS.dcm", structure_set(&[2.0, 4.0, 6.0].repeat(2), [1, 2])), "a");
}

#[test]
fn a_scan_of_another_frame_of_reference_or_with_a_slice_missing_is_named() {
    let folder = Folder::new();
    put_export(&folder, "a", [1, 2]);
    let notes = |frame| folder.put("a/RS.dcm", referring(frame)).space("a", &picking(&["Block"])).1;
    assert!(!notes("1.3").contains("frame of reference"));
    assert_says(&notes("1.8"), &["another frame of reference"]);
    std::fs::remove_file(folder.path("a/CT2.dcm")).unwrap();
    assert_says(&notes("1.3"), &["a slice is missing", "CT1.dcm and CT3.dcm"]);
}

#[test]
fn of_several_series_in_an_export_the_one_with_the_structures_is_its_image() {
    let folder = Folder::new();
    put_export(&folder, "a", [1, 2]);
    for at in 0..3 {
        let other = Dicom::slice(4, at.into(), |_| 1).with(0x0020_000e, "UI", "1.7");
        folder.put(&format!("a/AC{at}.dcm"), other.file());
    }
    let refusal = shapefit::io::read_file(folder.path("a")).unwrap_err().to_string();
    assert_says(&refusal, &["2 DICOM series"]);
    let (cases, _) = folder.put("a/RS.dcm", referring("1.3")).space("a", &picking(&["Block"]));
    assert_eq!(cases.image(0).unwrap().grid.size, [16, 16, 6]);
}

#[test]
fn an_archive_may_put_a_study_between_a_patient_and_the_series() {
    let folder = Folder::new();
    for patient in ["a", "b"] {
        put_export(&folder, &format!("{patient}/study/ct"), [1, 2]);
        std::fs::remove_file(folder.path(&format!("{patient}/study/ct/RS.dcm"))).unwrap();
        folder.put(&format!("{patient}/study/contours/1-1.dcm"), referring("1.3"));
    }
    let (cases, _) = folder.space("", &picking(&["Block"]));
    assert_eq!((ids(&cases), cases.image(1).unwrap().grid.size), (vec!["a", "b"], [16, 16, 6]));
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
