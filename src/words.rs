//! Counts, lists and sizes as they appear in messages.

use std::fmt::Display;

use unicode_normalization::UnicodeNormalization;

/// What names have in common if they differ only in letter case and in Unicode form. macOS writes the é of a
/// file's name as e and an accent, where a spreadsheet has one letter.
pub(crate) fn caseless(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

/// The same, for names that may also differ in their spaces.
pub(crate) fn folded(name: &str) -> String {
    caseless(&Vec::from_iter(name.split_whitespace()).join(" "))
}

/// Such as "1 speck" or "3 specks".
pub(crate) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// The first few of `items`, and how many more there are, for a message.
pub fn some_of(items: impl IntoIterator<Item: Display>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A quantity to three significant figures, or to the unit.
pub(crate) fn rounded(value: f64) -> String {
    match if value != 0.0 { (2.0 - value.abs().log10().floor()) as usize } else { 0 } {
        decimals @ ..=6 => format!("{value:.decimals$}"),
        _ => format!("{value:.1e}"),
    }
}

/// Sizes, rounded and listed.
pub(crate) fn sizes(values: &[f64]) -> String {
    some_of(values.iter().map(|&value| rounded(value)))
}

/// Such as "512 × 512 × 300".
pub fn by(lengths: impl IntoIterator<Item: Display>) -> String {
    lengths.into_iter().map(|length| length.to_string()).collect::<Vec<_>>().join(" × ")
}
