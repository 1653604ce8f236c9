//! The studio's server, without a browser. The page has its own tests in `web/tests`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::scratch::{Scratch, assert_says, block, egg};

struct Studio {
    process: Child,
    address: String,
    /// The first part of the path.
    secret: String,
}

impl Drop for Studio {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

impl Studio {
    fn start(scratch: &Scratch, arguments: &str) -> Self {
        let mut process = scratch
            .command(&format!("studio --json --quiet {arguments}"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned();
        let (address, secret) =
            url.strip_prefix("http://").unwrap().trim_end_matches('/').split_once('/').unwrap();
        Self { process, address: address.to_owned(), secret: secret.to_owned() }
    }

    /// The status and the body of the answer.
    fn send(&self, start: &str, headers: &str, body: &str) -> (u16, Vec<u8>) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), Vec::new());
        let length = body.len();
        write!(
            stream,
            "{start} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
        )
        .unwrap();
        stream.read_to_end(&mut answer).unwrap();
        let head = answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4;
        (str::from_utf8(&answer[9..12]).unwrap().parse().unwrap(), answer.split_off(head))
    }

    /// The reply with its arrays as fields, or the status and the reason.
    fn call(&self, route: &str, request: Value) -> Result<Value, (u16, String)> {
        let headers = format!("Host: {}\r\nContent-Type: application/json", self.address);
        let (status, body) =
            self.send(&format!("POST /{}/api/{route}", self.secret), &headers, &request.to_string());
        if status != 200 {
            return Err((status, String::from_utf8(body).unwrap()));
        }
        let (header, floats) = body[4..].split_at(u32::from_le_bytes(body[..4].try_into().unwrap()) as usize);
        let mut floats = floats.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        let header: Value = serde_json::from_slice(header).unwrap();
        let mut reply = header["value"].clone();
        for array in header["arrays"].as_array().unwrap() {
            reply[array[0].as_str().unwrap()] =
                floats.by_ref().take(array[1].as_u64().unwrap() as usize).collect();
        }
        Ok(reply)
    }
}

fn pictures() -> Scratch {
    let scratch = Scratch::new();
    scratch.put("a.png", block(2)).put("b.png", block(5)).put("secret.png", block(9));
    scratch.put("cases.csv", "id,image\na,a.png\n../b,b.png\n");
    scratch
}

#[test]
fn it_answers_only_its_own_page_on_loopback() {
    let scratch = pictures();
    let studio = Studio::start(&scratch, "cases.csv");
    let own = &studio.address;
    assert!(own.starts_with("127.0.0.1:"));
    let json = "Content-Type: application/json";
    for (start, headers, status) in [
        ("GET /", format!("Host: {own}"), 200),
        ("GET /main.js", format!("Host: {own}"), 200),
        ("GET /", "Host: localhost:9000".into(), 200),
        ("GET /", "Host: localhost.example:80".into(), 403),
        ("GET /", "Accept: */*".into(), 403),
        ("POST /api/studio", format!("Host: {own}\r\nOrigin: http://{own}\r\n{json}"), 200),
        ("POST /api/studio", format!("Host: {own}\r\nOrigin: http://127.0.0.1:1\r\n{json}"), 403),
        ("POST /api/studio", format!("Host: {own}\r\nOrigin: null\r\n{json}"), 403),
        ("POST /api/studio", format!("Host: {own}\r\nContent-Type: text/plain"), 415),
        ("GET /api/studio", format!("Host: {own}"), 404),
        ("GET /../secret.png", format!("Host: {own}"), 404),
        ("GET /cases.csv", format!("Host: {own}"), 404),
    ] {
        let start = start.replacen('/', &format!("/{}/", studio.secret), 1);
        assert_eq!(studio.send(&start, &headers, "{}").0, status, "{start} with {headers}");
    }
    let other = Studio::start(&scratch, "cases.csv");
    for start in ["POST /api/studio".to_owned(), format!("POST /{}/api/studio", other.secret)] {
        assert_eq!(studio.send(&start, &format!("Host: {own}\r\n{json}"), "{}").0, 403, "{start}");
    }
    for case in ["secret", "secret.png"] {
        assert!(studio.call("volume", json!({ "case": case })).unwrap_err().1.contains("no case"));
    }
    let beyond = json!({ "case": "a", "at": { "upright": [7, 0] }, "equalise": false });
    assert_eq!(studio.call("slice", beyond).unwrap_err().0, 422);
}

#[test]
fn work_outlives_a_kill_and_a_stale_edit_is_refused() {
    let scratch = pictures();
    let outline = json!({ "points": [[5, 3], [12, 3], [12, 8], [5, 8]] });
    let edit =
        |edit: Value| json!({ "case": "../b", "revision": { "settings": 0, "case": 0 }, "edit": edit });
    let saved =
        Studio::start(&scratch, "cases.csv").call("edit", edit(json!({ "accept": [0, outline] }))).unwrap();

    let studio = Studio::start(&scratch, "cases.csv");
    assert_eq!(studio.call("edit", edit(json!({ "withdraw": 0 }))).unwrap_err().0, 409);
    assert_eq!(studio.call("work", json!({ "case": "../b" })).unwrap(), saved);
    assert!(saved["slices"][0]["accepted"]["points"].is_array());
    assert_eq!(scratch.list("cases.csv.landmarking/cases").len(), 1);
}

#[test]
fn a_picture_comes_pixel_for_pixel_and_claims_no_sides() {
    let scratch = pictures();
    let request = json!({ "case": "a", "at": { "upright": [2, 0] }, "equalise": false });
    let slice = Studio::start(&scratch, "cases.csv").call("slice", request).unwrap();
    let expected = (0..240).map(|at| f32::from((2..10).contains(&(at % 20)) && (3..9).contains(&(at / 20))));
    assert_eq!(slice["greys"], Value::from_iter(expected));
    assert_eq!((&slice["size"], &slice["sides"]), (&json!([20, 12]), &Value::Null));
}

#[test]
fn a_model_opens_alone_and_bad_arguments_are_named_at_once() {
    let (scratch, _) = Scratch::with_contours();
    let built = scratch.json("build data -o flat.shapefit");
    let studio = Studio::start(&scratch, "--model flat.shapefit");
    let model = studio.call("model", json!({ "model": { "source": "file" } })).unwrap();
    assert_eq!(model["shares"].as_array().unwrap().len(), built["variances"].as_array().unwrap().len());
    assert_eq!(model["scores"], json!([]));

    scratch.put("eggs/one.ply", egg(1.5));
    scratch.refuses("studio eggs --model flat.shapefit", "not a 3D model");
    scratch.refuses("studio nowhere", "nowhere");
    scratch.refuses(
        &format!("studio data --port {}", studio.address.split(':').nth(1).unwrap()),
        "cannot listen",
    );
}

#[test]
fn scans_are_told_from_masks_and_an_image_needs_no_label() {
    let scratch = Scratch::new();
    let mut ramp = std::io::Cursor::new(Vec::new());
    let grey = |x, y| image::Luma([(x + y) as u8]);
    image::GrayImage::from_fn(20, 12, grey).write_to(&mut ramp, image::ImageFormat::Png).unwrap();
    scratch.put("set/images/a.png", ramp.get_ref()).put("set/images/b.png", ramp.get_ref());
    scratch.put("set/labels/a.png", block(2));
    for (data, has_shapes, cases) in [
        ("set", true, 2),
        ("set/images", false, 2),
        ("set/labels", true, 1),
        ("set/labels --images", false, 1),
    ] {
        let open = Studio::start(&scratch, data).call("studio", json!({})).unwrap();
        assert_eq!(
            (&open["has_shapes"], open["cases"].as_array().unwrap().len()),
            (&json!(has_shapes), cases),
            "{data}"
        );
    }
}

fn frozen(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

#[test]
fn work_on_surfaces_of_format_1_keeps_opening_and_is_guarded() {
    let scratch = Scratch::new();
    scratch.put("eggs/a.ply", egg(1.5)).put("eggs/b.ply", egg(1.8));
    for name in ["landmarks.json", "transfer.json", "cases/a.json"] {
        scratch.put(
            &format!("work/surfaces/{name}"),
            frozen(&format!("../tests/frozen/landmarking/surfaces/{name}")),
        );
    }
    let studio = Studio::start(&scratch, "eggs --work work");
    let standing = &studio.call("standing", json!({})).unwrap()["surfaces"];
    let states =
        [0, 1].map(|at| ["id", "state"].map(|field| standing["specimens"][at][field].as_str().unwrap()));
    assert_eq!(
        (states, &standing["transfer"]["is_current"]),
        ([["b", "doubtful"], ["a", "template"]], &json!(true))
    );

    let points = &studio.call("specimen", json!({ "case": "b" })).unwrap()["transferred"]["points"];
    let accept = json!({ "case": "b", "revision": 0, "placed": { "points": points, "role": "accepted" } });
    studio.call("save_specimen", accept.clone()).unwrap();
    assert_eq!(studio.call("save_specimen", accept.clone()).unwrap_err().0, 409);
    let scheme = json!({ "landmarks": [{ "key": "k", "name": "tip" }], "pairs": [["k", "k"]] });
    assert_says(
        &studio.call("save_scheme", json!({ "revision": 4, "scheme": scheme })).unwrap_err().1,
        &["a pair"],
    );

    studio.call("export_surfaces", json!({})).unwrap();
    scratch.run("convert work/surfaces/export/landmarks/b.mrk.json b.csv", 0);
    let rows = scratch.rows("b.csv");
    assert_eq!((rows.len(), &*rows[0]["landmark"], &*rows[0]["x"]), (3, "tip", "1.8"));
    assert_eq!(scratch.rows("work/surfaces/export/templates.csv").len(), 1);
    assert_eq!(scratch.json("info work/surfaces/export/all.csv")["cases"], 2);

    scratch.put("work/surfaces/cases/b.json", "{\"format\": 1, \"id");
    assert_says(&studio.call("save_specimen", accept).unwrap_err().1, &["b.json", "damaged"]);
    assert_eq!(studio.call("exported_surfaces", json!({})).unwrap()["is_current"], false);
}

#[test]
fn a_study_is_the_command_s_and_its_shapes_are_the_fitted_ones_on_a_skewed_trait() {
    let scratch = Scratch::new();
    // A rectangle's length over its width grows with the dose, which is high in few cases.
    let ratio = |dose: f64| 2.0 + 0.02 * dose;
    let doses = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 4.0, 4.0, 4.0, 10.0, 10.0, 10.0];
    let mut table = "id,point,x,y,dose,arm\n".to_owned();
    for (case, dose) in doses.into_iter().enumerate() {
        let (length, shake) = (ratio(dose), 1e-3 * (case * case % 7) as f64);
        let corners = [[0.0, 0.0], [length, 0.0], [0.0, 1.0], [length, 1.0], [0.5 * length + shake, 0.3]];
        for (point, [x, y]) in (1..).zip(corners) {
            table += &format!("c{case},{point},{x},{y},{dose},arm{dose:02}\n");
        }
    }
    // A case without the trait takes no part in the test, nor in the fitted shapes.
    for (point, [x, y]) in (1..).zip([[0.0, 0.0], [2.4, 0.0], [0.0, 1.0], [2.4, 1.0], [1.2, 0.3]]) {
        table += &format!("unknown,{point},{x},{y},,\n");
    }
    scratch.put("doses.csv", table);
    let studio = Studio::start(&scratch, "doses.csv");
    let study = |by: &str| {
        let model = json!({ "source": "shapes" });
        json!({ "model": model, "by": by, "covariates": [], "categorical": false, "map_fit": "plain" })
    };
    scratch.run("build doses.csv -o doses.shapefit", 0);
    assert_eq!(
        studio.call("study", json!({ "study": study("dose") })).unwrap()["sentences"].as_array().unwrap(),
        scratch.json("stats doses.shapefit doses.csv -o result --by dose")["sentences"].as_array().unwrap()
    );
    for (by, contrast, share, dose) in
        [("dose", 0, -0.5, 0.0), ("dose", 0, 0.5, 10.0), ("arm", 0, 0.5, 4.0), ("arm", 1, -0.5, 0.0)]
    {
        let shape = studio.call("trend", json!({ "study": study(by), "contrast": contrast, "share": share }));
        let points: Vec<f64> = serde_json::from_value(shape.unwrap()["points"].take()).unwrap();
        let side = |to: usize| (points[3 * to] - points[0]).hypot(points[3 * to + 1] - points[1]);
        assert!((side(1) / side(2) - ratio(dose)).abs() < 0.004, "{by} at {dose}: {points:?}");
    }
}

fn accept_a_square(studio: &Studio, case: &str) {
    let edit = json!({ "accept": [0, { "points": [[3, 3], [9, 3], [9, 9], [3, 9]] }] });
    let revision = json!({ "settings": 0, "case": 0 });
    studio.call("edit", json!({ "case": case, "revision": revision, "edit": edit })).unwrap();
}

#[test]
fn every_channel_of_an_image_is_watched_and_exported() {
    let scratch = pictures();
    scratch.put("cases.csv", "id,image_t1,image_t2,start\na,a.png,b.png,secret.png\n");
    let studio = Studio::start(&scratch, "cases.csv --images --work work");
    accept_a_square(&studio, "a");
    studio.call("export", json!({})).unwrap();
    let row = &scratch.rows("work/export/all.csv")[0];
    for (column, file) in [("image_t1", "a.png"), ("image_t2", "b.png"), ("start", "secret.png")] {
        assert_eq!(std::fs::read(&row[column]).unwrap(), scratch.read(file));
    }

    let before = studio.call("standing", json!({})).unwrap();
    std::fs::remove_file(scratch.path("b.png")).unwrap();
    let after = studio.call("standing", json!({})).unwrap();
    assert_ne!(before["stamps"]["data"], after["stamps"]["data"]);
    assert_says(after["cases"][0]["lacks"].as_str().unwrap(), &["b.png is gone"]);
}

#[test]
fn a_file_of_several_channels_shows_its_first() {
    let scratch = Scratch::new();
    let header = "NRRD0004\ntype: uchar\ndimension: 4\nsizes: 2 3 3 3\nkinds: vector domain domain domain\nencoding: ascii";
    scratch.put("scans/a.nrrd", format!("{header}\n\n{}", "7 90 ".repeat(27)));
    let studio = Studio::start(&scratch, "scans");
    let slice = studio.call("slice", json!({ "case": "a", "at": { "upright": [2, 1] }, "equalise": false }));
    assert_eq!(slice.unwrap()["greys"], json!(vec![7.0; 9]));
}

#[test]
fn a_search_has_the_doubts_of_the_command() {
    let scratch = Scratch::new();
    let one = image::load_from_memory(&frozen("tests/frozen/plane.png")).unwrap().into_luma8();
    let twins = image::GrayImage::from_fn(2 * one.width(), one.height(), |x, y| one[(x % one.width(), y)]);
    twins.save(scratch.path("twins.png")).unwrap();
    scratch.put("model.shapefit", frozen("tests/frozen/plane-learned.shapefit"));
    scratch.put("cases.csv", "image\ntwins.png\n").run("segment model.shapefit twins.png -o found", 0);
    let note = &scratch.rows("found/results.csv")[0]["note"];
    assert_says(note, &["a second object"]);

    let studio = Studio::start(&scratch, "cases.csv --model model.shapefit");
    let search = json!({ "model": { "source": "file" }, "case": "twins", "learned": false });
    let found = studio.call("search", json!({ "search": search })).unwrap();
    assert_eq!((&found["status"], &found["doubts"]), (&json!("doubtful"), &json!([note])));
}
