//! The frames of a film or of a 4D image: one that is chosen, or each as a case.

use std::str::FromStr;

use rayon::prelude::*;

use super::Entry;
use super::variables::subject_column;
use crate::io::Content;
use crate::io::table::number;
use crate::words::some_of;
use crate::{Error, Progress, Result};

/// Which frames to take of a film or a 4D image. A file of one volume is read as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frames {
    /// This one, counted from 1.
    One(usize),
    /// Each, as a case of one subject.
    All,
}

/// A number from 1, or `all`.
impl FromStr for Frames {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match number(text.trim()) {
            Some(frame) if frame >= 1.0 && frame.fract() == 0.0 => Ok(Self::One(frame as usize)),
            None if text.trim().eq_ignore_ascii_case("all") => Ok(Self::All),
            _ => Err(Error::invalid("a frame is a number, counted from 1, or \"all\"")),
        }
    }
}

impl Entry {
    /// The same case, in one `frame` of its shape and its image.
    pub(super) fn in_frame(self, frame: usize) -> Self {
        Self {
            shape: self.shape.in_frame(frame),
            image: self.image.map(|image| image.in_frame(frame)),
            ..self
        }
    }
}

/// Replaces each case that asks for all its frames by a case for each. Blank frames, which nobody has labelled, are
/// left out. A file that cannot be read stays one case, which fails in its turn.
pub(super) fn expand(entries: Vec<Entry>, usual: Option<Frames>, progress: &dyn Progress) -> Vec<Entry> {
    let filled_frames = |entry: &Entry| {
        let asked = entry.columns.get("frame").and_then(|cell| cell.parse().ok()).or(usual);
        match (asked == Some(Frames::All) && entry.specimen.is_none()).then(|| entry.shape.read_volumes())? {
            Ok(Content::Image(raster)) => {
                Some(Vec::from_iter(raster.volumes?.all.iter().map(|frame| !frame.is_blank())))
            }
            _ => None,
        }
    };
    let has_subjects = subject_column(&Vec::from_iter(&entries), &[]).is_some();
    let (filled, mut all, mut blank) =
        (Vec::from_par_iter(entries.par_iter().map(filled_frames)), Vec::new(), Vec::new());
    for (entry, filled) in entries.into_iter().zip(filled) {
        let Some(filled) = filled.filter(|filled| filled.contains(&true)) else {
            all.push(entry);
            continue;
        };
        blank.extend(filled.contains(&false).then(|| entry.id.clone()));
        let digits = filled.len().to_string().len();
        for frame in (1..=filled.len()).filter(|frame| filled[frame - 1]) {
            let mut own =
                Entry { id: format!("{}_{frame:0digits$}", entry.id), ..entry.clone().in_frame(frame) };
            own.columns.insert("frame".to_owned(), frame.to_string());
            if !has_subjects {
                own.columns.insert("subject".to_owned(), entry.id.clone());
            }
            all.push(own);
        }
    }
    if !blank.is_empty() {
        progress.remark(format!("The blank frames of {} were left out.", some_of(blank)));
    }
    all
}
