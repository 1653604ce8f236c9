//! Masks at the edge of their image.

use shapefit::geometry::Pose;
use shapefit::image::{Grid, Image};
use shapefit::io::image_bytes;
use shapefit::training::Cases;
use shapefit::{BuildOptions, Error, Finding, Model, StatsOptions};

use crate::fixtures::*;
use crate::masks::grey;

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

#[test]
fn a_few_slices_off_a_tip_are_a_cut_and_a_touch_is_none() {
    // Up to slice 60, with a round tip or a pointed one.
    for power in [2.0, 1.0] {
        let long = |slices: i16, width: f64| {
            let inside = |[x, y, z]: [f64; 3]| {
                ((x - 14.0) / width).hypot((y - 11.0) / 9.0).powf(power) + ((z - 31.2) / 29.5).powi(2) < 1.0
            };
            Nifti::new([29, 23, slices], |at| inside(at.map(f64::from)).into()).bytes()
        };
        let folder = Folder::new();
        folder.put("a.nii", long(64, 11.0)).put("b.nii", long(64, 12.0)).put("c.nii", long(64, 13.0));
        folder
            .put("touches.nii", long(61, 12.5))
            .put("less3.nii", long(58, 11.5))
            .put("less8.nii", long(53, 12.0));
        assert_eq!(ids(&folder.space("", &defaults()).0), ["a", "b", "c", "touches"], "{power}");
        // With no other case to show its tip, a round one is continued.
        assert_eq!([61, 58].map(|slices| is_cut(long(slices, 12.0))), [false, power == 2.0]);
    }
}

#[test]
fn cuts_at_a_slant_and_across_corners_are_found_and_a_crop_is_none() {
    let window = |width: f64, [left, top, right, bottom]: [usize; 4]| {
        let whole = |x: usize, y: usize| {
            let (x, y) = (x as f64 - 60.3, y as f64 - 60.1);
            ((0.8 * x + 0.6 * y) / 60.0).hypot((0.8 * y - 0.6 * x) / width) < 1.0
        };
        let span = |is_met: &dyn Fn(usize) -> bool| {
            [(0..120).position(is_met).unwrap(), (0..120).rposition(is_met).unwrap() + 1]
        };
        let [x0, x1] = span(&|x| (0..120).any(|y| whole(x, y)));
        let [y0, y1] = span(&|y| (0..120).any(|x| whole(x, y)));
        // Each side is this far within a margin of 5 pixels.
        let [x0, y0, x1, y1] = [x0 + left - 5, y0 + top - 5, x1 + 5 - right, y1 + 5 - bottom];
        let grid = Grid { size: [x1 - x0, y1 - y0], to_world: Pose::identity() };
        image_bytes(&Image::from_fn(grid, |p| u8::from(whole(p.x as usize + x0, p.y as usize + y0)))).unwrap()
    };
    let folder = Folder::new();
    (0..4).for_each(|case| _ = folder.put(&format!("c{case}.png"), window(19.0 + f64::from(case), [0; 4])));
    folder.put("cropped.png", window(21.5, [5; 4])).put("slant.png", window(20.0, [0, 0, 12, 0]));
    folder.put("corner.png", window(20.0, [0, 0, 20, 20])).put("corners.png", window(20.0, [17; 4]));
    assert_eq!(ids(&folder.plane("", &defaults()).0), ["c0", "c1", "c2", "c3", "cropped"]);
}

#[test]
fn a_frame_is_the_edge_of_its_picture() {
    let framed = grey(|x, y| x % 31 == 0 || y % 31 == 0 || (x as f64 - 16.0).hypot(y as f64 - 28.0) < 9.0);
    assert_eq!(shape::<2>("a.png", framed).findings.warnings, [Finding::Frame, Finding::CutOff]);
}

#[test]
fn masks_that_are_cut_at_opposite_ends_are_refused() {
    let folder = Folder::new();
    for (case, centre) in [8.0, 8.5, 14.5, 15.0].into_iter().enumerate() {
        let inside =
            |[x, y, z]: [f64; 3]| ((x - 12.0) / 8.0).hypot((y - 9.0) / 6.0).hypot((z - centre) / 13.5) < 1.0;
        folder.put(
            &format!("c{case}.nii"),
            Nifti::new([25, 19, 24], |at| inside(at.map(f64::from)).into()).bytes(),
        );
    }
    let Err(Error::Refused { note, .. }) = Model::build(folder.path(""), &Default::default()) else {
        panic!()
    };
    assert_eq!(*note, Finding::CutAtOppositeEnds.about(["c0", "c1", "c2", "c3"]));
}
