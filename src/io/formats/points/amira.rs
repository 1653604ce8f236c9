//! The landmark sets of Amira and Avizo, as text.

use super::{lines, windows_text_of, words_of};
use crate::io::formats::{Content, Specimen};
use crate::io::source::Source;
use crate::{Error, Result};

pub fn parse(source: Source) -> Result<Content> {
    let text = windows_text_of(source)?;
    if text.lines().next().is_some_and(|first| first.contains("BINARY")) {
        return Err(Error::invalid("it is binary; save the landmarks as LandmarkSet ascii"));
    }
    let stated = |(_, line): (usize, &str)| {
        let mut words = words_of(line).skip_while(|word| word.eq_ignore_ascii_case("define"));
        let is_count = words
            .next()
            .is_some_and(|word| ["markers", "nmarkers"].iter().any(|own| own.eq_ignore_ascii_case(word)));
        words.next().filter(|_| is_count)?.parse::<usize>().ok()
    };
    let count = lines(&text)
        .find_map(stated)
        .ok_or_else(|| Error::invalid("it is not an Amira landmark set: it defines no Markers"))?;
    // Each set is declared as `Markers { float[3] Coordinates } @1`, and its data follows a line `@1`.
    let mut sets = lines(&text).filter(|(_, line)| line.to_lowercase().contains("coordinates"));
    let mut sets = sets.by_ref().filter_map(|(_, line)| line.rfind('@').map(|at| &line[at..]));
    let (mark, has_more) = (sets.next().unwrap_or("@1"), sets.next().is_some());
    let data = lines(&text).skip_while(|(_, line)| *line != mark).skip(1);
    let mut specimen = Specimen::of_lines(data.take_while(|(_, line)| !line.starts_with('@')), source.gaps)?;
    if specimen.points.len() != count {
        return Err(Error::invalid(format!(
            "it defines {count} markers, but lists {}",
            specimen.points.len()
        )));
    }
    specimen
        .warnings
        .extend(has_more.then(|| "it has several sets of landmarks, and the first was read".to_owned()));
    Ok(Specimen { are_landmarks: true, ..specimen }.into())
}
