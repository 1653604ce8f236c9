//! NTSYSpc's rectangular matrices: a specimen a row, or the points of one specimen.

use super::{lines, of_rows, windows_text_of, words_of};
use crate::io::formats::Content;
use crate::io::limits::CASES;
use crate::io::source::Source;
use crate::io::table::{is_missing, number};
use crate::{Error, Result, memory};

/// A count, and the letter that says where the labels of that axis are: in a `L`ist, or at the `B`eginning or the
/// `E`nd of each row.
fn axis(word: &str) -> Option<(usize, Option<char>)> {
    let digits = word.trim_end_matches(['l', 'b', 'e']);
    Some((digits.parse().ok().filter(|&count| count > 0)?, word[digits.len()..].chars().next()))
}

pub fn parse(source: Source) -> Result<Content> {
    let text = windows_text_of(source)?;
    let lines = lines(&text).filter(|(_, line)| !line.starts_with(['"', '\'']));
    // The matrix's type, its rows, its columns, whether values are missing and their code, and `dim=`.
    let header_of = |line: &str| {
        let line = line.to_lowercase().replace('=', " = ");
        let words = Vec::from_iter(words_of(&line).take(super::MOST_WORDS));
        let ["1", rows, columns, rest @ ..] = &words[..] else { return None };
        let code = if let ["1", code, ..] = rest { number(code) } else { None };
        let dimension = rest.array_windows().find(|[key, sign, _]| key.starts_with("dim") && *sign == "=");
        Some((
            axis(rows)?,
            axis(columns)?,
            code,
            dimension.and_then(|[.., value]| value.parse::<usize>().ok()),
        ))
    };
    let mut lines = lines.skip_while(|(_, line)| header_of(line).is_none());
    let ((rows, labels), (columns, headings), code, dimension) =
        lines.next().and_then(|(_, line)| header_of(line)).ok_or_else(|| {
            Error::invalid("it has no header of a rectangular NTS matrix, such as \"1 30L 36 0 dim=3\"")
        })?;

    let mut words = lines.flat_map(|(at, line)| words_of(line).map(move |word| (at, word)));
    let mut next = || {
        words.next().ok_or_else(|| {
            Error::invalid(format!(
                "the file is cut short: it does not hold {rows} rows of {columns} numbers"
            ))
        })
    };
    let mut ids = Vec::new();
    for _ in 0..if labels == Some('l') { rows } else { 0 } {
        memory::push(&mut ids, next()?.1)?;
    }
    (0..if headings.is_some() { columns } else { 0 }).try_for_each(|_| next().map(drop))?;
    let mut values = Vec::new();
    for _ in 0..rows {
        memory::extend(&mut ids, (labels == Some('b')).then(&mut next).transpose()?.map(|word| word.1))?;
        for _ in 0..columns {
            let value = match next()? {
                (_, word) if is_missing(word) => f64::NAN,
                (at, word) => number(word)
                    .ok_or_else(|| Error::invalid(format!("line {at}: \"{word:.40}\" is not a number")))?,
            };
            memory::push(&mut values, if Some(value) == code { f64::NAN } else { value })?;
        }
        memory::extend(&mut ids, (labels == Some('e')).then(&mut next).transpose()?.map(|word| word.1))?;
    }
    if let Ok((at, word)) = next() {
        return Err(Error::invalid(format!(
            "line {at}: \"{word:.40}\" comes after all {rows} rows of {columns} numbers"
        )));
    }
    // No specimen has only two or three coordinates, so such rows are points.
    if columns <= 3 {
        return of_rows(&values, values.len(), Some(columns), &[], source.gaps).map(Content::Points);
    }
    CASES.check(rows)?;
    of_rows(&values, columns, dimension, &ids, source.gaps).map(Content::Points)
}
