//! The landmark files of morphometrics programs, and tables as R saves them.

use shapefit::geometry::Vector;
use shapefit::training::Cases;
use shapefit::{Description, describe};

use crate::fixtures::*;

const POINTS: [[f64; 3]; 3] = [[1.5, -2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 0.25]];
const ROWS: &str = "1.5 -2 3\n4 5 6\n7 8 0.25\n";
const FIRST: &str = "1.5 -2 3 4 5 6 7 8 0.25";
const SECOND: &str = "1 -2 3 4 5 7 7 8 0.5";

/// Files of [`POINTS`] alone.
fn singles() -> Samples {
    let picked = POINTS
        .map(|[x, y, z]| format!(r#"<point x="{x}" y="{y}" z="{z}" active="1" name="p{x}"/>"#))
        .concat();
    let slicer = POINTS.map(|[x, y, z]| format!("1,{x},{y},{z},0,0,0,1,1,1,1,,,\r,2,0\n")).concat();
    let shown = POINTS.map(|point| format!(r#"{{"position": {point:?}}}"#)).join(",");
    let table = |header: &str, first: usize| {
        ROWS.lines().zip(first..).fold(format!("{header}\n"), |text, (row, at)| {
            text + &format!("\"{at}\",{}\n", row.replace(' ', ","))
        })
    };
    [
        ("a.pp", format!("<!DOCTYPE PickedPoints>\n<PickedPoints><DocumentData/>{picked}</PickedPoints>")),
        ("a.landmarkAscii", format!("# AmiraMesh 3D ASCII 2.0\ndefine Markers 3\nMarkers {{ float[3] Coordinates }} @1\n\n@1\n{ROWS}")),
        ("a.nts", format!("\"one skull\n1 3 3 0\n{ROWS}")),
        ("a.csv", table(r#""","V1","V2","V3""#, 1)),
        ("a.csv", table(r#""V1","V2","V3""#, 0)),
        ("a.fcsv", format!("# CoordinateSystem = LPS\n{slicer}")),
        ("a.mrk.json", format!(r#"{{"markups": [{{"coordinateUnits": "µm", "controlPoints": [{shown}]}}]}}"#)),
    ]
    .map(|(name, text)| (name, text.into_bytes()))
    .into()
}

/// Files of two specimens, `a` with [`POINTS`] and `b`.
fn pairs() -> Samples {
    let headings = String::from_iter((1..=9).map(|at| format!(" RawCoord{at}")));
    let morphologika = format!(
        "[individuals]\n2\n[landmarks]\n3\n[dimensions]\n3\n[names]\na\nb\n[labels]\nSex\n[labelvalues]\nf\nm\n\
         [rawpoints]\n'#1\n{ROWS}'#2\n1 -2 3\n4 5 7\n7 8 0.5\n"
    );
    [
        ("a.nts", format!("1 2L 9 1 -999 DIM=3\na b\n{ROWS}{SECOND}\n")),
        ("a.nts", format!("1 2b 9 0\na {FIRST}\nb {SECOND}\n").replace('.', ",")),
        ("a.txt", morphologika),
        ("a.txt", format!("Id{headings}\na {FIRST}\nb {SECOND}\n").replace(' ', "\t")),
        ("a.txt", format!("a {FIRST}\nb {SECOND}\n").replace(' ', "\t")),
    ]
    .map(|(name, text)| (name, text.into_bytes()))
    .into()
}

pub fn samples() -> Samples {
    [singles(), pairs()].concat()
}

#[test]
fn every_program_gives_the_same_points() {
    for (name, file) in singles() {
        assert_eq!(shape::<3>(name, file).boundary.points, POINTS.map(Vector::from), "{name}");
    }
    for (name, file) in pairs() {
        let (cases, _) = Folder::new().put(name, &file).space(name, &defaults());
        assert_eq!(
            (ids(&cases), &cases.shape(0).unwrap().points[..]),
            (vec!["a", "b"], &POINTS.map(Vector::from)[..])
        );
        assert_eq!(cases.entry(1).columns.get("sex").is_some_and(|sex| sex == "m"), file.starts_with(b"["));
    }
}

#[test]
fn a_point_that_nts_declares_missing_is_described_and_stops_a_build() {
    let (folder, notes) = (Folder::new(), Notes::default());
    folder.put("a.nts", format!("1 2L 9 1 9999\na b\n{FIRST}\n1 -2 3 9999 9999 9999 7 8 0.5"));
    assert_says(&folder.refusal("a.nts", &defaults()), &["specimen b, point 2 is missing"]);
    let described =
        describe(folder.path("a.nts"), &shapefit::InspectOptions { progress: &notes, ..Default::default() });
    assert!(matches!(described, Ok(Description::Data(set)) if set.points == [3, 3] && set.dimension == 3));
    assert_says(&notes.0.into_inner().unwrap(), &["b: point 2 is missing"]);
}

#[test]
fn rows_that_may_be_2d_or_3d_are_refused_unless_they_show_which() {
    let rows = |shift: f64| {
        let row = |case: usize| {
            (0..12).map(move |at| {
                format!("\t{}", ((at * at * 5 + case) % 7) as f64 + shift * (case * (at % 2)) as f64)
            })
        };
        String::from_iter((0..5).map(|case| format!("s{case}{}\n", String::from_iter(row(case)))))
    };
    assert_eq!(
        Folder::new().put("a.txt", rows(40.0)).plane("a.txt", &defaults()).0.shape(0).unwrap().points.len(),
        6
    );
    assert_says(&refusal("a.txt", rows(0.0)), &["6 points in 2D or 4 in 3D"]);
}

#[test]
fn a_tps_file_from_windows_keeps_its_accents_and_names_what_was_not_digitised() {
    let file = b"LM=3\n0 0\n4 0\n0 3\nID=ni\xf1o\nLM=0\nIMAGE=b.jpg\nID=b\nLM=3\n0 0\n5 0\n0 3\nID=c\n";
    let (cases, notes) = Folder::new().put("a.tps", file).plane("a.tps", &defaults());
    assert_eq!(ids(&cases), ["niño", "c"]);
    assert_says(&notes, &["left out: b (b.jpg)"]);
}
