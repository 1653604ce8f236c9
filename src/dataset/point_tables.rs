//! The tables that say which landmarks slide, which mirror each other, and which a figure joins.

use std::path::PathBuf;

use crate::align::{Slide, wrongly_paired};
use crate::geometry::Vector;
use crate::io::formats::parse_file;
use crate::io::table::{Table, column_name, is_number, number, text};
use crate::training::Scheme;
use crate::words::{folded, some_of};
use crate::{Error, Result, Setting, message};

/// Rows of points. Each is a landmark's name, or its number counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PointTable {
    /// A CSV file, with or without a header.
    File(PathBuf),
    /// The cells themselves.
    Rows(Vec<Vec<String>>),
}

impl<P: Into<PathBuf>> From<P> for PointTable {
    fn from(path: P) -> Self {
        Self::File(path.into())
    }
}

/// What is known of the landmarks, beside where they lie.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PointTables {
    /// The semilandmarks of curves, in the columns `before`, `slide` and `after`.
    pub sliders: Option<PointTable>,
    /// Those of surfaces, in the column `point`.
    pub surface_points: Option<PointTable>,
    /// What sliding makes least: by default, the bending energy.
    pub slide: Option<Slide>,
    /// Whether to centre each specimen on its points after they slid, and not as they were placed.
    pub recentre: bool,
    /// The landmarks that mirror each other, in two columns.
    pub pairs: Option<PointTable>,
    /// Those that a figure joins by a line, in two columns.
    pub links: Option<PointTable>,
}

/// The landmarks that a table refers to. They may have no names.
#[derive(Clone, Copy)]
pub(super) struct Landmarks<'a> {
    pub count: usize,
    pub names: &'a [String],
}

impl Landmarks<'_> {
    /// Where names are numbers, they are meant. Otherwise a number counts.
    fn find(self, cell: &str) -> Option<usize> {
        let named = self.names.iter().position(|name| name == cell);
        let named = named.or_else(|| self.names.iter().position(|name| folded(name) == folded(cell)));
        // A file may count its rows from 0, where the tables count from 1.
        let counts_rows = self.names.first().is_some_and(|first| first == "0");
        let counted = number(cell).filter(|at| at.fract() == 0.0 && (1.0..=self.count as f64).contains(at));
        named.filter(|_| !counts_rows).or(counted.map(|at| at as usize - 1))
    }
}

impl PointTable {
    /// Its points, in the columns with these `names` if it has them, and otherwise in their order.
    fn read<const N: usize>(&self, names: [&str; N], landmarks: Landmarks) -> Result<Vec<[usize; N]>> {
        let rows = match self {
            Self::Rows(rows) => Vec::from_iter((1..).zip(rows.iter().cloned())),
            Self::File(path) => parse_file(path, |bytes| {
                let rows = Table::parse(&text(bytes)?)?.rows.into_iter().filter(|row| !row.is_comment());
                Ok(rows.map(|row| (row.line, row.cells.to_vec())).collect())
            })?,
        };
        let is_heading =
            |cells: &[String]| cells.iter().all(|cell| !is_number(cell) && landmarks.find(cell).is_none());
        let headings =
            rows.iter().take_while(|row| matches!(self, Self::File(_)) && is_heading(&row.1)).count();
        let header = rows[..headings].last().map_or(&[][..], |row| &row.1);
        // R writes the rows' numbers first, under no name.
        let first = usize::from(header.len() > N && header[0].is_empty());
        let named = names.map(|name| header.iter().position(|cell| column_name(cell) == name));
        let by_name = named.iter().all(Option::is_some);
        let read = |(line, cells): &(usize, Vec<String>)| {
            let fault = |cause: String| Error::invalid(format!("line {line}: {cause}"));
            if !by_name && cells.len() != first + N {
                return Err(fault(format!(
                    "it has {} cells, and needs {N}: {}",
                    cells.len(),
                    names.join(", ")
                )));
            }
            let mut points = [0; N];
            for (at, point) in points.iter_mut().enumerate() {
                let cell =
                    cells.get(named[at].filter(|_| by_name).unwrap_or(first + at)).map_or("", String::as_str);
                *point = landmarks.find(cell).ok_or_else(|| {
                    fault(format!(
                        "\"{cell}\" is no landmark's name, nor a number from 1 to {}",
                        landmarks.count
                    ))
                })?;
            }
            match (1..N).any(|at| points[..at].contains(&points[at])) {
                true => Err(fault("it names one point twice".into())),
                false => Ok(points),
            }
        };
        let all = match &rows[headings..] {
            [] => Err(Error::invalid("it names none of the landmarks")),
            rows => rows.iter().map(read).collect(),
        };
        all.map_err(|error| if let Self::File(path) = self { error.in_file(path) } else { error })
    }
}

/// Refuses `points` of which any comes twice.
fn once(points: impl Iterator<Item = usize>, role: crate::Message) -> Result<()> {
    let mut points = Vec::from_iter(points);
    points.sort_unstable();
    match points.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => {
            Err(Error::Invalid(message!(format!("point {} is listed twice in ", pair[0] + 1), role)))
        }
        None => Ok(()),
    }
}

impl PointTables {
    fn all(&self) -> impl Iterator<Item = &PointTable> {
        [&self.sliders, &self.surface_points, &self.pairs, &self.links].into_iter().flatten()
    }

    /// Whether there is any table.
    pub(super) fn are_given(&self) -> bool {
        self.all().next().is_some()
    }

    /// Their files.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.all().filter_map(|table| if let PointTable::File(path) = table { Some(path) } else { None })
    }

    /// `scheme`, with what these say in place of its own.
    pub(super) fn over<const D: usize>(&self, mut scheme: Scheme, landmarks: Landmarks) -> Result<Scheme> {
        if landmarks.count == 0 && self.are_given() {
            return Err(Error::invalid("a table of landmarks was given, but the cases have none"));
        }
        if let Some(table) = &self.sliders {
            scheme.sliders = table.read(["before", "slide", "after"], landmarks)?;
        }
        if let Some(table) = &self.surface_points {
            if D == 2 {
                let advice = message!(" is for 3D; in the plane, points slide by ", Setting::Sliders);
                return Err(Error::Invalid(message!(Setting::SurfacePoints, advice)));
            }
            scheme.surface_points = table.read(["point"], landmarks)?.into_flattened();
        }
        if let Some(table) = &self.pairs {
            scheme.pairs = table.read(["left", "right"], landmarks)?;
        }
        if let Some(table) = &self.links {
            scheme.links = table.read(["from", "to"], landmarks)?;
        }
        let sliding =
            scheme.sliders.iter().map(|slider| slider[1]).chain(scheme.surface_points.iter().copied());
        once(sliding, "the semilandmarks".into())?;
        once(scheme.pairs.iter().flatten().copied(), Setting::Pairs.into())?;
        if self.slide == Some(Slide::None) {
            return Ok(Scheme { links: scheme.lines(), pairs: scheme.pairs, ..Scheme::default() });
        }
        if scheme.semilandmarks() == 0 && (self.slide.is_some() || self.recentre) {
            return Err(Error::Invalid(message!(
                "there are no semilandmarks to slide; list them in ",
                Setting::Sliders,
                " or ",
                Setting::SurfacePoints
            )));
        }
        Ok(Scheme {
            slide: self.slide.unwrap_or(scheme.slide),
            recentre: self.recentre || scheme.recentre,
            ..scheme
        })
    }
}

/// Refuses `pairs` that do not mirror each other in a `mean`, or that leave out landmarks off the midline.
pub(super) fn check_pairs<const D: usize>(mean: &[Vector<D>], pairs: &[[usize; 2]]) -> Result<()> {
    let wrong = if pairs.is_empty() { Vec::new() } else { wrongly_paired(mean, pairs) };
    if wrong.is_empty() {
        return Ok(());
    }
    Err(Error::Invalid(message!(
        "by ",
        Setting::Pairs,
        ", the landmarks are not symmetric: the mirror image of point ",
        some_of(wrong.iter().map(|point| point + 1)),
        " lies far from its partner. List every pair; a point that is in none is taken to lie on the midline"
    )))
}
