//! STL, OBJ, OFF, and VTK's two formats.

use base64::prelude::{BASE64_STANDARD, Engine};
use shapefit::geometry::{Boundary, Vector};
use shapefit::io::{Content, read_bytes};

use crate::fixtures::*;
use crate::meshes::{CORNERS, QUADS, box_file};

fn cuboid() -> Boundary<3> {
    shape("a.ply", box_file("ascii", "")).boundary
}

fn words(numbers: impl IntoIterator<Item: ToString>) -> String {
    numbers.into_iter().map(|number| number.to_string() + " ").collect()
}

fn stl(title: &str, is_binary: bool) -> Vec<u8> {
    let (mesh, mut file) = (cuboid(), format!("{title:80}").into_bytes());
    file.extend(if is_binary { [12, 0, 0, 0] } else { *b"  \r\n" });
    for corners in mesh.cells.iter().map(|cell| mesh.corners(cell)) {
        if is_binary {
            file.extend(
                [0; 12]
                    .into_iter()
                    .chain(corners.iter().flatten().flat_map(|&c| (c as f32).to_le_bytes()))
                    .chain([0; 2]),
            );
        } else {
            let vertices = corners.map(|corner| format!("  VERTEX {}\r\n", words(corner.iter()))).concat();
            file.extend(
                format!("facet normal nan 0 0\r\nouter loop\r\n{vertices}endloop\r\nendfacet\r\n").bytes(),
            );
        }
    }
    joined(file, if is_binary { "" } else { "endsolid" })
}

fn obj(comment: &str) -> Vec<u8> {
    let vertices = CORNERS.map(|corner| format!("v {}0.5 0.5 0.5\nvt 0 1\n", words(corner))).concat();
    let face = |[a, b, c, d]: [u8; 4]| {
        format!("f {}/1/1 {}//1 \\\n {} {} # a quad\n", a + 1, b + 1, i32::from(c) - 8, d + 1)
    };
    joined(b"o caf\xe9\n", format!("# {comment}\n{vertices}{}", QUADS.map(face).concat()))
}

/// With colours, and the counts on the first line or below it.
fn off(comment: &str, gap: &str) -> Vec<u8> {
    let vertices = CORNERS.map(|corner| format!("{}9 9 9 255\r\n", words(corner))).concat();
    let faces = QUADS.map(|quad| format!("4 {}0.5 0.5 0.5 # a quad\n", words(quad))).concat();
    format!("# {comment}\nCOFF{gap}8 6 0\n\n{vertices}{faces}").into_bytes()
}

/// A legacy file of `sections`, each a line and the whole numbers after it.
fn vtk(title: &str, is_binary: bool, sections: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut file =
        format!("# vtk DataFile Version 5.1\n{title}\n{}\n", if is_binary { "BINARY" } else { "ASCII" })
            .into_bytes();
    for (line, numbers) in sections {
        let width = if line.contains("int64") { 8 } else { 4 };
        let binary = numbers
            .iter()
            .flat_map(|&number| u64::from(number).to_be_bytes()[8 - width..].to_vec())
            .collect();
        file.extend(
            [
                format!("{line}\n").into_bytes(),
                if is_binary { binary } else { words(numbers).into_bytes() },
                b"\n".into(),
            ]
            .concat(),
        );
    }
    file
}

fn legacy(title: &str, is_binary: bool) -> [Vec<u8>; 3] {
    let (points, counted) =
        (("POINTS 8 int", CORNERS.concat()), QUADS.map(|quad| joined([4], quad)).concat());
    let (polygons, none) = (("DATASET POLYDATA", vec![]), Vec::new);
    let labels = [
        ("POINT_DATA 8\nNORMALS n int", vec![0; 24]),
        ("SCALARS label int\nLOOKUP_TABLE default", vec![5; 8]),
    ];
    [
        vtk(
            title,
            is_binary,
            &[
                &[
                    polygons.clone(),
                    points.clone(),
                    ("LINES 1 3", vec![2, 0, 1]),
                    ("POLYGONS 6 30", counted.clone()),
                ],
                &labels[..],
            ]
            .concat(),
        ),
        vtk(
            title,
            is_binary,
            &[
                polygons,
                ("FIELD FieldData 1\nTime 1 1 int", vec![7]),
                points.clone(),
                ("METADATA\nINFORMATION 0", none()),
                ("POLYGONS 7 24\nOFFSETS vtktypeint64", vec![0, 4, 8, 12, 16, 20, 24]),
                ("CONNECTIVITY vtktypeint64", QUADS.concat()),
            ],
        ),
        vtk(
            title,
            is_binary,
            &[
                ("DATASET UNSTRUCTURED_GRID", none()),
                points,
                ("CELLS 6 30", counted),
                ("CELL_TYPES 6", vec![9; 6]),
            ],
        ),
    ]
}

/// `storage` is `ascii`, `binary`, or for appended data `raw` or `base64`.
fn vtp(space: &[u8], storage: &str, is_compressed: bool) -> Vec<u8> {
    let mut appended = Vec::new();
    let mut array = |attributes: &str, numbers: &[u8]| {
        let lengths =
            |all: &[usize]| Vec::from_iter(all.iter().flat_map(|&length| (length as u64).to_be_bytes()));
        let blocks: Vec<_> = numbers.chunks(16).map(zlib).collect();
        let header =
            [vec![blocks.len(), 16, numbers.len() % 16], blocks.iter().map(Vec::len).collect()].concat();
        let parts = if is_compressed {
            vec![lengths(&header), blocks.concat()]
        } else {
            vec![joined(lengths(&[numbers.len()]), numbers)]
        };
        let (coded, offset) =
            (String::from_iter(parts.iter().map(|part| BASE64_STANDARD.encode(part))), appended.len());
        appended.extend(if storage == "raw" { parts.concat() } else { coded.clone().into_bytes() });
        match storage {
            "ascii" => format!("<DataArray {attributes} format='ascii'>\n{}</DataArray>", words(numbers)),
            "binary" => {
                format!("<DataArray {attributes} format='binary'>\n {coded}\n<InformationKey/></DataArray>")
            }
            _ => format!("<DataArray {attributes} format='appended' offset='{offset}'/>"),
        }
    };
    let xml = format!(
        "<?xml version='1.0'?><VTKFile type='PolyData' byte_order='BigEndian' header_type='UInt64' {}><PolyData>\
         <FieldData>{}</FieldData><Piece NumberOfPoints='8' NumberOfPolys='6'><Points>{}</Points><Polys>{}{}</Polys></Piece></PolyData>",
        if is_compressed { "compressor='vtkZLibDataCompressor'" } else { "" },
        array("type='String' Name='SPACE'", &joined(space, [0])),
        array("type='UInt8' NumberOfComponents='3'", &CORNERS.concat()),
        array("type='Int8' Name='connectivity'", &QUADS.concat()),
        array("type='Int8' Name='offsets'", &[4, 8, 12, 16, 20, 24]),
    );
    let end = [format!("<AppendedData encoding='{storage}'>\n _").as_bytes(), &appended, b"</AppendedData>"]
        .concat();
    [xml.as_bytes(), if ["raw", "base64"].contains(&storage) { &end } else { &[] }, b"</VTKFile>"].concat()
}

fn samples_in(space: &str) -> Samples {
    let title = format!("solid SPACE={space}");
    let mut files = vec![("a.obj", obj(&title)), ("a.off", off(&title, "\n")), ("a.off", off(&title, ""))];
    for flag in [false, true] {
        files.push(("a.stl", stl(&title, flag)));
        files.push(("a.ply", box_file(if flag { "binary_big_endian" } else { "ascii" }, &title)));
        files.extend(legacy(&title, flag).map(|file| ("a.vtk", file)));
        files.extend(
            ["ascii", "binary", "raw", "base64"]
                .map(|storage| ("a.vtp", vtp(space.as_bytes(), storage, flag))),
        );
    }
    files
}

pub fn samples() -> Samples {
    samples_in("RAS")
}

#[test]
fn every_format_gives_the_same_mesh_in_lps_and_keeps_its_vertices_in_order() {
    for (space, flip) in [("LPS", 1.0), ("RAS", -1.0)] {
        let expected = cuboid().with_points(
            cuboid().points.iter().map(|p| Vector::from([flip * p.x, flip * p.y, p.z])).collect(),
        );
        let corners = |mesh: &Boundary<3>| Vec::from_iter(mesh.cells.iter().map(|cell| mesh.corners(cell)));
        for (name, file) in samples_in(space) {
            let read = shape::<3>(name, &file);
            assert_eq!(
                (corners(&read.boundary), read.findings.cleaned()),
                (corners(&expected), String::new()),
                "{name}"
            );
            assert!(name == "a.stl" || read.boundary == expected, "{name}");
        }
    }
}

#[test]
fn labels_are_found_among_a_vtk_files_attributes() {
    for is_binary in [false, true] {
        let Ok(Content::Mesh(mesh)) = read_bytes("a.vtk", &legacy("", is_binary)[0]) else { panic!() };
        assert_eq!(mesh.labels, [5; 8]);
    }
}

#[test]
fn a_strip_becomes_triangles_that_face_one_way() {
    let vertices = "0 0 0\n6 0 0\n0 1 0\n0 0 1\n";
    let ply = "ply\nformat ascii 1.0\nelement vertex 4\nproperty int x\nproperty int y\nproperty int z\n\
               element tristrips 1\nproperty list int int vertex_indices\nend_header\n";
    let vtk = "# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS 4 float\n";
    for (name, file) in [
        ("a.ply", format!("{ply}{vertices}9 0 2 1 3 -1 1 3 0 2")),
        ("a.vtk", format!("{vtk}{vertices}TRIANGLE_STRIPS 1 7\n6 0 2 1 3 0 2")),
    ] {
        let read = shape::<3>(name, file);
        assert_eq!((read.boundary.size(), read.findings.cleaned()), (1.0, String::new()));
    }
}

#[test]
fn what_is_not_a_whole_surface_is_named() {
    let text = |file: Vec<u8>| String::from_utf8_lossy(&file).into_owned();
    let [polygons, _, grid] = legacy("", false).map(text);
    for (name, file, cause) in [
        ("a.vtk", polygons.replace("POLYDATA", "RECTILINEAR_GRID"), "RECTILINEAR_GRID"),
        ("a.vtk", grid.replace("9 9 9", "42 42 42"), "cells of type 42"),
        ("a.vtk", polygons.replace("POINTS 8", "POINTS 80000000"), "the limit is"),
        ("a.vtp", text(vtp(b"LPS", "binary", true)).replace("ZLib", "LZ4"), "vtkLZ4DataCompressor"),
        ("a.vtp", "<a>".repeat(100_000), "damaged"),
        ("a.obj", text(obj("")) + "f 1 2 9", "no vertex 9"),
        ("a.obj", "v 1 2 3\nv 1 x 3".into(), "line 2: \"x\" is not a number"),
        ("a.off", text(off("", " ")).replace("8 6", "8 7"), "cut short"),
        ("a.off", "OFF BINARY\n".into(), "only text OFF"),
        ("a.stl", text(stl("solid", false)).replace("endsolid", ""), "cut short"),
    ] {
        assert_says(&refusal(name, file), &[cause]);
    }
    assert_says(&refusal("a.stl", &stl("solid", true)[..600]), &["does not hold the 12 triangles"]);
}

#[test]
fn a_meshs_texture_is_no_case() {
    let folder = Folder::new();
    folder.put("a.obj", obj("")).put("a.jpg", "a texture").put("a.mtl", "").put("b.stl", stl("", true));
    assert_eq!(ids(&folder.space("", &defaults()).0), ["a", "b"]);
}

#[test]
fn a_concave_face_is_covered_once_from_whichever_corner_it_starts() {
    let corners = [[3, 0], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3], [0, 0], [1, 0]];
    let vertices = corners.map(|[x, z]| format!("v {x} 5 {z}\n")).concat();
    for start in 0..9 {
        let file = format!("{vertices}f {}", words((0..9).map(|k| (start + k) % 9 + 1)));
        let Content::Mesh(mesh) = read_bytes("a.obj", file.as_bytes()).unwrap() else { panic!() };
        let areas = mesh.cells.iter().map(|cell| mesh.corners(cell)).map(|[a, b, c]| (b - a).cross(&(c - a)));
        assert_eq!((mesh.cells.len(), areas.map(|area| area.norm() / 2.0).sum()), (7, 7.0));
    }
}
