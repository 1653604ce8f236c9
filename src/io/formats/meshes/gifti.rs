//! GIFTI surfaces: an array of points and one of triangles, in RAS.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use roxmltree::Node;

use super::freesurfer::to_scanner;
use super::{Mesh, index};
use crate::geometry::Vector;
use crate::io::cursor::{Cursor, count, value};
use crate::io::formats::{Content, xml};
use crate::io::limits::{Limit, TRIANGLES, VERTICES};
use crate::io::number::Number;
use crate::io::source::{Source, Stream, damaged, decoded};
use crate::{Error, Result, memory};

pub fn parse(source: Source) -> Result<Content> {
    let file = source.bytes()?;
    let text = decoded(&file)?.0;
    let document = xml::parse(&text)?;
    let find =
        |intent| document.root_element().children().find(|node| node.attribute("Intent") == Some(intent));
    let points = find("NIFTI_INTENT_POINTSET").ok_or_else(|| {
        Error::invalid("it holds values or labels, and no surface; give the .surf.gii file")
    })?;
    let mut mesh = Mesh { is_ras: true, ..Mesh::default() };
    mesh.add_points(&rows(points, &VERTICES, |coordinate| coordinate)?)?;
    if let Some(triangles) = find("NIFTI_INTENT_TRIANGLE") {
        mesh.add_triangles(&rows(triangles, &TRIANGLES, index)?)?;
    }

    // FreeSurfer leaves the points in its own frame, and notes that of their volume.
    let entry = |name: String| {
        let entry =
            points.descendants().find(|node| node.has_tag_name("MD") && text_of(*node, "Name") == name)?;
        value(text_of(entry, "Value").as_bytes()).ok()
    };
    let vector = |letter: char| {
        let [r, a, s] =
            ['R', 'A', 'S'].map(|axis| entry(format!("VolGeom{}_{axis}", letter.to_ascii_uppercase())));
        Some(Vector::from([r?, a?, s?]))
    };
    if let Some(pose) =
        to_scanner(vector).filter(|_| text_of(points, "DataSpace") != "NIFTI_XFORM_SCANNER_ANAT")
    {
        mesh.shape.points.iter_mut().for_each(|point| *point = pose.apply(point));
    }
    mesh.finish(0)
}

fn text_of<'a>(parent: Node<'a, 'a>, tag: &str) -> &'a str {
    parent.descendants().find(|node| node.has_tag_name(tag)).and_then(|node| node.text()).unwrap_or("").trim()
}

/// The numbers of an array with three columns, row by row.
fn rows<T: Copy>(array: Node, limit: &Limit, take: fn(f64) -> T) -> Result<Vec<T>> {
    let (attribute, text) = (|name| array.attribute(name).unwrap_or("").trim(), text_of(array, "Data"));
    if attribute("Dim1") != "3" {
        return Err(damaged("an array does not have three columns"));
    }
    let length = 3 * limit.check(count(value(attribute("Dim0").as_bytes())?)?)?;
    let number = Number::named(attribute("DataType").trim_start_matches("NIFTI_TYPE_"))?;
    let values = match attribute("Encoding") {
        "ASCII" => Cursor::text(text.as_bytes()).array(number, length, take)?,
        encoding @ ("Base64Binary" | "GZipBase64Binary") => {
            let _claim = memory::claim(2 * text.len())?;
            let mut bytes =
                STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).map_err(damaged)?;
            if encoding.starts_with("GZip") {
                let packed = std::mem::take(&mut bytes);
                let mut stream = Stream::of(&packed).inflated();
                stream.append(length * number.bytes(), &mut bytes).and_then(|()| stream.finish())?;
            }
            Cursor::binary(&bytes, attribute("Endian") == "BigEndian").array(number, length, take)?
        }
        other => {
            return Err(Error::invalid(format!(
                "its encoding, {other:.40}, cannot be read; save it with its data inside"
            )));
        }
    };
    match attribute("ArrayIndexingOrder") {
        "ColumnMajorOrder" => memory::collect((0..length).map(|at| values[at % 3 * (length / 3) + at / 3])),
        _ => Ok(values),
    }
}
