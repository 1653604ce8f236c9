//! Morphologika's text: sections under names in brackets.

use std::collections::HashMap;
use std::iter::repeat_n;

use super::{coordinates, lines, of_rows, words_of};
use crate::io::formats::Content;
use crate::io::limits::CASES;
use crate::io::source::located;
use crate::io::table::column_name;
use crate::{Error, Result, memory};

pub fn is_one(file: &str) -> bool {
    file.match_indices('[').any(|(at, _)| {
        file.as_bytes()[at..].get(..11).is_some_and(|word| word.eq_ignore_ascii_case(b"[rawpoints]"))
    })
}

pub fn parse(text: &str, gaps: bool) -> Result<Content> {
    let (mut sections, mut current) = (HashMap::<String, Vec<(usize, &str)>>::new(), String::new());
    // A spreadsheet pads its rows with empty cells.
    for (at, line) in lines(text).map(|(at, line)| (at, line.trim_end_matches([',', ';', '\t', ' ']))) {
        let rest = match line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((name, rest)) => {
                current = name.trim().to_lowercase();
                rest.trim()
            }
            None => line,
        };
        if !rest.is_empty() && !rest.starts_with('\'') {
            CASES.check(sections.len())?;
            memory::push(sections.entry(current.clone()).or_default(), (at, rest))?;
        }
    }
    let section = |name: &str| sections.get(name).map_or(&[][..], Vec::as_slice);
    let words = |name: &str| section(name).iter().flat_map(|(_, line)| words_of(line));
    let count = |name: &str| {
        let count = words(name).next().and_then(|word| word.parse().ok()).filter(|&count: &usize| count > 0);
        count.ok_or_else(|| Error::invalid(format!("it has no count under [{name}]")))
    };
    let (cases, landmarks, dimension) =
        (CASES.check(count("individuals")?)?, count("landmarks")?, count("dimensions")?);
    let points = section("rawpoints");
    if Some(points.len()) != cases.checked_mul(landmarks) || !(2..=3).contains(&dimension) {
        return Err(Error::invalid(format!(
            "it has {} lines under [rawpoints], which are not {cases} individuals of {landmarks} landmarks in {dimension}D",
            points.len()
        )));
    }
    let mut values = Vec::new();
    for (at, line) in points {
        let point =
            coordinates(line, true).map_err(|error| located(error, |cause| format!("line {at}: {cause}")))?;
        if ![0, dimension].contains(&point.len()) {
            return Err(Error::invalid(format!("line {at}: it does not have {dimension} coordinates")));
        }
        memory::extend(&mut values, (0..dimension).map(|k| point.get(k).copied().unwrap_or(f64::NAN)))?;
    }
    let names = memory::collect(section("names").iter().map(|(_, name)| *name))?;
    if ![0, cases].contains(&names.len()) {
        return Err(Error::invalid(format!("it has {} names for {cases} individuals", names.len())));
    }
    let mut specimens = of_rows(&values, landmarks * dimension, Some(dimension), &names, gaps)?;

    let (labels, cells) = (memory::collect(words("labels"))?, memory::collect(words("labelvalues"))?);
    if !cells.is_empty() && cells.len() != cases.saturating_mul(labels.len()) {
        return Err(Error::invalid(format!(
            "it does not have a value of each of its {} labels for each individual",
            labels.len()
        )));
    }
    let _claim =
        memory::claim(cases.saturating_mul(labels.iter().map(|label| label.len() + 128).sum()) + text.len())?;
    for (specimen, cells) in specimens.iter_mut().zip(cells.chunks(labels.len().max(1))) {
        for (label, &cell) in labels.iter().zip(cells) {
            specimen.columns.entry(column_name(label)).or_insert_with(|| cell.to_owned());
        }
    }
    // Each group's name, and how many of the next individuals are in it.
    let groups = memory::collect(words("groups"))?;
    let groups =
        groups.as_chunks().0.iter().flat_map(|[name, count]| repeat_n(*name, count.parse().unwrap_or(0)));
    for (specimen, group) in specimens.iter_mut().zip(groups) {
        specimen.columns.entry("group".to_owned()).or_insert_with(|| format!("{group:.256}"));
    }
    Ok(Content::Points(specimens))
}
