//! Meshes as legacy VTK files.

use crate::geometry::Boundary;
use crate::io::formats::meshes::{IN_LPS, binary_length};
use crate::{Result, memory};

/// Binary, in version 4.2, which old and new readers take.
pub fn write(shape: &Boundary<3>) -> Result<Vec<u8>> {
    memory::claim(binary_length(shape, &[])).map(|_claim| bytes(shape, &[]))
}

/// A 3D shape as binary VTK. Each of `values` has one number for every vertex, or a vector.
pub fn bytes<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> Vec<u8> {
    let (points, cells) = (shape.points.len(), shape.cells.len());
    let mut bytes = format!("# vtk DataFile Version 4.2\n{IN_LPS}\nBINARY\nDATASET POLYDATA\n").into_bytes();
    bytes.reserve(binary_length(shape, values));
    bytes.extend(format!("POINTS {points} double\n").bytes());
    bytes.extend(shape.points.iter().flatten().flat_map(|coordinate| coordinate.to_be_bytes()));
    if shape.is_bare() {
        // Viewers show only points that are in a cell.
        bytes.extend(format!("\nVERTICES {points} {}\n", 2 * points).bytes());
        bytes.extend((0..points as u32).flat_map(|vertex| [1, vertex]).flat_map(u32::to_be_bytes));
    } else {
        bytes.extend(format!("\nPOLYGONS {cells} {}\n", 4 * cells).bytes());
        bytes.extend(
            shape.cells.iter().flat_map(|cell| [3, cell[0], cell[1], cell[D - 1]]).flat_map(u32::to_be_bytes),
        );
    }
    if !shape.labels.is_empty() || !values.is_empty() {
        bytes.extend(format!("\nPOINT_DATA {points}").bytes());
    }
    if !shape.labels.is_empty() {
        bytes.extend(b"\nSCALARS label double 1\nLOOKUP_TABLE default\n");
        bytes.extend(shape.labels.iter().flat_map(|&label| (label as f64).to_be_bytes()));
    }
    // Readers take only the first SCALARS unless they are told otherwise, but every array of a FIELD.
    if !values.is_empty() {
        bytes.extend(format!("\nFIELD values {}", values.len()).bytes());
    }
    for (name, values) in values {
        bytes.extend(format!("\n{name} {} {points} double\n", values.len() / points).bytes());
        bytes.extend(values.iter().flat_map(|value| value.to_be_bytes()));
    }
    bytes.push(b'\n');
    bytes
}
