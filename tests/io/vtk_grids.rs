//! VTK's images, solid cells and lines.

use shapefit::io::{Content, read_bytes, vtk_bytes_with};

use crate::fixtures::*;
use crate::meshes::sphere;
use crate::volumes::{shorts, volume};

const START: &str = "# vtk DataFile Version 3.0\ntitle\n";
/// Two tetrahedra that share a face, of volumes 1 and 2.
const CORNERS: &str = "0 0 0 2 0 0 0 3 0 0 0 1 0 0 -2";

fn array(name: &str, kind: &str, numbers: &str) -> String {
    format!(r#"<DataArray Name="{name}" type="{kind}" format="ascii">{numbers}</DataArray>"#)
}

fn images() -> Samples {
    let legacy = format!(
        "{START}BINARY\nDATASET STRUCTURED_POINTS\nDIMENSIONS 3 4 5\nSPACING 0.5 2 3\nORIGIN 10 -20 30\n\
         DIRECTION 0.6 -0.8 0 0.8 0.6 0 0 0 1\nPOINT_DATA 60\nSCALARS s short\nLOOKUP_TABLE default\n"
    );
    let values =
        array("s", "Int16", &String::from_iter(volume().values.iter().map(|value| format!("{value} "))));
    let xml = format!(
        r#"<VTKFile><ImageData Origin="10 -20 24" Spacing="0.5 2 3" Direction="0.6 -0.8 0 0.8 0.6 0 0 0 1">
        <Piece Extent="0 2 0 3 2 6"><PointData>{values}</PointData></Piece></ImageData></VTKFile>"#
    );
    vec![("a.vtk", joined(legacy, shorts(i16::to_be_bytes))), ("a.vti", xml.into_bytes())]
}

fn solids() -> Samples {
    let legacy = format!(
        "{START}ASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 5 float\n{CORNERS}\nCELLS 2 10\n4 0 1 2 3\n4 0 2 1 4\nCELL_TYPES 2\n10 10\n"
    );
    let cells = [("connectivity", "0 1 2 3 0 2 1 4"), ("offsets", "4 8"), ("types", "10 10")]
        .map(|(name, numbers)| array(name, "Int32", numbers));
    let xml = format!(
        r#"<VTKFile><UnstructuredGrid><Piece NumberOfPoints="5" NumberOfCells="2"><Points>{}</Points><Cells>{}</Cells></Piece></UnstructuredGrid></VTKFile>"#,
        array("p", "Float32", CORNERS),
        cells.concat()
    );
    vec![("a.vtk", legacy.into_bytes()), ("a.vtu", xml.into_bytes())]
}

/// A rectangle of 4 × 3, whose points and segments are in no order.
fn lines() -> String {
    format!(
        "{START}ASCII\nDATASET POLYDATA\nPOINTS 4 float\n0 0 0 4 3 0 4 0 0 0 3 0\nLINES 3 10\n2 1 3\n3 0 2 1\n2 0 3\n"
    )
}

pub fn samples() -> Samples {
    [images(), solids(), vec![("a.vtk", lines().into_bytes())]].concat()
}

#[test]
fn an_image_has_its_place_and_is_a_cases_image_in_a_folder() {
    for (name, file) in images() {
        assert_same_image(&image(name, &file), &volume());
        assert_eq!(Folder::new().put(name, file).images(""), ["a"]);
    }
}

#[test]
fn solid_cells_give_their_outer_faces_and_closed_lines_an_outline() {
    for (name, file) in solids() {
        let read = shape::<3>(name, file).boundary;
        assert!(read.cells.len() == 6 && (read.size() - 3.0).abs() < 1e-9, "{name}");
    }
    assert_eq!(shape::<2>("a.vtk", lines()).boundary.size(), 12.0);
}

#[test]
fn a_binary_file_of_many_stretches_is_read_whole() {
    let mesh = shapefit::geometry::Boundary::join(
        (0..40).map(|label| sphere(1.0 + label as f64).labelled(Some(label))),
    );
    let file = vtk_bytes_with(&mesh, &[]);
    assert!(
        file.len() > 1 << 18 && matches!(read_bytes("a.vtk", &file), Ok(Content::Mesh(read)) if read == mesh)
    );
}

#[test]
fn a_normal_that_windows_printed_as_no_number_does_no_harm() {
    let header = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\nproperty float nx\nend_header\n";
    assert_eq!(
        shape::<3>("a.ply", joined(header, "0 0 0 -nan(ind)\n1 0 0 1.#QNAN0\n0 1 2 -1.#IND00\n"))
            .boundary
            .points[2]
            .z,
        2.0
    );
}
