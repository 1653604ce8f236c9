//! Sliding, traced curves, missing points and mirrored pairs, from files to a model.

use std::fmt::Write;

use rand::RngExt;
use shapefit::align::Slide;
use shapefit::dataset::{Missing, PointTable, PointTables};
use shapefit::geometry::{Pose, Vector};
use shapefit::{BuildOptions, Model, ProjectOptions, ReadOptions, StatsOptions, Study};

use crate::shapes::*;
use crate::studies::Files;

pub fn table<const N: usize>(rows: impl IntoIterator<Item = [usize; N]>) -> Option<PointTable> {
    Some(PointTable::Rows(rows.into_iter().map(|row| row.map(|point| point.to_string()).to_vec()).collect()))
}

/// A long table of some specimens, in which NaN is written as NA.
pub fn long<const D: usize>(specimens: &[Vec<Vector<D>>]) -> String {
    let mut text = format!("id,{}\n", ["x", "y", "z"][..D].join(","));
    for (case, point) in
        specimens.iter().enumerate().flat_map(|(case, own)| own.iter().map(move |point| (case, point)))
    {
        writeln!(text, "s{case}{}", String::from_iter(point.iter().map(|x| format!(",{x}")))).unwrap();
    }
    text.replace("NaN", "NA")
}

fn build(files: &Files, name: &str, read: ReadOptions) -> shapefit::Result<Model> {
    Model::build(files.0.path().join(name), &BuildOptions { read, ..Default::default() })
}

fn with(point_tables: PointTables) -> ReadOptions {
    ReadOptions { point_tables, ..Default::default() }
}

/// The place at `t`, from 0 to 1, along an arch of this `height`.
fn arch(height: f64, t: f64) -> Vector<2> {
    Vector::from([10.0 * t, height * t * (1.0 - t) * (4.0 + 2.0 * t)])
}

/// Three landmarks, and an arch of `count` points that are spaced as `skew` says.
fn arched(height: f64, count: usize, skew: f64) -> Vec<Vector<2>> {
    let along = |at: usize| at as f64 / (count - 1) as f64;
    let curve = (0..count).map(|at| arch(height, along(at) + skew * along(at) * (1.0 - along(at))));
    [[1.0, -3.0], [5.0, -4.0], [9.5, -2.0]].map(Vector::from).into_iter().chain(curve).collect()
}

fn height(case: usize) -> f64 {
    2.0 + 0.03 * case as f64
}

/// How closely the first scores go with the heights.
fn correlation_with_height(model: &Model) -> f64 {
    let cases = &model.review().unwrap().cases;
    let (x, y): (Vec<_>, Vec<_>) =
        cases.iter().map(|case| (case.quality.scores[0], height(case.quality.index))).unzip();
    let [x, y] = [x, y].map(nalgebra::DVector::from).map(|own| own.add_scalar(-own.mean()).normalize());
    x.dot(&y).abs()
}

#[test]
fn sliding_takes_out_how_a_curve_was_spaced() {
    let mut random = random(1);
    let specimen =
        |case: usize| rigid(&mut random).apply_all(&arched(height(case), 14, random.random_range(-0.2..0.2)));
    let files = Files::new(&long(&Vec::from_iter((0..20).map(specimen))));
    let sliders = table((5..=16).map(|at| [at - 1, at, at + 1]));
    let by = |slide| {
        build(
            &files,
            "all.csv",
            with(PointTables {
                sliders: sliders.clone(),
                slide: Some(slide),
                recentre: slide != Slide::None,
                ..Default::default()
            }),
        )
    };
    assert!(correlation_with_height(&by(Slide::None).unwrap()) < 0.7);
    for slide in [Slide::Bending, Slide::Procrustes] {
        let model = by(slide).unwrap();
        assert!(correlation_with_height(&model) > 0.98, "{slide:?}");

        // New specimens slide against the model, also once it is loaded again.
        let loaded = Model::from_bytes(model.to_bytes().unwrap()).unwrap();
        let score = |model: &Model, skew: f64| {
            files.put("new.csv", long(&[arched(height(17), 14, skew)]));
            model.project(files.0.path().join("new.csv"), &Default::default()).unwrap().summary.scores[0]
        };
        assert_eq!(score(&model, 0.15), score(&loaded, 0.15));
        assert!(
            (score(&loaded, 0.15) - score(&loaded, -0.15)).abs() < 0.2 && score(&loaded, 0.0).abs() > 1.0,
            "{slide:?}"
        );
    }
}

#[test]
fn the_points_of_a_surface_slide_within_it() {
    let mut random = random(2);
    let mut dome = |case: usize| {
        let drift = 0.08 * vector::<2>(&mut random);
        let point = |at: usize| {
            let (x, y) = ((at % 9) as f64 / 4.0 - 1.0, (at / 9) as f64 / 4.0 - 1.0);
            let [x, y] = (Vector::from([x, y]) + drift * (1.0 - x * x) * (1.0 - y * y)).into();
            Vector::from([1.3 * x, y, 0.15 * height(case) * (1.0 - x * x) * (1.0 - y * y) + 0.2 * x * x])
        };
        rigid(&mut random).apply_all(&Vec::from_iter((0..81).map(point)))
    };
    let files = Files::new(&long(&Vec::from_iter((0..20).map(&mut dome))));
    let inner =
        (0..81).filter(|at| (1..8).contains(&(at % 9)) && (1..8).contains(&(at / 9))).map(|at| [at + 1]);
    let slid = with(PointTables { surface_points: table(inner), recentre: true, ..Default::default() });
    assert!(correlation_with_height(&build(&files, "all.csv", ReadOptions::default()).unwrap()) < 0.7);
    assert!(correlation_with_height(&build(&files, "all.csv", slid).unwrap()) > 0.98);
}

#[test]
fn traced_curves_are_resampled_turned_the_usual_way_and_slid() {
    let (files, mut tps) = (Files::new(""), String::new());
    std::fs::create_dir(files.0.path().join("slicer")).unwrap();
    for case in 0..9 {
        let mut points = arched(height(case), 11 + case % 3 * 2, 0.3 - 0.2 * (case % 4) as f64);
        if case == 4 {
            points[3..].reverse();
        }
        let lines = |some: &[Vector<2>]| {
            String::from_iter(some.iter().map(|p| format!("{} {}\n", p.x + 20.0, p.y + 20.0)))
        };
        write!(
            tps,
            "LM=3\n{}CURVES=1\nPOINTS={}\n{}ID=s{case}\n",
            lines(&points[..3]),
            points.len() - 3,
            lines(&points[3..])
        )
        .unwrap();
        let markup = |kind: &str, some: &[Vector<2>]| {
            let points = some.iter().map(|p| serde_json::json!({ "position": [p.x, p.y, 0.05 * p.y * p.y] }));
            serde_json::json!({ "type": kind, "coordinateSystem": "LPS", "controlPoints": Vec::from_iter(points) })
        };
        let markups = serde_json::json!({ "markups": [markup("Curve", &points[3..]), markup("Fiducial", &points[..3])] });
        files.put(&format!("slicer/s{case}.mrk.json"), markups.to_string());
    }
    files.put("all.tps", tps);
    for name in ["all.tps", "slicer"] {
        let model = build(&files, name, ReadOptions::default()).unwrap();
        assert_eq!((model.info().points, model.info().conventions.scheme.sliders.len()), (16, 11), "{name}");
        assert_eq!(
            model.review().unwrap().found(|finding| *finding == shapefit::Finding::CurveReversed(1)),
            ["s4"]
        );
        assert!(correlation_with_height(&model) > 0.99, "{name}");
        let study = model.stats(files.0.path().join(name), &Default::default()).unwrap();
        let built = model.review().unwrap().cases.iter().find(|case| case.id == "s4").unwrap();
        assert!((study.scores()[[4, 0]] - built.quality.scores[0]).abs() < 1e-6, "{name}");
    }
    // A model of the landmarks alone takes no notice of the curves.
    files.put(
        "all.csv",
        long(&Vec::from_iter((0..4).map(|case| arched(height(case), 3, 0.0)[..3].to_vec())))
            .replace("s0,1,", "s0,2,"),
    );
    let alone = build(
        &files,
        "all.csv",
        ReadOptions { points_as: Some(shapefit::dataset::PointsAs::Landmarks), ..Default::default() },
    )
    .unwrap();
    assert_eq!(
        alone.project_all(files.0.path().join("all.tps"), &Default::default()).unwrap().done().count(),
        9
    );
}

#[test]
fn tables_that_do_not_fit_the_landmarks_are_refused() {
    let files = Files::new(&long(&Vec::from_iter((0..5).map(|case| arched(height(case), 6, 0.0)))));
    for (tables, cause) in [
        (PointTables { sliders: table([[0, 1, 2]]), ..Default::default() }, "nor a number from 1 to 9"),
        (
            PointTables { sliders: table([[4, 5, 6], [6, 5, 4]]), ..Default::default() },
            "point 5 is listed twice",
        ),
        (PointTables { sliders: table([[4, 5]]), ..Default::default() }, "needs 3"),
        (PointTables { surface_points: table([[5]]), ..Default::default() }, "is for 3D"),
        (PointTables { slide: Some(Slide::Procrustes), ..Default::default() }, "no semilandmarks"),
        (PointTables { pairs: table([[1, 7]]), ..Default::default() }, "not symmetric"),
    ] {
        let message = build(&files, "all.csv", with(tables)).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn missing_points_are_estimated_in_training_and_in_new_specimens() {
    let mut random = random(3);
    let whole =
        Vec::from_iter((0..31).map(|case| rigid(&mut random).apply_all(&arched(height(2 * case), 7, 0.0))));
    let mut given = whole.clone();
    [(0, 6), (0, 1), (29, 7), (30, 6)]
        .into_iter()
        .for_each(|(case, point)| given[case][point].fill(f64::NAN));
    let files = Files::new(&long(&given[..30]));
    files.put("new.csv", long(&given[30..]));
    assert!(build(&files, "all.csv", ReadOptions::default()).is_err());

    let read = ReadOptions { missing: Some(Missing::Estimate), ..Default::default() };
    let model = build(&files, "all.csv", read.clone()).unwrap();
    assert_eq!(
        model.review().unwrap().found(|finding| *finding == shapefit::Finding::Estimated),
        ["s0", "s29"]
    );
    let Study::Plane(study) = files.study(&model, &StatsOptions { read: read.clone(), ..Default::default() })
    else {
        panic!()
    };
    assert!(study.estimated[0] == ["2", "7"] && study.estimated[1].is_empty());
    let options = ProjectOptions { read, ..Default::default() };
    let new = model.project(files.0.path().join("new.csv"), &options).unwrap();
    // The top of this arch lies 1.2 from the mean's.
    let found = Vector::from([0, 1].map(|k| new.shape.points[[6, k]]));
    assert!((found - whole[30][6]).norm() < 0.05 && new.summary.findings.estimated == ["7"]);

    given.iter_mut().for_each(|own| own[2].fill(f64::NAN));
    files.put("all.csv", long(&given));
    assert!(
        build(&files, "all.csv", options.read)
            .err()
            .unwrap()
            .to_string()
            .contains("point 3 is missing in every")
    );
}

pub const PAIRS: [[usize; 2]; 4] = [[1, 2], [3, 4], [5, 6], [7, 8]];

/// Four pairs of landmarks and three on the midline, whose mirror image in x is itself.
pub fn skull() -> Vec<Vector<3>> {
    let pairs = [[3.0, 0.0, 0.0], [2.0, 5.0, 1.0], [4.0, -3.0, 3.0], [1.5, 8.0, -2.0]];
    let midline = [[0.0, 11.0, 0.0], [0.0, -5.0, -2.0], [0.0, 2.0, 5.0]];
    pairs.into_iter().flat_map(|[x, y, z]| [[x, y, z], [-x, y, z]]).chain(midline).map(Vector::from).collect()
}

#[test]
fn a_mirrored_specimen_has_its_pairs_swapped_or_is_refused() {
    let (files, mut random) = (Files::new(""), random(4));
    let mut manifest = "shape,mirror\n".to_owned();
    for case in 0..8 {
        let own = Vec::from_iter(skull().iter().map(|point| point + 0.1 * vector::<3>(&mut random)));
        let mut image = Pose::mirror().apply_all(&own);
        PAIRS.iter().for_each(|[left, right]| image.swap(left - 1, right - 1));
        files.put(&format!("own{case}.csv"), long(&[own]));
        files.put(&format!("image{case}.csv"), long(&[image]));
        manifest += &format!("own{case}.csv,no\nimage{case}.csv,yes\n");
    }
    files.put("all.csv", manifest);
    assert!(
        build(&files, "all.csv", ReadOptions::default())
            .err()
            .unwrap()
            .to_string()
            .contains("must then change places")
    );

    let model =
        build(&files, "all.csv", with(PointTables { pairs: table(PAIRS), ..Default::default() })).unwrap();
    let scores = files.study(&model, &Default::default()).scores();
    assert!(model.info().modes == 7 && (&scores.row(0) - &scores.row(1)).iter().all(|gap| gap.abs() < 1e-6));
    // The result goes back to the specimen's own sides.
    let mirrored =
        ProjectOptions { read: ReadOptions { mirror: true, ..Default::default() }, ..Default::default() };
    let [plain, back] = [("own0.csv", &ProjectOptions::default()), ("image0.csv", &mirrored)]
        .map(|(name, options)| model.project(files.0.path().join(name), options).unwrap().shape.points);
    assert!((back[[0, 0]] + plain[[1, 0]]).abs() < 1e-6 && back[[0, 0]] > 2.0);
}
