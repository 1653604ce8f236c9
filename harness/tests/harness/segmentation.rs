use std::fs;

use shapefit::Silent;
use shapefit::appearance::ProfileOptions;
use shapefit::dataset::{Data, ReadOptions, read_data};
use shapefit::geometry::{Pose, Vector};
use shapefit::image::{Grid, rasterise};
use shapefit::training::{Case, Cases, Kind};
use shapefit_harness::synth::{Scan, Scans};
use shapefit_harness::{FoldCount, REPORT_FILES, Settings, Split, Starts, compare};

use crate::fixtures::contours;

/// Bright contours of about 25 pixels' radius, each in another place.
fn pictures(count: usize) -> Scans<2> {
    let grid = Grid { size: [128; 2], to_world: Pose::identity() };
    let picture = |(Case { id, shape }, turn): (Case<2>, i32)| {
        let shift = grid.centre() + Vector::from(<[f64; 2]>::from(f64::from(turn).sin_cos())) * 4.0;
        let shape = shape.transformed(&Pose { shift, ..Pose::scaling(22.0) });
        let mask = rasterise(&shape, &grid);
        Scan { id, image: mask.map(|&inside| 50.0 + 100.0 * f32::from(inside)), shape, mask }
    };
    Scans(contours(count).into_iter().zip((0..).step_by(2)).map(picture).collect())
}

fn settings(starts: Starts) -> Settings {
    let appearance = ProfileOptions::default().into();
    Settings { models: vec![Kind::Pdm, Kind::Ddm], segment: Some(starts), appearance, ..Settings::default() }
}

#[test]
fn searching_beats_the_baseline_and_the_files_agree() {
    let split = Split::Folds(FoldCount::Exactly(2));
    let comparison = compare(&pictures(12), split, &settings(Starts::MeanPose), &Silent).unwrap();
    let (summary, dir) = (comparison.summary(), tempfile::tempdir().unwrap());
    comparison.write(dir.path()).unwrap();
    let without_parts = REPORT_FILES.iter().filter(|name| !name.contains("parts")).count();
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), without_parts + 1, "these and the record");
    let read = |name: &str| fs::read_to_string(dir.path().join(name)).unwrap();

    let table = read("segmentation.csv");
    assert!(table.starts_with("model,fold,id,status,dice,hausdorff,hd95,mean_distance,size_error,seconds"));
    let segmentation = summary.segmentation.as_ref().unwrap();
    let [pdm, ddm, none] = ["pdm", "ddm", "none"].map(|name| segmentation.score(name).unwrap());
    for score in [pdm, ddm, none] {
        let rows = table.lines().map(|line| line.split(',').collect::<Vec<_>>());
        let dice: Vec<f64> =
            rows.filter(|row| row[0] == score.model).map(|row| row[4].parse().unwrap()).collect();
        assert!(dice.len() == 12 && (dice.iter().sum::<f64>() / 12.0 - score.dice.mean).abs() < 1e-12);
    }
    assert!(pdm.dice.mean > 0.95 && ddm.dice.mean > 0.95 && none.dice_difference.unwrap().high < 0.0);
    assert_eq!(pdm.by_iteration[0], *none.by_iteration.last().unwrap());
    assert!(pdm.by_iteration.last().unwrap().mean < 0.5 * pdm.by_iteration[0].mean);
    assert_eq!(read("report.html").matches("<figcaption>median: ").count(), 2);
    assert!(summary.to_string().contains("no search"));
}

#[test]
fn a_failure_counts_in_the_means() {
    let mut training = pictures(8);
    let mut test = Scans(training.0.split_off(6));
    test.0[0].image.values.fill(0.0);
    let comparison = compare(&training, Split::Test(&test), &settings(Starts::MeanPose), &Silent).unwrap();
    let pdm = comparison.summary().segmentation.unwrap().scores.remove(0);
    assert_eq!((pdm.searches, pdm.failed, pdm.worst_dice), (2, 1, 0.0));
    assert!((0.45..0.5).contains(&pdm.dice.mean) && pdm.hausdorff.mean > 90.0 && pdm.size_error.mean > 0.5);
}

#[test]
fn offset_starts_follow_the_truth() {
    let baseline = |distance: f64, offset: f64| {
        let mut training = pictures(7);
        let mut test = Scans(training.0.split_off(6));
        let scan = &mut test.0[0];
        scan.shape = scan.shape.transformed(&Pose { shift: [distance, 0.0].into(), ..Pose::identity() });
        let comparison = compare(&training, Split::Test(&test), &settings(Starts::Offset(offset)), &Silent);
        comparison.unwrap().summary().segmentation.unwrap().score("none").unwrap().clone()
    };
    let (centred, off, moved) = (baseline(0.0, 0.0), baseline(0.0, 5.0), baseline(20.0, 5.0));
    assert_eq!(off.searches, 4);
    assert!((off.hausdorff.mean - moved.hausdorff.mean).abs() < 1e-3);
    assert!((2.0..=5.0).contains(&(off.hausdorff.mean - centred.hausdorff.mean)));
}

#[test]
fn segmentation_needs_images() {
    let (with, without) = (pictures(4), contours(4));
    for (cases, test) in [(&with as &dyn Cases<2>, &without as &dyn Cases<2>), (&without, &with)] {
        let refusal = compare(cases, Split::Test(test), &settings(Starts::MeanPose), &Silent).err().unwrap();
        assert!(refusal.to_string().contains("needs an image"));
    }
}

#[test]
fn written_scans_read_back_as_a_data_set() {
    let (scans, dir) = (pictures(3), tempfile::tempdir().unwrap());
    scans.write(dir.path()).unwrap();
    let data = read_data(dir.path().join("all.csv"), &ReadOptions::default(), &Silent).unwrap();
    let Data::Plane(read) = data else { panic!("not 2D") };
    assert_eq!((read.count(), read.id(2)), (3, scans.id(2)));
    assert_eq!(read.image(2).unwrap(), scans.image(2).unwrap());
    assert_eq!(read.shape(2).unwrap().points, scans.0[2].shape.points);
}
