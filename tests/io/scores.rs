//! Folders of results against folders of labels, and the previews of masks.

use std::collections::BTreeSet;

use shapefit::dataset::ReadOptions;
use shapefit::geometry::Pose;
use shapefit::image::{Grid, Image, mask_preview, part_colour};
use shapefit::{InspectOptions, convert, measure, measure_all, measure_into};

use crate::fixtures::*;

fn balls(labels: [u8; 2], radius: f64) -> Vec<u8> {
    Nifti::balls(&[([11, 11, 11], radius, labels[0]), ([30, 11, 11], 6.0, labels[1])]).bytes()
}

#[test]
fn what_one_side_lacks_counts_as_no_overlap() {
    let (folder, notes) = (Folder::new(), Notes::default());
    for case in ["a", "b", "c", "d", "e"] {
        folder.put(&format!("truth/{case}_seg.nii"), balls([1, 2], 6.0));
    }
    folder.put("found/a.nii", balls([1, 2], 5.0)).put("found/b.nii", balls([2, 1], 6.0));
    folder.put("found/c.nii", balls([1, 3], 6.0)).put("found/d.nii", balls([0, 0], 6.0));
    folder.put("found/z.nii", balls([1, 2], 6.0)).put("found/results.csv", "id,status,note\n");
    convert(folder.path("truth/a_seg.nii"), folder.path("found/a.ply"), &Default::default()).unwrap();
    let [found, truth, table] = ["found", "truth", "scores.csv"].map(|name| folder.path(name));
    let options = InspectOptions { read: ReadOptions { parts: true, ..defaults() }, progress: &notes };
    let scores = measure_into(&found, &truth, &table, &options).unwrap();

    let alone = &measure(folder.path("found/a.nii"), folder.path("truth/a_seg.nii"), &options).unwrap()[1];
    assert_eq!((scores.rows[0].dice, scores.rows[0].distances), (alone.dice, Some(alone.distances)));
    let (first, dice) =
        (alone.dice.unwrap(), Vec::from_iter(scores.rows.iter().map(|row| row.dice.unwrap())));
    assert_eq!(dice, [first, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    assert!((scores.mean.dice.unwrap() - ((first + 1.0) / 5.0 + 0.2) / 3.0).abs() < 1e-12);
    assert_says(
        &notes.0.lock().unwrap(),
        &["e_seg: there is no result", "z: the result has no", "(c_seg, d_seg)"],
    );
    let text = std::fs::read_to_string(table).unwrap();
    assert_says(
        &text,
        &["id,label,dice,hausdorff,hd95,mean_distance,", "c_seg,3,0.0,,,,", "not in the truth"],
    );

    let second = InspectOptions { read: picking(&["2"]), ..Default::default() };
    let dice = Vec::from_iter(
        measure_all(&found, &truth, &second).unwrap().rows.iter().map(|row| row.dice.unwrap()),
    );
    assert_eq!(dice, [1.0, 0.0, 0.0, 0.0, 0.0]);
    assert!(measure_into(&found, &truth, folder.path("truth/a_seg.nii"), &options).is_err());
    folder.put("others/x.nii", ball(5.0));
    assert_says(
        &measure_all(folder.path("others"), &truth, &options).unwrap_err().to_string(),
        &["no result has the id"],
    );
}

#[test]
fn a_preview_shows_each_part_in_a_colour_of_its_own() {
    assert_eq!(BTreeSet::from_iter((0..200).map(part_colour)).len(), 200);
    // No slice passes through two of these cubes.
    let grid = Grid { size: [40; 3], to_world: Pose::identity() };
    let cube = |at: f64| (at / 5.0) as u8;
    let mask =
        Image::from_fn(grid, |at| if at.iter().all(|&x| cube(x) == cube(at.x)) { cube(at.x) } else { 0 });
    let image = Image::from_fn(grid, |at| at.x as f32);
    let picture = mask_preview(&image, &mask, &[], "");
    assert!((0..7).all(|part| picture.values.contains(&part_colour(part))));
    let empty = mask_preview(&image, &mask.map(|_| 0), &[("1".into(), "failed".into())], "a: failed");
    assert!(empty.values.contains(&part_colour(0)) && !empty.values.contains(&part_colour(1)));
}
