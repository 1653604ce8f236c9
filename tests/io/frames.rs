//! Films and 4D images.

use shapefit::dataset::{Frames, ReadOptions};
use shapefit::training::Cases;

use crate::dicom_pixels::Dicom;
use crate::fixtures::*;

fn taking(frames: Frames) -> ReadOptions {
    ReadOptions { frames: Some(frames), ..defaults() }
}

/// A mask with a ball of each radius in turn.
fn beat(radii: &[f64]) -> Vec<u8> {
    let frame = |radius| Nifti::balls(&[([11; 3], radius, 1)]);
    let values = radii.iter().flat_map(|&radius| frame(radius).values).collect();
    Nifti { size: vec![44, 22, 22, radii.len() as i16], values, ..frame(1.0) }.bytes()
}

#[test]
fn a_frame_is_chosen_or_each_is_a_case_of_one_subject() {
    let folder = Folder::new();
    folder.put("all/a.nii", beat(&[5.0, -1.0, 6.0])).put("all/b.nii", beat(&[6.0, 5.5, 5.0]));
    assert_says(&folder.refusal("all", &defaults()), &["4D image", "frame"]);
    assert_says(&folder.refusal("all", &taking(Frames::One(4))), &["no frame 4", "1 to 3"]);
    assert_same(
        &folder.space("all", &taking(Frames::One(3))).0.shape(0).unwrap(),
        &shape("a.nii", ball(6.0)).boundary,
    );

    let (cases, notes) = folder.space("all", &taking(Frames::All));
    assert_eq!(ids(&cases), ["a_1", "a_3", "b_1", "b_2", "b_3"]);
    assert_eq!([1, 2].map(|case| cases.entry(case).columns["subject"].clone()), ["a", "b"]);
    assert_says(&notes, &["blank frames of a "]);

    let (listed, _) =
        folder.put("m.csv", "shape,frame\nall/a.nii,3\nall/b.nii,1").space("m.csv", &defaults());
    assert_eq!(listed.shape(0).unwrap(), listed.shape(1).unwrap());
}

#[test]
fn a_dicom_cine_has_its_frames_in_the_order_of_time() {
    let folder = Folder::new();
    for (at, (height, time)) in [(0, 90), (1, 5), (0, 5), (1, 400), (1, 90), (0, 400)].into_iter().enumerate()
    {
        let slice =
            Dicom::slice(2, height.into(), |_| time + height).with(0x0018_1060, "DS", time.to_string());
        folder.put(&format!("cine/{at}.dcm"), slice.file());
    }
    folder.convert("cine", "a.nrrd", None, taking(Frames::One(2))).unwrap();
    assert_eq!(folder.image::<3>("a.nrrd").values, [[90.0; 4], [91.0; 4]].concat());
}
