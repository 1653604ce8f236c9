use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use shapefit::Silent;
use shapefit::dataset::{Data, ReadOptions, read_data};
use shapefit::geometry::{Boundary, Pose};
use shapefit::training::{Case, Cases, Kind, Options};
use shapefit_harness::{FoldCount, Settings, Split, compare, reproduce, synth};

use crate::fixtures::contours;

fn rows(path: &Path) -> Vec<csv::StringRecord> {
    csv::Reader::from_path(path).unwrap().records().map(Result::unwrap).collect()
}

#[test]
fn the_files_agree_with_each_other_and_ids_stay_text() {
    let mut cases = contours(3);
    (cases[0].id, cases[1].id) = ("<b>x".into(), "=1+1".into());
    let settings = Settings { title: "<i>set".into(), ..Settings::default() };
    let comparison = compare(&cases, Split::Folds(FoldCount::Auto), &settings, &Silent).unwrap();
    let dir = tempfile::tempdir().unwrap();
    comparison.write(dir.path()).unwrap();
    let file = |name: &str| dir.path().join(name);

    let page = fs::read_to_string(file("report.html")).unwrap();
    assert!(page.contains("&lt;b&gt;x") && !page.contains("<b>x") && !page.contains("<i>set"));
    assert!(page.contains(&comparison.summary().verdict.sentence));
    assert_eq!(page.matches("src=").count(), page.matches("src=\"data:").count());

    let table = fs::read_to_string(file("approximation.csv")).unwrap();
    assert!(table.starts_with("model,split,fold,modes,id,hausdorff,hd95,mean_distance\n"));
    assert!(table.contains(",'=1+1,") && !table.contains(",=1+1,"));
    let cases = rows(&file("approximation.csv"));
    // Three models, two splits, one mode and the floor, three cases.
    assert_eq!((cases.len(), rows(&file("fitted.csv")).len(), rows(&file("folds.csv")).len()), (36, 18, 3));
    for point in rows(&file("hausdorff.csv")) {
        let same =
            cases.iter().filter(|row| [&row[0], &row[1], &row[3]] == [&point[0], &point[1], &point[2]]);
        let mean = same.map(|row| row[5].parse::<f64>().unwrap()).sum::<f64>() / 3.0;
        assert!((mean - point[3].parse::<f64>().unwrap()).abs() < 1e-6, "{point:?}");
    }
    for plot in
        ["hausdorff", "hausdorff_fitted", "difference", "compactness", "generalisation", "specificity"]
    {
        assert!(fs::read_to_string(file(&format!("{plot}.svg"))).unwrap().contains("Number of modes"));
        assert!(!rows(&file(&format!("{plot}.csv"))).is_empty());
    }
    assert!(image::open(file("hausdorff.png")).unwrap().width() > 2000);
}

#[test]
fn surfaces_get_a_report_with_shaded_pictures() {
    let options = Options { points: Some(150), ..Options::default() };
    let settings = Settings { options, unit: Some("mm".into()), ..Settings::default() };
    let (training, test) = (synth::kidneys(3, 0), synth::kidneys(1, 1));
    let dir = tempfile::tempdir().unwrap();
    compare(&training, Split::Test(&test), &settings, &Silent).unwrap().write(dir.path()).unwrap();
    let page = fs::read_to_string(dir.path().join("report.html")).unwrap();
    // The domain thrice; and for each model, two modes thrice and one worst case twice.
    assert_eq!(page.matches("data:image/png").count(), 3 + 3 * (6 + 2));
    assert!(page.len() < 2_000_000);
}

#[test]
fn pictures_give_each_part_its_own_colour() {
    let beside = Pose { shift: [4.0, 0.5].into(), ..Pose::identity() };
    let pair = |two: &[Case<2>]| {
        Boundary::join([
            two[0].shape.clone().labelled(Some(1)),
            two[1].shape.transformed(&beside).labelled(Some(2)),
        ])
    };
    let cases = Case::numbered("pair", contours(6).chunks(2).map(pair));
    let settings = Settings { models: vec![Kind::Pdm], ..Settings::default() };
    let dir = tempfile::tempdir().unwrap();
    compare(&cases, Split::Folds(FoldCount::Auto), &settings, &Silent).unwrap().write(dir.path()).unwrap();
    let page = fs::read_to_string(dir.path().join("report.html")).unwrap();
    let figures = page.split("<figure><img src=\"data:image/svg+xml;base64,").skip(1);
    let fills = figures.map(|figure| {
        let svg =
            String::from_utf8(BASE64_STANDARD.decode(figure.split('"').next().unwrap()).unwrap()).unwrap();
        BTreeSet::from_iter(svg.split("fill=\"#").skip(1).map(|rest| &rest[..6])).len()
    });
    // One mode thrice, and three worst cases.
    assert_eq!(fills.collect::<Vec<_>>(), [2; 6]);
}

#[test]
fn written_contours_are_a_data_set() {
    let (dir, cases) = (tempfile::tempdir().unwrap(), contours(4));
    synth::write(dir.path(), &cases).unwrap();
    let Ok(Data::Plane(read)) = read_data(dir.path(), &ReadOptions::default(), &Silent) else { panic!() };
    assert_eq!(read.count(), 4);
    assert_eq!((read.id(3), &*read.shape(3).unwrap()), (cases[3].id.as_str(), &cases[3].shape));
}

#[test]
fn reproduce_names_missing_data_and_writes_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let refusal =
        reproduce(&dir.path().join("out"), Some(dir.path()), None, &Silent).unwrap_err().to_string();
    assert!(["hippocampus", "mouse-vertebra", "mandible"].iter().all(|set| refusal.contains(set)));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}
