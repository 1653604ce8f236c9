use shapefit::dataset::ReadOptions;
use shapefit::geometry::{Pose, Vector};
use shapefit::training::{Cases, Subset};

use crate::fixtures::*;

#[test]
fn litter_in_a_folder_is_passed_over() {
    let folder = Folder::new();
    folder
        .put("b v1.2.NII", ball(4.0))
        .put("é.nii", ball(5.0))
        .put("a.nii.gz", Nifti::balls(&[([9; 3], 3.0, 1)]).gzipped());
    for name in [".DS_Store", "._a.nii.gz", "README.txt", "Thumbs.db", "model.cases.csv", "participants.csv"]
    {
        folder.put(name, "litter");
    }
    let (cases, notes) = folder.space("", &defaults());
    assert_eq!(ids(&cases), ["a", "b v1.2", "é"]);
    assert_says(&notes, &["Not read as cases: participants.csv."]);
}

#[test]
fn labels_are_paired_with_images_by_name() {
    for (labels, images, suffix) in
        [("labels", "images", ""), ("masks", "images", ""), ("labelsTr", "imagesTr", "_0000")]
    {
        let folder = Folder::new();
        let image = format!("{images}/a{suffix}.nrrd");
        folder.put(&format!("{labels}/a.nii"), ball(4.0)).put(&format!("{labels}/b.nii"), ball(5.0));
        let (cases, notes) = folder.put(&image, "never read").space("", &defaults());
        assert_eq!(
            [0, 1].map(|at| cases.entry(at).image.clone().map(|input| input.path)),
            [Some(folder.path(&image)), None]
        );
        assert_says(&notes, &["No image has the name of", "b.nii"]);
    }
}

#[test]
fn files_of_one_name_take_their_folders_names() {
    let folder = Folder::new();
    for case in ["case_1", "case_2"] {
        folder
            .put(&format!("{case}/segmentation.nii"), ball(4.0))
            .put(&format!("{case}/imaging.nii"), "an image");
    }
    folder.put("kits.json", "{}");
    assert_eq!(ids(&folder.space("", &defaults()).0), ["case_1", "case_2"]);
    folder.put("all.csv", "shape\ncase_2/segmentation.nii\ncase_1/segmentation.nii");
    assert_eq!(ids(&folder.space("all.csv", &defaults()).0), ["case_2", "case_1"]);
}

#[test]
fn ids_that_collide_are_refused_before_any_file_is_read() {
    let message =
        Folder::new().put("all.csv", "id,shape\nLeft,a.nii\nleft,b.nii").refusal("all.csv", &defaults());
    assert_says(&message, &["a.nii", "b.nii", "\"left\""]);
    assert!(!message.contains("no such file"));
}

#[test]
fn a_spreadsheets_manifest_reads_as_the_clean_one() {
    let folder = Folder::new();
    folder.put("my masks/a.nii", ball(4.0)).put("my masks/b.nii", ball(5.0));
    let absolute = format!("subject,shape\n7,{}\n8,my masks/b.nii", folder.path("my masks/a.nii").display());
    let saved = "\u{feff}Study 4, 2021;;\r\n\r\n Subject ;SHAPE;Mirror\r\n7;my masks\\a.nii;FALSE\r\n;;\r\n8; my masks\\b.nii ;\r\n";
    for manifest in [&absolute, saved] {
        let (cases, _) = folder.put("all.csv", manifest).space("all.csv", &defaults());
        assert_eq!((ids(&cases), cases.subject(1)), (vec!["a", "b"], Some("8")));
        assert_eq!(*cases.shape(0).unwrap(), shape("a.nii", ball(4.0)).boundary);
    }
    folder.put("all.csv", "shape,mirror,label\na.nii,perhaps,\nb.nii,,1.5");
    assert_says(&folder.refusal("all.csv", &defaults()), &["all.csv", "case a: `mirror`", "case b: `label`"]);
}

#[test]
fn a_table_adds_columns_by_id() {
    let folder = Folder::new();
    folder.put("a.nii", ball(4.0)).put("b.nii", ball(5.0)).put("more.csv", "ID,subject,age\nz,1,20\nB,2,30");
    let options = ReadOptions { table: Some(folder.path("more.csv")), ..defaults() };
    let (cases, notes) = folder.space("", &options);
    assert_eq!([cases.subject(0), cases.subject(1)], [None, Some("2")]);
    assert_eq!(cases.entry(1).columns["age"], "30");
    assert_says(&notes, &["no row for a"]);
    assert_says(
        &folder.put("more.csv", "id,age\nz,1").refusal("", &options),
        &["more.csv", "none of its ids"],
    );
}

#[test]
fn mirror_reflects_shape_and_landmarks_once_and_partial_cases_stay_out() {
    let folder = Folder::new();
    folder.put("a.csv", csv(&ellipse(20, 2.0))).put("marks.csv", "x,y\n7,0\n5,1");
    folder.put(
        "all.csv",
        "id,shape,landmarks,mirror,partial\nr,a.csv,marks.csv,,\nl,a.csv,marks.csv,yes,0\ncut,gone.ply,,,1",
    );
    let (cases, notes) = folder.plane("all.csv", &defaults());
    assert_eq!(ids(&cases), ["r", "l"]);
    assert_says(&notes, &["Left out 1 case marked `partial`: cut", "Mirrored 1 case (l)"]);
    let (right, left) = (cases.shape(0).unwrap().into_owned(), cases.shape(1).unwrap().into_owned());
    assert_eq!(left, right.transformed(&Pose::mirror()));
    assert_eq!(cases.entry(1).reflect(left), right);
    let fold = Subset { all: &cases, indices: &[1] };
    assert_eq!(fold.shape(0).unwrap().anchors, [Vector::from([-7.0, 0.0]), Vector::from([-5.0, 1.0])]);
}

#[test]
fn landmarks_in_the_wrong_frame_and_a_case_in_metres_are_named() {
    let folder = Folder::new();
    let tiny: Vec<_> = ellipse(20, 2.0).iter().map(|point| point / 1000.0).collect();
    folder.put("a.csv", csv(&ellipse(20, 2.0))).put("tiny.csv", csv(&tiny)).put("ras.csv", "x,y\n7,0\n-5,-1");
    folder.put("all.csv", "id,shape,landmarks\none,a.csv,\ntwo,a.csv,ras.csv\nmetres,tiny.csv,");
    let (_, notes) = folder.plane("all.csv", &defaults());
    assert_says(&notes, &["two: landmarks lie far from the shape (2)", "units", "metres is 0.00447 across"]);
}

#[test]
fn all_bad_files_are_named_in_one_run() {
    let folder = Folder::new();
    folder
        .put("a.nii", ball(4.0))
        .put("b.nii", ball(4.0))
        .put("cut.nii", &ball(4.0)[..900])
        .put("none.nii", "");
    folder.put("flat.csv", csv(&ellipse(20, 2.0))).put("scan.nrrd", "NRRD0004");
    folder.put("all.csv", "shape\na.nii\ncut.nii\nnone.nii\nflat.csv\ngone.nii\nscan.nrrd\nb.nii");
    let causes = [
        "cut.nii: the file is cut",
        "none.nii: the file is empty",
        "flat.csv: it is 2D",
        "gone.nii: there is no",
        "scan.nrrd: its header has no",
    ];
    let message = folder.refusal("all.csv", &defaults());
    assert_says(&message, &causes);
    assert!(message.starts_with("5 problems"));
}

#[test]
fn cases_beyond_the_memory_budget_are_read_again() {
    let folder = Folder::new();
    folder.put("a.nii", ball(4.0)).put("all.csv", "shape,mirror\na.nii,yes");
    let (kept, _) = folder.space("all.csv", &defaults());
    let (streamed, _) = folder.space("all.csv", &ReadOptions { memory: 100, ..defaults() });
    assert_eq!(streamed.shape(0).unwrap(), kept.shape(0).unwrap());
    std::fs::remove_file(folder.path("a.nii")).unwrap();
    assert!(kept.shape(0).is_ok() && streamed.shape(0).is_err());
}

#[test]
fn bad_images_are_named_with_the_bad_masks_or_before_any_training() {
    let folder = Folder::new();
    for case in ["a", "b", "c"] {
        folder.put(&format!("labels/{case}.nii"), ball(4.0)).put(&format!("images/{case}.nii"), ball(5.0));
    }
    folder.put("images/a.nii", &ball(5.0)[..900]).put("images/b.nii", "text");
    let message = folder.space("", &defaults()).0.check_images().unwrap_err().to_string();
    assert_says(&message, &["2 problems", "a.nii: the file is cut short", "b.nii: it is not a NIfTI"]);
    assert_says(
        &folder.put("labels/c.nii", "").refusal("", &defaults()),
        &["3 problems", "c.nii: the file is empty"],
    );
}

#[test]
fn too_many_cases_are_refused_before_any_is_read() {
    let folder = Folder::new();
    folder.put("all.csv", format!("shape\n{}", "a.nii\n".repeat(100_001)));
    assert_says(&folder.refusal("all.csv", &defaults()), &["all.csv", "100001 cases", "the limit is 100000"]);
}

#[test]
fn a_folder_that_gives_no_case_is_named() {
    let folder = Folder::new();
    folder.put("a/mask.nii", ball(4.0)).put("b/mask.nii", ball(5.0)).put("c/deeper/mask.nii", ball(5.0));
    assert_says(&folder.space("", &defaults()).1, &["Not read as cases: c."]);
    let folder = Folder::new();
    folder.put("a.nii", ball(4.0)).put("b.nii", ball(5.0)).put("masks/c.nii", ball(5.0));
    assert_says(&folder.space("", &defaults()).1, &["Not read as cases: masks."]);
}

#[test]
fn a_mask_whose_name_says_so_finds_its_image() {
    let (folder, picture) = (Folder::new(), crate::masks::grey(crate::masks::block));
    for (image, mask) in
        [("c0", "c0_mask"), ("c1", "c1_seg"), ("c2_0000", "c2-Segmentation"), ("c3_seg", "c3_seg")]
    {
        folder.put(&format!("images/{image}.png"), &picture).put(&format!("labels/{mask}.png"), &picture);
    }
    let cases = folder.plane("", &defaults()).0;
    let images = (0..4).map(|index| cases.entry(index).image.clone().unwrap().path);
    assert!(
        images.eq(["c0", "c1", "c2_0000", "c3_seg"].map(|name| folder.path(&format!("images/{name}.png"))))
    );
}
