//! Folders in which a case has several masks.

use shapefit::dataset::ReadOptions;
use shapefit::training::Cases;

use crate::fixtures::*;

fn organ(x: i16, radius: f64) -> Vec<u8> {
    Nifti::balls(&[([x, 11, 11], radius, 1)]).bytes()
}

/// Two cases, whose organs overlap and lie in the folder `below` each one's own.
fn organs(below: &str) -> Folder {
    let folder = Folder::new();
    for case in ["s0", "s1"] {
        folder
            .put(&format!("{case}/ct.nii"), ball(9.0))
            .put(&format!("{case}/{below}spleen.nii"), organ(12, 7.0))
            .put(&format!("{case}/{below}kidney_left.nii"), organ(20, 5.0))
            .put(&format!("{case}/{below}prostate.nii"), Nifti::balls(&[]).bytes());
    }
    folder
}

#[test]
fn each_file_of_an_organ_is_a_part_and_a_name_picks_one() {
    let spleen = shape::<3>("a.nii", organ(12, 7.0)).boundary;
    for below in ["", "segmentations/"] {
        let folder = organs(below);
        let (cases, notes) = folder.space("", &defaults());
        assert_eq!((ids(&cases), cases.has_images()), (vec!["s0", "s1"], true));
        assert_eq!(cases.selection().names, [("kidney_left".into(), 1), ("spleen".into(), 3)].into());
        assert_same(&cases.shape(1).unwrap().parts()[1], &spleen);
        assert_says(&notes, &["3 (spleen, 1 piece"]);

        let (picked, _) = folder.space("", &picking(&["Spleen"]));
        assert_eq!(*picked.shape(0).unwrap(), spleen);
        let (later, _) = folder.space("s1", &ReadOptions { usual: picked.selection(), ..defaults() });
        assert_eq!((ids(&later), &*later.shape(0).unwrap()), (vec!["s1"], &spleen));
        folder.put("all.csv", format!("id,shape,label\na,s0/{below},spleen"));
        assert_eq!(*folder.space("all.csv", &defaults()).0.shape(0).unwrap(), spleen);
        std::fs::remove_file(folder.path("all.csv")).unwrap();

        assert_says(&folder.refusal("", &picking(&["liver"])), &["no label liver", "kidney_left, prostate"]);
        assert_says(&folder.refusal("", &picking(&["prostate"])), &["no label prostate"]);
        std::fs::remove_file(folder.path(&format!("s1/{below}kidney_left.nii"))).unwrap();
        folder
            .put(&format!("s2/{below}kidney_left.nii"), organ(20, 5.0))
            .put(&format!("s2/{below}spleen.nii"), ball(7.0));
        assert_says(&folder.refusal("", &defaults()), &["(s1) lacks label kidney_left"]);
    }
}

#[test]
fn numbered_files_are_not_taken_for_organs() {
    let folder = Folder::new();
    for name in ["controls/case1.nii", "controls/case2.nii", "patients/case1.nii", "patients/case2.nii"] {
        folder.put(name, ball(5.0));
    }
    assert_says(&folder.refusal("", &defaults()), &["both have the id"]);
    let folder = Folder::new();
    for name in ["test/labels/1.nii", "test/labels/2.nii", "train/labels/1.nii", "train/labels/2.nii"] {
        folder.put(name, ball(5.0));
    }
    assert_says(&folder.refusal("", &defaults()), &["holds no shapes"]);
}

#[test]
fn each_frames_mask_is_a_case_with_the_frame_as_its_image() {
    for (prefix, word, first) in [("#_", "gt", "p0_ed_gt"), ("", "seg", "p0_ed_seg")] {
        let folder = Folder::new();
        for patient in ["p0", "p1"] {
            let name = |rest: &str| format!("{patient}/{}{rest}.nii", prefix.replace('#', patient));
            folder.put(&name("4d"), "never read");
            for frame in ["ed", "es"] {
                folder.put(&name(frame), "never read").put(&name(&format!("{frame}_{word}")), ball(5.0));
            }
        }
        let (cases, _) = folder.space("", &defaults());
        assert_eq!((cases.count(), cases.id(0), cases.subject(3)), (4, first, Some("p1")));
        assert!(cases.entry(3).image.as_ref().unwrap().to_string().ends_with("es.nii"));
        assert_eq!(folder.space("p0", &defaults()).0.count(), 2);
    }
}

#[test]
fn a_missing_organ_is_reported_once() {
    let folder = organs("");
    folder.put("s3/spleen.nii", organ(12, 7.0)).put("s3/kidney_left.nii", Nifti::balls(&[]).bytes());
    let refusal = folder.refusal("", &defaults());
    assert_says(&refusal, &["s3", "kidney_left"]);
    assert!(!refusal.contains("has no label"), "{refusal}");
}
