//! The formats of landmarks other than the plain and the long CSV.

use shapefit::dataset::Dataset;
use shapefit::geometry::Vector;
use shapefit::training::Cases;

use crate::fixtures::*;
use crate::masks::{block, grey};

const POINTS: [[f64; 3]; 3] = [[1.5, -2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 0.25]];
const FCSV: &str = "# Markups fiducial file version = 5.6\n# CoordinateSystem = LPS\n\
    # columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n\
    1,1.5,-2,3,0,0,0,1,1,1,0,\"tip, left\",,,2,0\n2,4,5,6,0,0,0,1,1,1,0,b,,,2,0\n3,7,8,0.25,0,0,0,1,1,1,0,c,,,2,0\n";
const MARKUPS: &str = r#"{"markups": [{"coordinateSystem": "RAS", "coordinateUnits": ["um", "UCUM", "micrometer"],
    "controlPoints": [{"label": "a", "position": [-1500, 2000, 3000]}, {"label": "b", "position": [-4e3, -5e3, 6e3]},
    {"label": "c", "position": [-7000, -8000, 250], "positionStatus": "defined"}]}]}"#;
const TPS: &str = "LM=3\n2 4\n6 4\n2 10\nIMAGE=C:\\photos\\one.png\nID=a\nSCALE=0.5\n\n\
                   LM=3\n1 2\n5 2\n1 9\nIMAGE=two.png\nID=b\nSCALE=2\n";
const WIDE: &str = "name,sex,X1,Y1,X2,Y2,X3,Y3\na,f,1,2,3,2,1,5\nb,m,2,4,10,4,2,18\n";

/// [`POINTS`] in each format.
fn in_space() -> Samples {
    let old = "# Fiducial List file\n# columns = label,x,y,z,sel,vis\na,-1.5,2,3,1,1\nb,-4,-5,6,1,1\nc,-7,-8,0.25,1,1";
    [
        ("a.fcsv", FCSV.to_owned()),
        ("a.fcsv", old.to_owned()),
        ("a.csv", format!("# CoordinateSystem = 0\n{old}")),
        ("a.csv", "label,r,a,s,defined\na,-1.5,2,3,1\nb,-4,-5,6,1\nc,-7,-8,0.25,1".to_owned()),
        ("a.mrk.json", MARKUPS.to_owned()),
        ("a.json", MARKUPS.to_owned()),
        (
            "a.json",
            serde_json::json!(POINTS.map(|p| serde_json::json!({ "id": "", "coordinates": p }))).to_string(),
        ),
        ("a.particles", "1.5 -2 3 \r\n4 5 6 \r\n7 8 2.5e-1 \r\n".to_owned()),
        ("a.txt", "1.5\t-2\t3\n4\t5\t6\n7\t8\t0.25".to_owned()),
        ("a.pts", "Version 1.0\n3\nS0 1.5 -2 3\nS1 4 5 6\nS2 7 8 0.25".to_owned()),
        ("a.tps", "lm=3\tskull\n1.5 -2 3\n4 5 6\n7 8 0.25".to_owned()),
        ("a.tps", "LM3=3\n3 -4 6\n8 10 12\n14 16 0,5\nSCALE=0,5".to_owned()),
        ("a.csv", "id,a.x,a.y,a.z,b.x,b.y,b.z,c.x,c.y,c.z\nq,1.5,-2,3,4,5,6,7,8,0.25".to_owned()),
    ]
    .map(|(name, text)| (name, text.into_bytes()))
    .into()
}

pub fn samples() -> Samples {
    let flat = [("a.tps", TPS), ("a.csv", WIDE), ("a.pts", "version: 1\nn_points: 3\n{\n1 2\n3 4\n5 9\n}\n")];
    in_space().into_iter().chain(flat.map(|(name, text)| (name, text.into()))).collect()
}

fn points<const D: usize>(cases: &Dataset<D>) -> Vec<Vec<[f64; D]>> {
    (0..cases.count())
        .map(|case| cases.shape(case).unwrap().points.iter().map(|&point| point.into()).collect())
        .collect()
}

const SCALED: [[[f64; 2]; 3]; 2] =
    [[[1.0, 2.0], [3.0, 2.0], [1.0, 5.0]], [[2.0, 4.0], [10.0, 4.0], [2.0, 18.0]]];

#[test]
fn every_format_gives_the_same_points_in_lps_and_millimetres() {
    for (name, file) in in_space() {
        assert_eq!(
            shape::<3>(name, &file).boundary.points,
            POINTS.map(Vector::from),
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
}

#[test]
fn tps_and_wide_tables_are_data_sets_however_they_are_typed() {
    for (name, file) in [
        ("all.tps", TPS.to_owned()),
        (
            "all.TPS",
            TPS.replace('\n', "\r\n")
                .to_lowercase()
                .replace("id=", "ID = ")
                .replace("0.5", "0,5")
                .replace("2 4", "2,0\t4,0"),
        ),
        ("all.csv", WIDE.to_owned()),
        (
            "all.txt",
            format!("Wings of 2021\n\n{}", WIDE.replace(',', "\t").replace('X', "x_").replace('Y', "y_")),
        ),
        ("all.csv", "id;x3;x1;x2;y3;y1;y2\na;1;1;3;5;2;2,0\nb;2;2;10;18;4;4".to_owned()),
    ] {
        let (cases, _) = Folder::new().put(name, &file).plane(name, &defaults());
        assert_eq!((ids(&cases), points(&cases)), (vec!["a", "b"], SCALED.map(Vec::from).to_vec()), "{file}");
    }
    assert_eq!(
        Folder::new().put("all.csv", WIDE).plane("all.csv", &defaults()).0.entry(1).columns["sex"],
        "m"
    );
    let folder = Folder::new();
    folder
        .put("one.tps", TPS)
        .put("two.tps", TPS.replace("ID=b", "ID=a"))
        .put("README.txt", "Taken in 2021, at 20 cm.");
    assert_eq!(ids(&folder.plane("", &defaults()).0), ["one_a", "one_b", "two_one", "two_two"]);
}

#[test]
fn what_became_of_curves_is_said() {
    let curve = "CURVES=1\nPOINTS=2\n20 20\n30 20\nIMAGE";
    for (file, count, note) in [
        (TPS.replace("IMAGE", curve), 5, "added after the landmarks"),
        (TPS.replacen("IMAGE", curve, 1), 3, "curves were left out"),
        (TPS.replace("LM=3", "LM=0\nCURVES=1\nPOINTS=3"), 3, "those of the curves"),
    ] {
        let (cases, notes) = Folder::new().put("a.tps", file).plane("a.tps", &defaults());
        assert_eq!(points(&cases)[0].len(), count);
        assert_says(&notes, &[note]);
    }
}

#[test]
fn a_missing_landmark_or_scale_names_the_specimen_and_the_point() {
    for (name, file, cause) in [
        ("a.tps", TPS.replace("5 2", "-1.0 -1.0"), "specimen b, point 2, on line 11: it is missing"),
        ("a.tps", TPS.replace("5 2", "NA NA"), "specimen b, point 2, on line 11: it is missing"),
        ("a.tps", TPS.replace("5 2\n", ""), "specimen b, point 3 is missing"),
        ("a.tps", TPS.replace("LM=3\n1 2", "LM=4\n0 0\n1 2"), "specimen a: it has 3 landmarks"),
        ("a.tps", TPS.replace("SCALE=2", ""), "specimen b has no SCALE, but specimen a has"),
        ("a.csv", WIDE.replace("10,4", "10,"), "specimen b, point 2: its y is missing"),
        ("a.csv", format!("{WIDE}Total,,3,6,13,6,3,23"), "line 4: \"Total\" looks like a summary"),
        (
            "a.csv",
            "name,x,y\na,0,0\nb,4,0\nc,4,3\nTotal,8,3\n".to_owned(),
            "line 5: \"Total\" looks like a summary",
        ),
        ("a.fcsv", FCSV.replace("b,,,2", "b,,,0"), "point 2 (b) is missing"),
        ("a.mrk.json", MARKUPS.replace("defined", "undefined"), "point 3 (c) is missing"),
        ("a.pts", "n_points: 4\n{\n1 2\n3 4\n5 9\n}".to_owned(), "claims 4 points, but has 3"),
        ("a.particles", "1 2 3\n4 5\n".to_owned(), "line 2: point 2: it has 2 coordinates"),
    ] {
        assert_says(&refusal(name, file), &[cause]);
    }
}

#[test]
fn points_lie_on_their_image_where_they_were_placed() {
    let on_image = |cases: &Dataset<2>, case: usize, points: &[Vector<2>]| {
        cases.image(case).unwrap().grid.to_world.inverse().apply_all(points)
    };
    let folder = Folder::new();
    folder.put("tps/all.tps", TPS).put("tps/one.png", grey(block)).put("tps/two.png", grey(block));
    let (cases, _) = folder.plane("tps", &defaults());
    assert_eq!(points(&cases)[0][0], [1.0, 13.5]);
    assert_eq!(
        on_image(&cases, 1, &cases.shape(1).unwrap().points),
        [[1.0, 29.0], [5.0, 29.0], [1.0, 22.0]].map(Vector::from)
    );

    folder.put("pts/a.pts", "version: 1\nn_points: 3\n{\n9 4\n24 4\n9 12\n}").put("pts/a.png", grey(block));
    let corners = [[8.0, 3.0], [23.0, 3.0], [8.0, 11.0]].map(Vector::from);
    let (cases, _) = folder.plane("pts", &defaults());
    assert_eq!(on_image(&cases, 0, &cases.shape(0).unwrap().points), corners);

    folder.put("marks.tps", "LM=3\n8 28\n23 28\n8 20\nSCALE=9");
    folder.put("all.csv", "shape,image,landmarks,spacing\npts/a.png,pts/a.png,marks.tps,0.5");
    let (cases, _) = folder.plane("all.csv", &defaults());
    assert_eq!(on_image(&cases, 0, &cases.shape(0).unwrap().anchors), corners);

    folder.put("all.csv", "id,shape,image\na,marks.tps,pts/a.png\nb,marks.tps,");
    assert_says(&folder.refusal("all.csv", &defaults()), &["case b has no image"]);
}

#[test]
fn a_shapeworks_folder_gives_each_case_once_from_its_local_particles() {
    let folder = Folder::new();
    for case in ["a", "b"] {
        folder.put(&format!("{case}_local.particles"), "1.5 -2 3\n4 5 6\n7 8 0.25");
        folder.put(&format!("{case}_world.particles"), "0 0 0\n1 0 0\n0 1 0");
    }
    assert_eq!(points(&folder.space("", &defaults()).0), [POINTS; 2]);
}

#[test]
fn slicers_points_are_matched_by_given_names_but_not_by_counted_ones() {
    for (names, is_reordered) in [(["a", "b", "c"], true), (["F-1", "F-2", "F-3"], false)] {
        let file = |order: [usize; 3]| {
            order
                .map(|at| format!("{},{at},1,0,1\n", names[at]))
                .into_iter()
                .fold("label,l,p,s,defined\n".to_owned(), |all, row| all + &row)
        };
        let folder = Folder::new();
        folder.put("a.csv", file([0, 1, 2])).put("b.csv", file([0, 1, 2])).put("c.csv", file([2, 0, 1]));
        let all = points(&folder.space("", &defaults()).0);
        assert_eq!(all[2] == all[0], is_reordered);
    }
}
