//! The accuracy that the project publishes must not get worse.

use std::path::PathBuf;

use shapefit::Silent;
use shapefit::appearance::{LearnedOptions, ProfileOptions};
use shapefit::dataset::{Data, Dataset, ReadOptions, read_data};
use shapefit::image::{dice, rasterise};
use shapefit::search::SearchOptions;
use shapefit::segment::{Segmenter, Status};
use shapefit::training::{Cases, Kind, Options, Plan, build};
use shapefit_harness::study::{Hardship, TrainedSegmenter};
use shapefit_harness::synth::Contours;
use shapefit_harness::{FoldCount, Method, Modes, Role, Settings, Split, Summary, compare};

pub fn read(name: &str) -> Data {
    let folder = PathBuf::from(std::env::var_os("SHAPEFIT_DATA").expect("SHAPEFIT_DATA is not set"));
    read_data(folder.join(name), &ReadOptions::default(), &Silent).unwrap()
}

fn summary<const D: usize>(cases: &dyn Cases<D>, split: Split<D>, rival: Kind, points: usize) -> Summary {
    let options = Options { points: Some(points), ..Options::default() };
    let settings = Settings { models: vec![Kind::Pdm, rival], options, ..Settings::default() };
    compare(cases, split, &settings, &Silent).unwrap().summary()
}

/// The mean Hausdorff distance and the mean distance.
fn errors(summary: &Summary, model: &str, role: Role, modes: Modes) -> (f64, f64) {
    let error = summary.error(model, Method::Projected, role, modes).unwrap();
    (error.hausdorff.mean, error.mean_distance.mean)
}

#[test]
fn the_ddm_leads_on_the_papers_contours() {
    let unseen = Contours { count: 6, ..Contours::default() }.generate(1);
    let summary = summary(&Contours::default().generate(0), Split::Test(&unseen), Kind::Ddm, 64);
    assert_eq!(summary.setup.plan.given, Some(64));
    for modes in [8, 16] {
        let [pdm, ddm] =
            ["pdm", "ddm"].map(|model| errors(&summary, model, Role::Train, Modes::Count(modes)).0);
        assert!(ddm <= 0.8 * pdm, "{modes} modes: {ddm} against {pdm}");
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_hybrid_leads_on_mouse_vertebrae() {
    let Data::Plane(cases) = read("mouse-vertebra/all.csv") else { panic!("not 2D") };
    let summary = summary(&cases, Split::Folds(FoldCount::LeaveOneOut), Kind::Hybrid, 60);
    for (modes, full_strength) in [(8, 4.6), (16, 3.7)] {
        let [pdm, hybrid] =
            ["pdm", "hybrid"].map(|model| errors(&summary, model, Role::Test, Modes::Count(modes)).0);
        assert!(pdm <= full_strength && hybrid <= 0.9 * pdm, "{modes} modes: {hybrid} against {pdm}");
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn unseen_hippocampi_are_approximated_closely() {
    let [Data::Space(train), Data::Space(test)] = ["hippocampus/train.csv", "hippocampus/test.csv"].map(read)
    else {
        panic!("not 3D")
    };
    let summary = summary(&train, Split::Test(&test), Kind::Ddm, 1000);
    for (model, most) in [("pdm", (1.75, 0.30)), ("ddm", (1.85, 0.31))] {
        let (found, floor) = (
            errors(&summary, model, Role::Test, Modes::Count(40)),
            errors(&summary, model, Role::Test, Modes::Floor),
        );
        assert!(
            found.0 <= most.0 && found.1 <= most.1 && floor.0 <= 1.1,
            "{model}: {found:?}, floor {floor:?}"
        );
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_hybrid_matches_the_pdm_and_the_ddm_is_near() {
    for (set, points, ddm_ratio) in [("hippocampus", 1000, 1.03), ("mandible", 2000, 1.10)] {
        let [Data::Space(train), Data::Space(test)] =
            ["train", "test"].map(|split| read(&format!("{set}/{split}.csv")))
        else {
            panic!("not 3D")
        };
        for (kind, most) in [(Kind::Hybrid, 1.0), (Kind::Ddm, ddm_ratio)] {
            let summary = summary(&train, Split::Test(&test), kind, points);
            let [pdm, own] = [Kind::Pdm, kind]
                .map(|kind| errors(&summary, &kind.to_string(), Role::Test, Modes::Count(40)).0);
            assert!(own <= most * pdm, "{set}, {kind}: {own} against {pdm}");
        }
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn profiles_segment_unseen_scans() {
    for (set, kind, least) in [
        ("hippocampus", Kind::Pdm, 0.865),
        ("hippocampus", Kind::Ddm, 0.865),
        ("mandible", Kind::Hybrid, 0.85),
    ] {
        let [Data::Space(train), Data::Space(test)] =
            ["train", "test"].map(|split| read(&format!("{set}/{split}.csv")))
        else {
            panic!("not 3D")
        };
        let built =
            build(&train, kind, &Plan::new(&train, &Options::default(), &Silent).unwrap(), &Silent).unwrap();
        let segmenter = Segmenter::train(&built, &train, ProfileOptions::default(), &Silent).unwrap();
        let score = |index| {
            let image = test.image(index).unwrap();
            let start = segmenter.start(&built.model, &image);
            let found = segmenter.segment(&built.model, &image, start, SearchOptions::default()).unwrap();
            dice(&found.mask, &rasterise(&test.shape(index).unwrap(), &image.grid))
        };
        let mean = (0..test.count()).map(score).sum::<f64>() / test.count() as f64;
        assert!(mean >= least, "{set}, {kind}: {mean}");
    }
}

/// The default segmenter reaches a mean Dice, loses little of it in clutter or crops, and is not fooled by noise.
fn assert_learns<const D: usize>(train: &Dataset<D>, test: &Dataset<D>, least: f64) {
    let trained = TrainedSegmenter::train(train, LearnedOptions::default()).unwrap();
    let scores = |hardship| {
        (0..test.count()).map(|case| trained.score(test, case, hardship).unwrap()).collect::<Vec<_>>()
    };
    let [plain, clutter, crop] = [Hardship::None, Hardship::Clutter, Hardship::Crop].map(scores);
    let mean = plain.iter().map(|score| score.dice[0]).sum::<f64>() / test.count() as f64;
    assert!(mean >= least, "{mean}");
    for harder in [clutter, crop] {
        let losses: Vec<_> = plain.iter().zip(&harder).map(|(a, b)| a.dice[0] - b.dice[0]).collect();
        assert!(losses.iter().sum::<f64>() <= 0.01 * test.count() as f64, "{losses:?}");
    }
    assert!((0..3).all(|case| trained.score(test, case, Hardship::Noise).unwrap().status != Status::Ok));
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_learned_appearance_finds_and_segments_unseen_images() {
    for (set, manifest, least) in
        [("hippocampus", "train10", 0.885), ("fetal-head", "train", 0.975), ("ventricle", "train", 0.94)]
    {
        match [manifest, "test"].map(|split| read(&format!("{set}/{split}.csv"))) {
            [Data::Plane(train), Data::Plane(test)] => assert_learns(&train, &test, least),
            [Data::Space(train), Data::Space(test)] => assert_learns(&train, &test, least),
            _ => panic!("{set} differs in dimension"),
        }
    }
}
