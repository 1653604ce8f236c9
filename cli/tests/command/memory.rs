//! Large inputs under a cap on memory: each gives a result or an error, and none aborts.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use shapefit::geometry::{Pose, Vector};
use shapefit::image::{Grid, Image};
use shapefit::io::image_bytes;

use crate::scratch::Scratch;

/// In megabytes. The command takes about a tenth of it to start.
const CAP: usize = 600;
const NO_MEMORY: &str = "there is not enough memory";

/// Runs a command line under the cap, and gives its exit status, which an abort has not, and its errors.
fn capped(scratch: &Scratch, line: &str) -> (Option<i32>, String) {
    let script = format!("ulimit -v {}; exec \"$0\" {line} --threads 2", CAP * 1024);
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_shapefit")]).current_dir(scratch.path("")).output();
    let output = output.unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())
}

#[track_caller]
fn assert_refused(scratch: &Scratch, name: &str, output: &str, cause: &str) {
    let (status, errors) = capped(scratch, &format!("convert {name} {output}"));
    assert!(
        status == Some(1) && errors.contains(cause) && errors.contains(name),
        "{name}: {status:?} {errors:.500}"
    );
}

/// Writes `start`, and then so many zeros, which take no room on the disk.
fn sparse(scratch: &Scratch, name: &str, start: &[u8], zeros: usize) {
    let mut file = File::create(scratch.path(name)).unwrap();
    file.write_all(start).unwrap();
    file.set_len((start.len() + zeros) as u64).unwrap();
}

/// A text of about so many `megabytes`: `unit` over and over, between `start` and `end`.
fn repeated(start: &str, unit: &str, end: &str, megabytes: usize) -> String {
    [start, &unit.repeat((megabytes << 20) / unit.len()), end].concat()
}

fn stl_header(triangles: usize) -> Vec<u8> {
    [&[0; 80][..], &(triangles as u32).to_le_bytes()].concat()
}

fn nrrd_header(sizes: &[usize]) -> String {
    let (dimension, sizes) = (sizes.len(), Vec::from_iter(sizes.iter().map(usize::to_string)).join(" "));
    format!("NRRD0004\ntype: uint8\ndimension: {dimension}\nsizes: {sizes}\nencoding: raw\n\n")
}

#[test]
fn a_long_table_takes_a_few_times_its_size() {
    let scratch = Scratch::new();
    let points: String = (0..1000).map(|point| format!("{point},1.5,2.5,3.5\n")).collect();
    let specimen = |id: usize| String::from_iter(points.lines().map(|point| format!("{id},{point}\n")));
    let table = format!("specimen,landmark,x,y,z\n{}", String::from_iter((0..1200).map(specimen)));
    scratch.put("long.csv", &table);
    let (status, errors) = capped(&scratch, "convert long.csv again.csv");
    assert_eq!(status, Some(0), "{errors}");
    assert!(scratch.read("again.csv") == table.as_bytes());
}

#[test]
fn texts_that_do_not_fit_are_refused() {
    let header = Vec::from_iter((1..=200).map(|n| format!("x{n},y{n}"))).join(",") + "\n";
    let texts = [
        ("long.csv", repeated("x,y\n", "1,2\n", "", 60)),
        ("wide.csv", repeated(&header, &("1,".repeat(399) + "1\n"), "", 40)),
        ("row.csv", repeated("", "a,", "\n", 40)),
        ("a.particles", repeated("", "1 2\n", "", 60)),
        ("a.pts", repeated("{\n", "1 2\n", "}\n", 60)),
        ("a.tps", repeated("LM=3\n", "1 2\n", "", 60)),
        ("a.json", repeated("[{\"id\":\"a\",\"coordinates\":[", "1,", "1]}]", 60)),
        ("a.mrk.json", repeated("{\"markups\":[{\"controlPoints\":[", "{},", "{}]}]}", 20)),
        ("a.obj", repeated("v 0 0 0\n", "v 1 2 3\n", "", 120)),
    ];
    for (name, text) in texts {
        assert_refused(Scratch::new().put(name, text), name, "out.vtk", NO_MEMORY);
    }
}

#[test]
fn a_fault_on_every_line_is_not_kept_for_every_line() {
    let scratch = Scratch::new();
    scratch.put("a.fcsv", repeated("", "a\n", "", 8));
    assert_refused(&scratch, "a.fcsv", "out.csv", "there are more, which are not listed");
}

#[test]
fn too_many_cases_are_refused_before_they_are_made() {
    let scratch = Scratch::new();
    scratch.put("cases.csv", repeated("shape,a\n", "a.ply,1\n", "", 8));
    let (status, errors) = capped(&scratch, "build cases.csv -o model.shapefit");
    assert!(status == Some(1) && errors.contains("the limit is 100000"), "{status:?} {errors:.500}");
}

#[test]
fn meshes_past_the_limits_are_refused_by_their_headers() {
    let scratch = Scratch::new();
    let vtk = "# vtk DataFile Version 4.2\npoints\nBINARY\nDATASET POLYDATA\nPOINTS";
    let triangles = format!("{vtk} 3 float\n{}\nPOLYGONS 100000001 400000004\n", "\0".repeat(36));
    let files = [
        ("a.stl", stl_header(100_000_001)),
        ("a.ply", "ply\nformat binary_little_endian 1.0\nelement face 100000001\n".into()),
        ("points.vtk", format!("{vtk} 50000001 float\n").into()),
        ("triangles.vtk", triangles.into()),
        ("a.vtp", "<VTKFile><PolyData><Piece NumberOfPoints=\"3\" NumberOfPolys=\"100000001\">".into()),
    ];
    for (name, start) in files {
        sparse(&scratch, name, &start, 50 * 100_000_001);
        assert_refused(&scratch, name, "out.ply", "and the limit is");
    }
}

#[test]
fn meshes_and_images_that_do_not_fit_are_refused() {
    let scratch = Scratch::new();
    let ply = "ply\nformat binary_little_endian 1.0\nelement vertex 40000000\nproperty uchar x\nproperty uchar y\n\
               property uchar z\nend_header\n";
    let vtk = "# vtk DataFile Version 4.2\n\nBINARY\nDATASET POLYDATA\nPOINTS 40000000 char\n";
    let vtp = "<VTKFile><PolyData><Piece NumberOfPoints=\"40000000\"><Points>\
               <DataArray type=\"UInt8\" format=\"appended\" offset=\"0\"/></Points></Piece></PolyData>\
               <AppendedData encoding=\"raw\">_";
    let colours =
        nrrd_header(&[3, 8000, 8000]).replace("encoding", "kinds: RGB-color domain domain\nencoding");
    let files = [
        ("a.stl", stl_header(60_000_000), 50 * 60_000_000),
        ("a.ply", ply.into(), 120_000_000),
        ("a.vtk", vtk.into(), 120_000_000),
        ("a.vtp", [vtp.as_bytes(), &120_000_000u32.to_le_bytes()].concat(), 120_000_000),
        ("colours.nrrd", colours.into(), 192_000_000),
    ];
    for (name, start, zeros) in files {
        sparse(&scratch, name, &start, zeros);
        assert_refused(&scratch, name, "out.ply", NO_MEMORY);
    }
    // Its voxels fit, but not its surface.
    let checkers = (0..201 * 201 * 201).map(|at| (at % 2) as u8);
    scratch.put("checkers.nrrd", Vec::from_iter(nrrd_header(&[201; 3]).bytes().chain(checkers)));
    assert_refused(&scratch, "checkers.nrrd", "out.ply", NO_MEMORY);
}

#[test]
fn an_image_that_is_too_large_fails_alone() {
    let scratch = Scratch::new();
    for case in 0..4 {
        let grid = Grid { size: [48; 2], to_world: Pose::identity() };
        let inside = |p: &Vector<2>| ((p.x - 24.0) / f64::from(12 + case)).hypot((p.y - 24.0) / 9.0) < 1.0;
        let mask = Image::from_fn(grid, |place| u8::from(inside(place)));
        scratch.put(&format!("data/labels/{case}.png"), image_bytes(&mask).unwrap());
        scratch.put(&format!("data/images/{case}.png"), image_bytes(&mask.map(|&m| 30 + 100 * m)).unwrap());
    }
    scratch.run("build data -o model.shapefit --appearance profile", 0);
    let mut manifest = "id,image\n".to_owned();
    // The first cannot be read. The twins can, and are read at the same time.
    for (id, side) in [("huge", 20_000), ("twin1", 5000), ("twin2", 5000)] {
        sparse(&scratch, &format!("{id}.nrrd"), nrrd_header(&[side; 2]).as_bytes(), side * side);
        manifest += &format!("{id},{id}.nrrd\n");
    }
    scratch.put("images.csv", manifest + "good,data/images/0.png\n");
    let (status, errors) = capped(&scratch, "segment model.shapefit images.csv -o out");
    assert_eq!(status, Some(1), "{errors}");
    let rows = scratch.rows("out/results.csv");
    let row = |id: &str| rows.iter().find(|row| row["id"] == id).unwrap();
    assert!(row("huge")["status"] == "failed" && row("huge")["note"].contains(NO_MEMORY), "{rows:?}");
    assert!(["twin1", "twin2"].iter().all(|id| row(id)["note"].contains("blank")), "{rows:?}");
    assert!(row("good")["status"] != "failed" && scratch.path("out/good.png").exists(), "{rows:?}");
}
