//! Tables in which a specimen was measured several times, so that its name alone does not tell the cases apart.

use std::collections::{HashMap, HashSet};

use super::cells::{OCCASION, SPECIMEN};
use super::long::Group;
use crate::align::distance_of_either_hand;
use crate::geometry::Vector;
use crate::io::limits::CASES;
use crate::io::table::{Row, Table, column_name, number};
use crate::median::median;
use crate::{Result, memory};

/// A column with one of these in its name divides a specimen into its parts, however alike they are.
const PART: &[&str] = &[
    "piece",
    "label",
    "part",
    "curve",
    "contour",
    "slice",
    "section",
    "segment",
    "region",
    "structure",
    "side",
    "type",
];
/// Under any other heading, rows are repeats of one configuration if they typically lie within this Procrustes
/// distance. The specimens of real landmark sets lie within 0.1 to 0.3 at the very most.
const SAME_CONFIGURATION: f64 = 0.2;
/// Fewer points than this are alike by chance.
const FEWEST_TO_COMPARE: usize = 4;

/// Divides `groups` by each column that tells repeated measurements apart, and returns those columns. `names` is
/// the column that names the points, and `taken` says which others have a meaning already.
pub fn divide<'a>(
    groups: &mut Vec<Group<'a>>,
    table: &Table,
    axes: &[usize],
    names: Option<usize>,
    taken: impl Fn(usize) -> bool,
) -> Result<Vec<usize>> {
    let heading = |column: usize| column_name(&table.header[column]);
    let is_known = |column: usize| [OCCASION, SPECIMEN].concat().contains(&heading(column).as_str());
    let mut columns = Vec::from_iter(
        (0..table.header.len()).filter(|&k| !taken(k) && !axes.contains(&k) && Some(k) != names),
    );
    columns.sort_by_key(|&column| !is_known(column));
    let mut used = Vec::new();
    for column in columns {
        let varies =
            |group: &Group| group.rows.iter().any(|row| row.cell(column) != group.rows[0].cell(column));
        if !groups.iter().any(varies) {
            continue;
        }
        // For the parts, and for the set of one specimen's names.
        let _claim = memory::claim_table::<(&str, Vec<&Row>)>(table.rows.len())?;
        if names.is_some_and(|names| !groups.iter().any(|group| repeats_names(group, names))) {
            break;
        }
        let Some(parts) = groups.iter().map(|group| divided(group, column)).collect::<Option<Vec<_>>>()
        else {
            continue;
        };
        let are_equal = parts.iter().flatten().all(|part| part.rows.len() == parts[0][0].rows.len());
        // Where the landmarks start afresh, each side is a case.
        let is_side = names.is_some() && heading(column) == "side";
        let are_repeats = match is_known(column) || is_side {
            true => are_equal || !groups[0].id.is_empty(),
            false => {
                are_equal
                    && !PART.iter().any(|word| heading(column).contains(word))
                    && are_copies(&parts, axes)
            }
        };
        if are_repeats {
            *groups = parts.into_iter().flatten().collect();
            CASES.check(groups.len())?;
            used.push(column);
        }
    }
    Ok(used)
}

/// Whether most of a group's rows name a point that an earlier one did, as no slip of the hand would.
fn repeats_names(group: &Group, names: usize) -> bool {
    3 * HashSet::<&str>::from_iter(group.rows.iter().map(|row| row.cell(names))).len() <= 2 * group.rows.len()
}

/// The rows of each value in a column, unless a value is blank or has too few rows for a shape.
fn divided<'a>(group: &Group<'a>, column: usize) -> Option<Vec<Group<'a>>> {
    let (mut parts, mut places) = (Vec::<Group>::new(), HashMap::new());
    for &row in &group.rows {
        let value = Some(row.cell(column)).filter(|value| !value.is_empty())?;
        let place = *places.entry(value).or_insert(parts.len());
        if place == parts.len() {
            let id = if group.id.is_empty() { value.to_owned() } else { format!("{}_{value}", group.id) };
            parts.push(Group { id, rows: Vec::new() });
        }
        parts[place].rows.push(row);
    }
    parts.iter().all(|part| part.rows.len() >= 3).then_some(parts)
}

/// Whether the parts of each group, which have as many rows, are one configuration over again.
fn are_copies(parts: &[Vec<Group>], axes: &[usize]) -> bool {
    let point = |row: &&Row| {
        Vector::<3>::from_fn(|k, _| {
            axes.get(k).map_or(0.0, |&axis| number(row.cell(axis)).unwrap_or(f64::NAN))
        })
    };
    let distance = |pair: &[Group]| {
        let both = pair[0].rows.iter().map(point).zip(pair[1].rows.iter().map(point));
        let (a, b): (Vec<_>, Vec<_>) = both.filter(|(a, b)| (a + b).sum().is_finite()).unzip();
        (a.len() >= FEWEST_TO_COMPARE).then(|| distance_of_either_hand(&a, &b))
    };
    let distances = Vec::from_iter(parts.iter().flat_map(|own| own.windows(2)).filter_map(distance));
    distances.len() > 1 && median(distances.into_iter()) < SAME_CONFIGURATION
}
