//! Numbers, lists and tables, as people read them.

use std::fmt::{self, Display};

use shapefit::training::Kind;

/// In a table, where there is no value.
pub(crate) const MISSING: &str = "–";

/// Three significant figures.
pub(crate) fn number(value: f64) -> String {
    // Rounded first, so that 0.9999 counts as 1.00.
    let value: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match value.abs() {
        0.0 => "0".into(),
        1e-5..1e7 => format!("{value:.*}", (2.0 - value.abs().log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// The largest of 1, 2 and 5 times a power of ten that is at most `value`.
pub(crate) fn round_down(value: f64) -> f64 {
    let decade = 10f64.powf(value.log10().floor());
    [5.0, 2.0].map(|lead| lead * decade).into_iter().find(|&own| own <= value).unwrap_or(decade)
}

/// A user's text as a label in a figure: of at most `most` letters, and none that XML cannot hold.
pub(crate) fn short(text: &str, most: usize) -> String {
    let letters =
        text.chars().map(|c| if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { ' ' } else { c });
    let letters: Vec<char> = letters.collect();
    match letters.len() <= most {
        true => letters.iter().collect(),
        // Names often differ only at their ends.
        false => {
            letters[..most / 2].iter().chain(&['…']).chain(&letters[letters.len() + 1 - most / 2..]).collect()
        }
    }
}

/// `text` as one or more lines of at `most` so many characters. Only a word that is longer is shortened.
pub(crate) fn wrapped(text: &str, most: usize) -> Vec<String> {
    let mut words = text.split_whitespace().map(|word| short(word, most));
    let mut lines = vec![words.next().unwrap_or_default()];
    for word in words {
        match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < most) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word),
        }
    }
    lines
}

/// What a kind of model is called in a sentence, after "a".
pub fn model_noun(kind: Kind) -> String {
    match kind {
        Kind::Pdm | Kind::Ddm => kind.to_string().to_uppercase(),
        Kind::Hybrid | Kind::Linear => format!("{kind} model"),
    }
}

/// "1 mode", "2 modes".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b and c".
pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// A Markdown page of these paragraphs.
pub(crate) fn markdown_page(parts: &[String]) -> String {
    parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// A small table for a page, a README or the terminal.
pub(crate) struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self { header: header.iter().map(|&name| name.into()).collect(), rows: rows.into_iter().collect() }
    }

    pub fn markdown(&self) -> String {
        let line = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
        let rule = vec!["--:".to_owned(); self.header.len()];
        [&self.header, &rule].into_iter().chain(&self.rows).map(line).collect()
    }
}

impl Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let lines = || std::iter::once(&self.header).chain(&self.rows);
        let width = |column: usize| lines().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
        for cells in lines() {
            for (column, cell) in cells.iter().enumerate() {
                write!(out, "  {cell:>0$}", width(column))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

impl maud::Render for Table {
    fn render(&self) -> maud::Markup {
        // A longer word may be broken, so that no name pushes a table off the page.
        const LONGEST_WORD: usize = 12;
        let is_long = |cell: &str| cell.split_whitespace().any(|word| word.chars().count() > LONGEST_WORD);
        let class = |cell: &str| is_long(cell).then_some("long");
        maud::html! {
            div.scroll { table {
                tr { @for cell in &self.header { th class=[class(cell)] { (cell) } } }
                @for row in &self.rows { tr { @for cell in row { td class=[class(cell)] { (cell) } } } }
            } }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_title_takes_more_lines_and_loses_no_word() {
        assert_eq!(super::wrapped("5 × the change in group b", 12), ["5 × the", "change in", "group b"]);
        assert_eq!(super::wrapped("", 12), [""]);
    }
}
