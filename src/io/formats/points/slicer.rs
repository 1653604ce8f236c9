//! 3D Slicer's points: `.mrk.json`, `.fcsv`, and the table that its Markups module exports.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{MISSING, claim_json, gather, only, text_of};
use crate::geometry::{Pose, Vector};
use crate::io::canvas::half_turn;
use crate::io::formats::{Content, Specimen};
use crate::io::limits::TEXT;
use crate::io::source::{Source, decoded, replaced};
use crate::io::table::{HEADER_ROWS, Table, column_name, is_missing, text};
use crate::io::units::millimetres;
use crate::training::TracedCurve;
use crate::{Error, Result, memory};

const SCHEMA: &str = "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/\
                      Schema/markups-schema-v1.0.3.json#";
/// The bytes that a point takes as a JSON value before it is written, with the two copies that `json!` makes.
const JSON_POINT: usize = 3 << 10;
const COLUMNS: &str = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID";

/// Takes a frame that Slicer names or numbers to LPS.
fn to_lps(frame: &str) -> Result<Pose<3>> {
    match frame.trim().to_uppercase().as_str() {
        "LPS" | "1" => Ok(Pose::identity()),
        "RAS" | "0" => Ok(half_turn()),
        other => {
            Err(Error::invalid(format!("its coordinate system, \"{other:.20}\", is neither LPS nor RAS")))
        }
    }
}

/// Named points, of which those without a position are faults, unless there may be `gaps`.
fn specimen(
    points: impl Iterator<Item = (String, Result<Option<Vector<3>>>)>,
    gaps: bool,
) -> Result<Content> {
    let points = points.zip(1usize..).map(|((name, position), at)| {
        let point = || if name.is_empty() { at.to_string() } else { format!("{at} ({name})") };
        let _claim = memory::claim(name.len() + size_of::<String>())?;
        match position {
            Ok(Some(position)) => Ok((name, position)),
            Ok(None) if gaps => Ok((name, MISSING)),
            Ok(None) => {
                Err(Error::invalid(format!("point {} is missing: its position is not defined", point())))
            }
            Err(cause) => Err(Error::invalid(format!("point {}: {cause}", point()))),
        }
    });
    let named = gather(points)?;
    let _claim = memory::claim(size_of_val(&named[..]))?;
    let (mut names, points): (Vec<String>, Vec<_>) = named.into_iter().unzip();
    if points.is_empty() {
        return Err(Error::invalid("it has no points"));
    }
    // Slicer names points F-1, F-2 and so on as they are placed, and keeps those names when they are reordered.
    let list = |name: &String| {
        name.rsplit_once('-').filter(|(_, n)| n.parse::<u32>().is_ok()).map(|(list, _)| list.to_owned())
    };
    let is_counted = names.iter().all(|name| list(name).is_some() && list(name) == list(&names[0]));
    if names.iter().all(String::is_empty) {
        names.clear();
    }
    Ok(Specimen { dimension: 3, points, names, is_counted, in_millimetres: true, ..Specimen::default() }
        .into())
}

#[derive(Deserialize)]
struct File {
    markups: Vec<Markup>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Markup {
    #[serde(default, rename = "type")]
    kind: String,
    coordinate_system: Option<String>,
    /// A name, or a code that starts with one.
    #[serde(default)]
    coordinate_units: Value,
    #[serde(default)]
    control_points: Vec<ControlPoint>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ControlPoint {
    #[serde(default)]
    label: String,
    #[serde(default)]
    position: Value,
    position_status: Option<String>,
}

pub fn parse_markups(source: Source) -> Result<Content> {
    let text = text_of(source)?;
    let _claim = claim_json(&text)?;
    let File { mut markups } = serde_json::from_str(&text)
        .map_err(|cause| Error::invalid(format!("it is not a file of Slicer markups: {cause}")))?;
    let is_curve = |kind: &str| ["Curve", "ClosedCurve"].contains(&kind);
    markups.sort_by_key(|markup| is_curve(&markup.kind));
    let (mut points, mut curves, mut warning) = (Vec::new(), Vec::new(), None);
    for Markup { kind, coordinate_system, coordinate_units: units, control_points } in markups {
        curves.extend(
            is_curve(&kind).then(|| TracedCurve { points: control_points.len(), closed: kind != "Curve" }),
        );
        // As plain text, it is the unit in which Slicer shows lengths, and the positions are still in millimetres.
        if let Some(shown) = units.as_str().filter(|&unit| millimetres(unit) != Some(1.0)) {
            warning = Some(format!(
                "its positions were taken as millimetres, as Slicer writes them when it shows lengths in {shown:.20}"
            ));
        }
        let unit = units[0].as_str().unwrap_or("mm");
        let unit = millimetres(unit)
            .ok_or_else(|| Error::invalid(format!("its unit, \"{unit:.20}\", is not known")))?;
        let to_world = to_lps(coordinate_system.as_deref().unwrap_or("LPS"))?.then(&Pose::scaling(unit));
        for ControlPoint { label, position, position_status } in control_points {
            let position = <[f64; 3]>::deserialize(position).ok();
            let position = position.filter(|_| position_status.is_none_or(|status| status == "defined"));
            points.push((label, Ok(position.map(|position| to_world.apply(&position.into())))));
        }
    }
    let mut content = specimen(points.into_iter(), source.gaps)?;
    if let Content::Points(specimens) = &mut content {
        specimens[0].warnings.extend(warning);
        specimens[0].curves = curves;
    }
    Ok(content)
}

pub fn parse_fiducials(source: Source) -> Result<Content> {
    let bytes = source.within(&TEXT)?;
    // Slicer keeps the carriage return of a Windows file in a point's last field, and writes its status after that.
    let (file, is_malformed) = decoded(&bytes)?;
    let has_strays = !is_malformed && file.contains('\n');
    let text = if has_strays { text(replaced(file, "\r,", ",")?.as_bytes()) } else { text(&bytes) }?;
    fiducials(&mut Table::parse(&text)?, source.gaps)
}

/// What follows `# key =` in a table, if it has that remark.
fn remark(table: &Table, key: &str) -> Result<Option<Vec<String>>> {
    let found = table.rows.iter().take(HEADER_ROWS).find_map(|row| {
        let (name, first) = row.cell(0).split_once('=')?;
        (column_name(name) == key).then_some((row, first.trim()))
    });
    found.map(|(row, first)| memory::strings([first].into_iter().chain(row.cells.iter().skip(1)))).transpose()
}

fn fiducials(table: &mut Table, gaps: bool) -> Result<Content> {
    // Slicer wrote RAS before it named the frame.
    let frame = remark(table, "coordinatesystem")?.map_or("RAS".to_owned(), |cells| cells[0].clone());
    table.header = remark(table, "columns")?.unwrap_or_else(|| COLUMNS.split(',').map(Into::into).collect());
    table.rows.retain(|row| !row.is_comment());
    // After the columns that it names, Slicer 5 writes each point's status, which is 2 if it is defined.
    let status = table.column("associatednodeid").map(|last| (last + 1, ["0", "1", "3"].as_slice()));
    rows(table, ["x", "y", "z"], &frame, status, gaps)
}

/// The points of a table, if it is one of Slicer's.
pub fn of_table(table: &mut Table, gaps: bool) -> Result<Option<Content>> {
    if remark(table, "coordinatesystem")?.is_some() {
        return fiducials(table, gaps).map(Some);
    }
    for (axes, frame) in [(["l", "p", "s"], "LPS"), (["r", "a", "s"], "RAS")] {
        if table.find_header(&[&axes[..], &["label"]].concat())? {
            return rows(table, axes, frame, table.column("defined").map(|at| (at, ["0"].as_slice())), gaps)
                .map(Some);
        }
    }
    Ok(None)
}

/// `status` is a column, and what in it says that a point has no position.
fn rows(
    table: &Table,
    axes: [&str; 3],
    frame: &str,
    status: Option<(usize, &[&str])>,
    gaps: bool,
) -> Result<Content> {
    let column = |axis| table.column(axis).ok_or_else(|| Error::invalid(format!("it has no column {axis}")));
    let axes = axes.into_iter().map(column).collect::<Result<Vec<_>>>()?;
    let (read, label, to_world) = (table.numbers(&axes), table.column("label"), to_lps(frame)?);
    let points = table.rows.iter().map(|row| {
        let is_defined = !axes.iter().any(|&axis| is_missing(row.cell(axis)))
            && status.is_none_or(|(column, undefined)| !undefined.contains(&row.cell(column)));
        let position = || {
            Ok(Vector::<3>::from_vec(axes.iter().map(|&axis| read(row.cell(axis))).collect::<Result<_>>()?))
        };
        let position = is_defined.then(|| position().map(|position| to_world.apply(&position)));
        (label.map_or("", |label| row.cell(label)).to_owned(), position.transpose())
    });
    specimen(points, gaps)
}

pub fn write(specimens: &[Specimen]) -> Result<Vec<u8>> {
    let Specimen { points, names, .. } = only(specimens)?;
    let point = |(at, position): (usize, &Vector<3>)| {
        let label = names.get(at).cloned().unwrap_or_else(|| format!("F-{}", at + 1));
        json!({ "id": (at + 1).to_string(), "label": label, "position": position.as_slice(), "positionStatus": "defined" })
    };
    let _claim = memory::claim_for::<[u8; JSON_POINT]>(points.len())?;
    let points: Vec<Value> = points.iter().enumerate().map(point).collect();
    let markup = json!({ "type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": points });
    memory::written(|sink| {
        serde_json::to_writer_pretty(sink, &json!({ "@schema": SCHEMA, "markups": [markup] }))
    })
}
