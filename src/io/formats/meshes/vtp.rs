//! VTK's XML meshes: polygonal data, and unstructured grids.

use roxmltree::Node;

use super::cells::Cells;
use super::{HEAD, Mesh, indices};
use crate::io::formats::Content;
use crate::io::formats::vtk_xml::{Storage, child, number, open};
use crate::io::limits::{TRIANGLES, VERTICES};
use crate::io::source::{Source, damaged};
use crate::{Result, memory};

/// So many of the whole numbers in one of the arrays of a piece's cells.
fn array<'a>(
    storage: &Storage,
    piece: Node<'a, 'a>,
    [tag, name]: [&str; 2],
    length: usize,
) -> Result<Vec<u32>> {
    let node = child(piece, tag, Some(name)).ok_or_else(|| damaged(format!("its {tag} have no {name}")))?;
    storage.read(node, length, |mut numbers, kind| indices(&mut numbers, kind, length))
}

/// A piece's cells of one sort, among vertices that start at `first`.
fn cells<'a>(storage: &Storage, piece: Node<'a, 'a>, tag: &str, first: usize) -> Result<Cells> {
    let cells = TRIANGLES.check(number(piece, &format!("NumberOf{tag}"))?)?;
    if cells == 0 {
        return Ok(Cells::default());
    }
    let ends = array(storage, piece, [tag, "offsets"], cells)?;
    let length = ends[cells - 1] as usize;
    TRIANGLES.check(length / 3)?;
    let mut corners = array(storage, piece, [tag, "connectivity"], length)?;
    corners.iter_mut().for_each(|corner| *corner = corner.saturating_add(first as u32));
    Ok(Cells { corners, ends })
}

/// Refuses a file whose first piece states counts past the limits, before it is read.
fn check_counts(source: Source) -> Result<()> {
    let head = source.part(0, HEAD)?;
    let head = String::from_utf8_lossy(&head);
    for (attribute, limit) in [("NumberOfPoints=", VERTICES), ("NumberOfPolys=", TRIANGLES)] {
        let stated = head.split_once(attribute).and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
        limit.check(stated.and_then(|count| count.trim().parse().ok()).unwrap_or(0))?;
    }
    Ok(())
}

pub fn parse(source: Source) -> Result<Content> {
    check_counts(source)?;
    open(source, &["PolyData", "UnstructuredGrid"], |data, storage| {
        let mut mesh = Mesh::default();
        if let Some(space) = child(data, "FieldData", Some("SPACE")) {
            // A string ends with a zero.
            mesh.is_ras = storage.array(space, 4, |byte| byte as u8)? == b"RAS\0";
        }
        let mut pieces = data.children().filter(|node| node.has_tag_name("Piece"));
        pieces.try_for_each(|piece| add_piece(storage, piece, &mut mesh))?;
        mesh.finish(0)
    })
}

fn add_piece<'a>(storage: &Storage, piece: Node<'a, 'a>, mesh: &mut Mesh) -> Result<()> {
    let (first, points) = (mesh.shape.points.len(), VERTICES.check(number(piece, "NumberOfPoints")?)?);
    let Some(coordinates) = child(piece, "Points", None).filter(|_| points > 0) else { return Ok(()) };
    VERTICES.check(first + points)?;
    storage
        .read(coordinates, 3 * points, |mut numbers, kind| mesh.read_points(&mut numbers, kind, points))?;
    let labels = child(piece, "PointData", Some("label"));
    if let Some(labels) =
        labels.filter(|array| array.attribute("NumberOfComponents").is_none_or(|n| n == "1"))
    {
        memory::extend(&mut mesh.shape.labels, storage.array(labels, points, |label| label as i64)?)?;
    }
    let cells = |tag| cells(storage, piece, tag, first);
    cells("Polys")?.add_to(mesh)?;
    cells("Strips")?.each().try_for_each(|corners| mesh.add_strip(corners?))?;
    cells("Lines")?.each().try_for_each(|corners| mesh.add_line(corners?))?;
    match cells("Cells")? {
        typed if typed.ends.is_empty() => Ok(()),
        typed => typed.add_typed(&array(storage, piece, ["Cells", "types"], typed.ends.len())?, mesh),
    }
}
