//! Reading words, lines and arrays of numbers off the front of some bytes.

use super::number::Number;
use super::table::number;
use crate::{Error, Result, memory};

/// No number or keyword is this long. A longer word is not copied, since it may be as long as its file.
pub(super) const LONGEST_WORD: usize = 1024;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub rest: &'a [u8],
    /// The numbers' byte order, or `None` if they are words.
    pub big_endian: Option<bool>,
}

#[cold]
pub(crate) fn cut_short() -> Error {
    Error::invalid("the file is cut short")
}

impl<'a> Cursor<'a> {
    pub fn text(rest: &'a [u8]) -> Self {
        Self { rest, big_endian: None }
    }

    pub fn binary(rest: &'a [u8], big_endian: bool) -> Self {
        Self { rest, big_endian: Some(big_endian) }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(cut_short)
    }

    /// The next word, which is empty only at the end.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let rest = self.rest.trim_ascii_start();
        let word;
        (word, self.rest) =
            rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
        word
    }

    /// What is left of the current line.
    pub fn line(&mut self) -> &'a [u8] {
        let line = self.rest.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        self.rest = &self.rest[line.len()..];
        line.trim_ascii()
    }

    #[inline(always)]
    pub fn next(&mut self, number: Number) -> Result<f64> {
        match self.big_endian {
            Some(big_endian) => Ok(number.first(self.take(number.bytes())?, big_endian)),
            None => value(self.word()),
        }
    }

    /// The next `count` numbers, each passed through `take`.
    pub fn array<T: Clone>(
        &mut self,
        number: Number,
        count: usize,
        take: impl Fn(f64) -> T,
    ) -> Result<Vec<T>> {
        let Some(big_endian) = self.big_endian else {
            // A number takes at least a digit and a space.
            let mut values = Vec::new();
            memory::reserve(&mut values, count.min(self.rest.len().div_ceil(2)))?;
            (0..count).try_for_each(|_| value(self.word()).map(|value| values.push(take(value))))?;
            return Ok(values);
        };
        let bytes = self.take(count.saturating_mul(number.bytes()))?;
        let mut values = memory::filled(take(0.0), count)?;
        number.decode(bytes, big_endian, &mut values, take);
        Ok(values)
    }
}

/// The number that a word spells. Some exporters write the decimal comma of their locale.
#[inline]
pub(crate) fn value(word: &[u8]) -> Result<f64> {
    // Most words in a mesh are indices, which need no floating-point parser.
    if (1..16).contains(&word.len()) && word.iter().all(u8::is_ascii_digit) {
        return Ok(word.iter().fold(0, |all, digit| 10 * all + i64::from(digit - b'0')) as f64);
    }
    let word = &word[..word.len().min(LONGEST_WORD)];
    let text = str::from_utf8(word).ok().filter(|_| word.len() < LONGEST_WORD);
    let parsed =
        text.and_then(|word| word.parse().ok().or_else(|| number(word)).or_else(|| windows_nan(word)));
    parsed.ok_or_else(|| match String::from_utf8_lossy(word) {
        word if word.is_empty() => cut_short(),
        word => Error::invalid(format!("\"{word:.40}\" is not a number")),
    })
}

/// The ways in which Microsoft's C library has printed what is no finite number.
#[cold]
fn windows_nan(word: &str) -> Option<f64> {
    let word = word.trim_start_matches(['-', '+']).to_ascii_lowercase();
    ["nan(", "1.#ind", "1.#qnan", "1.#snan", "1.#inf"]
        .iter()
        .any(|start| word.starts_with(start))
        .then_some(f64::NAN)
}

/// A number that must be a count.
pub(crate) fn count(value: f64) -> Result<usize> {
    match value as usize {
        whole if whole as f64 == value => Ok(whole),
        _ => Err(Error::invalid(format!("{value:?} stands where a count should"))),
    }
}
