use shapefit::dataset::{PointsAs, ReadOptions};
use shapefit::geometry::{Boundary, Vector};
use shapefit::io::shape_bytes;
use shapefit::training::Cases;

use crate::fixtures::*;

#[test]
fn a_spreadsheets_csv_gives_the_same_points() {
    let expected = [[1.5, -2.0], [4.25, 0.0], [3.0, 7.125]].map(Vector::from);
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let files = [
        "x,y\n1.5,-2\n4.25,0\n3,7.125".into(),
        "1.5,-2\n4.25,0\n3,7.125\n".into(),
        "# x y\n1.5  -2\n 4.25 0\n3 7.125e0\n".into(),
        "\u{feff}Skull 3, left;;\r\n;;\r\nX;Y;\r\n1,5;-2;\r\n;;\r\n4,25;0;\r\n3;7,125;\r\n".into(),
        "Pos_X_px,Pos_Y_px\n1.5,-2\n4.25,0\n3,7.125".into(),
        "name,V1,V2\nnose,1.5,-2\near,4.25,0\nchin,3,7.125".into(),
        "1,5;-2\n4,25;0\n3;7,125\n".into(),
        "y, x\r\"−2\",\"1,5\"\r0,\"4,25\"\r\"7,125\",3".into(),
        ",x,y\n0,1.5,-2\n1,4.25,0\n2,3,7.125".into(),
        "id,x,y\nnose,1.5,-2\near,4.25,0\nchin,3,7.125".into(),
        "nose,1.5,-2\near,4.25,0\nchin,3,7.125".into(),
        "landmark,x,y\n10,3,7.125\n1,1.5,-2\n2,4.25,0".into(),
        "x (m),y (m)\n0.0015,-0.002\n0.00425,0\n0.003,0.007125".into(),
        utf16("\u{feff}x\ty\n1.5\t-2\n4.25\t0\n3\t7.125"),
    ];
    for file in files {
        let points = shape::<2>("a.csv", &file).boundary.points;
        let agree = points.len() == 3 && points.iter().zip(&expected).all(|(a, b)| (a - b).norm() < 1e-12);
        assert!(agree, "{points:?} from {}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn a_doubtful_csv_is_refused_with_the_cause() {
    let files = [
        ("x,y\n1,2\n\n3,NA\n5,9", "line 4: point 2: its y is missing"),
        ("NA,NA\n1,2\n3,4\n5,9", "line 1: point 1: its x is missing"),
        ("x,y\n1,2\n3,4o\n5,9", "\"4o\" is not a number"),
        ("x,y\n\"1,234\",2\n3,4\n5,9", "thousands"),
        ("x,y\n1,5,2,5\n3,4\n5,9", "line 2 has 4 cells"),
        (",0,1\n0,1.5,2\n1,3,4\n2,5,9", "columns are not clear"),
        ("0,1\n1.5,2.5\n3.5,4.5\n5.5,9.5", "a point or a header"),
        ("row,col\n1.5,2\n3,4\n5,9", "line 1: \"row, col\" does not say which columns are x"),
        ("y_px,x_px\n1.5,2\n3,4\n5,9", "which columns"),
        ("R,A,S\n1.5,2,1\n3,4,1\n5,9,2", "which columns"),
        ("specimen,landmark,x\na,1,2\na,2,4\na,3,9", "which columns"),
        ("x,y\n1,2\n3,4", "at least 3 points"),
        ("#DIV/0!,2\n1,2\n3,4\n5,9", "\"#DIV/0!\" is not a number"),
        ("x,y\n1,2\n#N/A,#N/A\n3,4\n5,9", "line 3: point 2: its x is missing"),
        ("x,y\n", "no points"),
    ];
    files.iter().for_each(|(file, cause)| assert_says(&refusal("a.csv", file), &[cause]));
    assert_says(&refusal("a.csv", b"caf\xe9\nx,y\n1,2"), &["UTF-8"]);
}

#[test]
fn an_outline_keeps_its_order_whichever_way_it_runs() {
    let forwards = ellipse(20, 2.0);
    let backwards: Vec<_> = forwards.iter().rev().copied().collect();
    for points in [forwards, backwards] {
        let outline = Boundary::outline(points.clone());
        assert_eq!(shape("a.csv", csv(&[&points[..], &points[..1]].concat())).boundary, outline);
        assert_eq!(shape("a.csv", shape_bytes(&outline)).boundary, outline);
    }
}

#[test]
fn an_outline_is_written_in_its_order_along_the_curve() {
    let square = [[0.0, 0.0], [1.0, 1.0], [1.0, 0.0], [0.0, 1.0]].map(Vector::from).to_vec();
    let one = Boundary::new(square, vec![[0, 2], [1, 3], [2, 1], [3, 0]]);
    assert_eq!(shape_bytes(&one), b"x,y\n0,0\n1,0\n1,1\n0,1\n");
}

/// Whether five cases, made from each one's number, are read as bare landmarks.
fn are_bare(points: impl Fn(usize) -> Vec<Vector<2>>, points_as: Option<PointsAs>) -> bool {
    let folder = Folder::new();
    (0..5).for_each(|case| _ = folder.put(&format!("{case}.csv"), csv(&points(case))));
    let (cases, notes) = folder.plane("", &ReadOptions { points_as, ..defaults() });
    let bare = cases.shape(0).unwrap().is_bare();
    assert!((0..5).all(|case| cases.shape(case).unwrap().is_bare() == bare));
    assert_eq!(notes.contains(if bare { "bare landmarks" } else { "trace outlines" }), points_as.is_none());
    bare
}

#[test]
fn outline_or_landmarks_is_decided_for_the_whole_set() {
    let swapped = |a: usize, b: usize| {
        let mut points = ellipse(40, 2.0);
        points.swap(a, b);
        points
    };
    assert!(!are_bare(|case| ellipse(20 + case, 2.0), None));
    assert!(!are_bare(|_| swapped(3, 4), None), "doubling back");
    assert!(!are_bare(|case| if case == 0 { swapped(3, 20) } else { ellipse(40, 2.0) }, None));
    assert!(are_bare(|_| swapped(3, 20), None), "crossing");
    assert!(are_bare(|_| ellipse(40, 2.0)[..25].to_vec(), None), "an open curve");
    assert!(are_bare(|_| ellipse(6, 2.0), None), "few points");
    assert!(are_bare(|_| ellipse(40, 2.0), Some(PointsAs::Landmarks)));
    assert!(!are_bare(|_| ellipse(6, 2.0), Some(PointsAs::Outline)));
}

const LONG: &str = "Specimen,Landmark,x,y,z,subject\n\
    b,1,0,0,0,s\nb,2,1,0,0,s\nb,3,0,1,0,s\nb,4,0,0,1,s\n\
    a,4,0,0,2,t\na,3,0,2,0,t\na,2,2,0,0,t\na,1,0,0,0,t\n";

#[test]
fn a_long_csv_is_a_data_set() {
    let (cases, _) = Folder::new().put("all.csv", LONG).space("all.csv", &defaults());
    assert_eq!([cases.id(0), cases.id(1), cases.subject(1).unwrap()], ["b", "a", "t"]);
    let doubled = cases.shape(0).unwrap().points.iter().map(|p| 2.0 * p).collect();
    assert_eq!(*cases.shape(1).unwrap(), Boundary::landmarks(doubled));
}

#[test]
fn a_missing_landmark_names_the_specimen_and_the_point() {
    let without = |row: &str, new: &str| refusal("all.csv", LONG.replace(row, new));
    assert_says(
        &without("a,3,0,2,0,t\n", "a,3,0,,0,t\n"),
        &["line 7: specimen a, point 3: its y is missing"],
    );
    assert_says(&without("a,3,0,2,0,t\n", ""), &["specimen a, point 3 is missing"]);
    assert_says(&without("a,4,0,0,2,t\n", ""), &["specimen a", "point 4 is missing"]);
    assert_says(
        &without("a,3,", "aa,3,"),
        &["specimen a, point 3 is missing; line 7 is the only one with the id aa"],
    );
    assert_says(&without("a,3,", "a,2,"), &["specimen a, point 2 is on lines 7 and 8"]);
}

#[test]
fn scalismo_landmarks_are_matched_by_name() {
    let file = |order: [usize; 3]| {
        let landmark = |at: usize| serde_json::json!({ "id": format!("L{at}"), "coordinates": [at, 1, 2.5] });
        serde_json::to_string(&order.map(landmark)).unwrap()
    };
    let folder = Folder::new();
    folder.put("a.json", file([0, 1, 2])).put("b.json", file([2, 0, 1])).put("c.json", file([0, 1, 2]));
    let (cases, _) = folder.space("", &defaults());
    assert_eq!(cases.shape(1).unwrap().points, [0.0, 1.0, 2.0].map(|x| Vector::from([x, 1.0, 2.5])));
    assert_says(&refusal("a.json", file([0, 1, 2]).replace("[1,1,", "[1,null,")), &["landmark L1"]);
    assert_says(&refusal("a.json", "{}"), &["Scalismo"]);
}

#[test]
fn a_first_line_that_counts_the_points_is_no_point() {
    for (name, first, gap) in [
        ("a.txt", "3 2", ' '),
        ("a.txt", "3", ' '),
        ("a.csv", "3,2", ','),
        ("a.csv", "3 2", ','),
        ("a.particles", "3 2", ' '),
    ] {
        let text = format!("{first}\n0.5{gap}0\n4{gap}0\n0{gap}4\n");
        assert_eq!(shape::<2>(name, text).boundary.points.len(), 3, "{name}: {first}");
    }
    assert_says(&refusal("a.txt", "3 2\n0 0\n4 0\n0 4"), &["may be a point or may count"]);
    assert_eq!(shape::<2>("a.txt", "4 2\n0 4\n0 0\n4 0").boundary.points.len(), 4);
}
