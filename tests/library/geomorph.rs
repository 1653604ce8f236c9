//! Agreement with geomorph and Morpho, on the sets in the folder `morphometrics` of `SHAPEFIT_DATA`.

use std::path::PathBuf;

use serde_json::Value;
use shapefit::align::Slide;
use shapefit::dataset::{Data, Missing, PointTables, PointsAs, read_data};
use shapefit::geometry::Vector;
use shapefit::stats::AnovaRow;
use shapefit::training::Cases;
use shapefit::{BuildOptions, Model, Morphometrics, ReadOptions, Silent, StatsOptions};

use crate::semilandmarks::long;
use crate::studies::Files;

fn path(name: &str) -> PathBuf {
    crate::real_data::path("morphometrics").join(name)
}

fn expected(pointer: &str) -> Value {
    let all: Value = serde_json::from_slice(&std::fs::read(path("expected/values.json")).unwrap()).unwrap();
    all.pointer(pointer).unwrap().clone()
}

fn model(set: &str, point_tables: PointTables) -> Model {
    let read = ReadOptions { point_tables, points_as: Some(PointsAs::Landmarks), ..Default::default() };
    Model::build(path(&format!("{set}.csv")), &BuildOptions { read, ..Default::default() }).unwrap()
}

fn study(set: &str, tables: PointTables, options: StatsOptions) -> Morphometrics {
    let read = ReadOptions { table: Some(path(&format!("{set}.traits.csv"))), ..Default::default() };
    let options = StatsOptions { read, permutations: 19, ..options };
    model(set, tables).stats(path(&format!("{set}.csv")), &options).unwrap().morphometrics().clone()
}

#[track_caller]
fn agrees(found: f64, expected: &Value) {
    assert!((found / expected.as_f64().unwrap() - 1.0).abs() < 5e-5, "{found} is not {expected}");
}

/// The last of the `expected` rows is the total.
fn agree(found: &[AnovaRow], expected: &Value) {
    assert_eq!(found.len() + 1, expected.as_array().unwrap().len());
    for (at, row) in found.iter().enumerate() {
        assert!(expected[at]["df"] == row.df && expected[at]["f"].is_null() == row.f.is_none(), "{row:?}");
        agrees(row.ss, &expected[at]["ss"]);
        row.f.into_iter().for_each(|f| agrees(f, &expected[at]["f"]));
    }
    agrees(found.iter().map(|row| row.ss).sum(), &expected[found.len()]["ss"]);
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn variance_shares_after_sliding_are_geomorphs() {
    let kinds = [("fixed", Slide::None), ("bending", Slide::Bending), ("procrustes", Slide::Procrustes)];
    for (set, count) in [("hummingbirds", 3), ("darters", 2)] {
        for (name, slide) in &kinds[..count] {
            let table = |kind: &str| {
                Some(path(&format!("{set}.{kind}.csv"))).filter(|file| file.exists()).map(Into::into)
            };
            let tables = PointTables {
                sliders: table("sliders"),
                surface_points: table("surface"),
                slide: Some(*slide),
                ..Default::default()
            };
            let (info, shares) = (model(set, tables).info(), expected(&format!("/{set}/shares_{name}")));
            let gap = |mode: usize| {
                (info.variances[mode] / info.total_variance - shares[mode].as_f64().unwrap()).abs()
            };
            let most = (0..5).map(gap).fold(0.0, f64::max);
            println!("{set}, {name}: shares within {most:.5}");
            assert!(most < if *slide == Slide::None { 5e-5 } else { 0.02 }, "{set}, {name}: {most}");
        }
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn linear_models_canonical_variates_and_pls_are_geomorphs() {
    let fitted = |terms: &str| {
        let options = StatsOptions {
            formula: terms.parse().ok(),
            classify: true,
            modes: Some(10),
            ..Default::default()
        };
        study("plethodon", Default::default(), options)
    };
    agree(&fitted("size*species").anova.unwrap().table, &expected("/plethodon/log_size_by_species"));
    let Morphometrics { anova: Some(anova), classification: Some(classes), .. } = fitted("species*site")
    else {
        panic!()
    };
    agree(&anova.table, &expected("/plethodon/species_by_site"));
    for group in &anova.pairwise[2].groups {
        agrees(group.disparity, &expected("/plethodon/procrustes_variance")[group.name.replace(':', ".")]);
    }
    let variates = expected("/plethodon/cva_on_ten_modes");
    agrees(classes.accuracy, &variates["left_out_accuracy"]);
    (0..3).for_each(|axis| agrees(classes.shares[axis], &variates["shares"][axis]));

    let header = csv::Reader::from_path(path("diet.traits.csv")).unwrap().headers().unwrap().clone();
    let options =
        StatsOptions { pls: header.iter().skip(1).map(String::from).collect(), ..Default::default() };
    agrees(
        study("diet", Default::default(), options).pls.unwrap().correlation,
        &expected("/diet/pls_correlation"),
    );
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn tables_of_symmetry_are_geomorphs() {
    let table = |set, tables| {
        study(set, tables, StatsOptions { symmetry: true, ..Default::default() }).symmetry.unwrap().table
    };
    agree(&table("mosquito", Default::default()), &expected("/mosquito/matching_symmetry"));

    // There, geomorph pools the replicates' error with the interaction.
    let mut rows =
        table("lizards", PointTables { pairs: Some(path("lizards.pairs.csv").into()), ..Default::default() });
    let error = rows.pop().unwrap();
    (rows[2].ss, rows[2].df, rows[2].f) = (rows[2].ss + error.ss, rows[2].df + error.df, None);
    let pooled = rows[2].ss / rows[2].df as f64;
    rows[..2].iter_mut().for_each(|row| row.f = Some(row.ss / row.df as f64 / pooled));
    agree(&rows, &expected("/lizards/object_symmetry"));
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn hidden_points_are_estimated_no_worse_than_by_geomorph() {
    let read = |path: PathBuf| {
        let options = ReadOptions { missing: Some(Missing::Estimate), ..Default::default() };
        let Data::Plane(cases) = read_data(path, &options, &Silent).unwrap() else { panic!("not 2D") };
        Vec::from_iter((0..cases.count()).map(|case| cases.shape(case).unwrap().points.clone()))
    };
    let hidden: Vec<[usize; 2]> =
        serde_json::from_value(expected("/plethodon/hidden_point_and_specimen")).unwrap();
    let whole = read(path("plethodon.csv"));
    let mut given = whole.clone();
    hidden.iter().for_each(|[point, case]| given[case - 1][point - 1].fill(f64::NAN));
    let found = read(Files::new(&long(&given)).0.path().join("all.csv"));
    let square = |[point, case]: &[usize; 2]| {
        let own = &whole[case - 1];
        let centre = own.iter().sum::<Vector<2>>() / own.len() as f64;
        (found[case - 1][point - 1] - own[point - 1]).norm_squared()
            / own.iter().map(|p| (p - centre).norm_squared()).sum::<f64>()
    };
    // That of a coordinate, over the centroid size.
    let error = (hidden.iter().map(square).sum::<f64>() / (2 * hidden.len()) as f64).sqrt();
    println!("hidden points: {error:.5}");
    assert!(error <= expected("/plethodon/missing_rms/tps").as_f64().unwrap(), "{error}");
}
