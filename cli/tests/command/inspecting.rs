use serde_json::json;

use crate::scratch::*;

#[test]
fn info_describes_each_kind_of_file() {
    let scratch = Scratch::new();
    scratch
        .put("a.png", block(2))
        .put("a.ply", egg(2.0))
        .put("a.csv", square(1.0))
        .put("all.csv", specimens());
    let image = json!({
        "kind": "image", "dimension": 2, "size": [20, 12], "spacing": [1.0, 1.0], "origin": [0.0, 0.0],
        "direction": [1.0, 0.0, 0.0, 1.0], "channels": 1, "sum": 48.0, "messages": [],
    });
    assert_eq!(scratch.json("info a.png"), image);

    let mesh = scratch.json("info a.ply");
    assert_eq!(mesh["kind"], "mesh");
    assert_eq!(mesh["triangles"], 2 * mesh["vertices"].as_u64().unwrap() - 4);
    assert_near(&mesh["bounds"][1][0], 2.0, 0.02);

    assert_eq!(scratch.json("info a.csv")["size"], 4.0);
    assert_eq!(scratch.json("info a.csv --as landmarks")["kind"], "landmarks");
    assert_eq!(scratch.json("info all.csv")["cases"], 6);
    scratch.put("a.shapefit", "PK").refuses("info a.shapefit", "a.shapefit: not a model file");
}

#[test]
fn measure_gives_known_distances() {
    let scratch = Scratch::new();
    scratch.put("small.csv", square(1.0)).put("large.csv", square(2.0));
    let outlines = scratch.json("measure small.csv large.csv");
    assert_near(&outlines["hausdorff"], 2f64.sqrt(), 1e-3);
    assert_eq!((&outlines["sizes"], outlines.get("dice")), (&json!([4.0, 16.0]), None));
    assert!(outlines["mean_distance"].as_f64().unwrap() < 1.1);
    assert_near(
        &scratch.json("measure small.csv large.csv --as landmarks")["mean_distance"],
        2f64.sqrt(),
        1e-9,
    );

    let masks =
        scratch.put("a/mask.png", block(2)).put("b/mask.png", block(4)).json("measure a/mask.png b/mask.png");
    assert_near(&masks["hausdorff"], 2.0, 1e-3);
    assert_near(&masks["dice"], 0.75, 1e-9);
    assert_eq!(scratch.json("measure a/mask.png a/mask.png")["dice"], 1.0);
}

#[test]
fn measure_refuses_unlike_shapes() {
    let scratch = Scratch::new();
    scratch.put("a.csv", square(1.0)).put("b.ply", egg(2.0)).put("c.csv", "x,y,z\n0,0,0\n1,0,0\n0,1,0");
    scratch.refuses("measure a.csv b.ply", "b.ply: it is 3D");
    scratch.refuses("measure b.ply c.csv", "c.csv: it has 3D points and no triangles");
}
