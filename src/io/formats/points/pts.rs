//! The two formats called `.pts`: pixels between braces, counted from 1, as in iBUG's and menpo's
//! annotations; and the named 3D points of IDAV's Landmark.

use super::{lines, text_of};
use crate::io::formats::{Content, OnPicture, Specimen};
use crate::io::source::{Source, damaged};
use crate::{Error, Result, memory};

pub fn parse(source: Source) -> Result<Content> {
    let text = text_of(source)?;
    let lines = memory::collect(lines(&text))?;
    let count = |line: &str| line.rsplit([':', ' ', '\t']).next()?.parse::<usize>().ok();
    let (claimed, specimen) = match (lines.iter().position(|line| line.1.ends_with('{')), &lines[..]) {
        (Some(open), _) => {
            let close = lines[open..].iter().position(|line| line.1.starts_with('}'));
            let points = &lines[open + 1..open + close.ok_or_else(|| damaged("its { is not closed"))?.max(1)];
            let mut specimen = Specimen::of_lines(points.iter().copied(), source.gaps)?;
            if specimen.dimension == 2 {
                specimen
                    .points
                    .iter_mut()
                    .for_each(|point| (point.x, point.y) = (point.x - 1.0, point.y - 1.0));
                specimen.on_picture = Some(OnPicture::default());
            }
            let stated = lines[..open].iter().find(|line| line.1.to_lowercase().starts_with("n_points"));
            (stated.and_then(|line| count(line.1)), specimen)
        }
        (None, [(_, version), (_, number), points @ ..]) if version.starts_with("Version ") => {
            let named =
                || points.iter().map(|&(at, line)| (at, line.split_once([' ', '\t']).unwrap_or(("", line))));
            let specimen =
                Specimen::of_lines(named().map(|(at, (_, coordinates))| (at, coordinates)), source.gaps)?;
            (
                count(number),
                Specimen { names: memory::strings(named().map(|(_, (name, _))| name))?, ..specimen },
            )
        }
        _ => return Err(Error::invalid("it is not a PTS file: it has no points between { and }")),
    };
    match claimed.filter(|&claimed| claimed != specimen.points.len()) {
        Some(claimed) => {
            Err(Error::invalid(format!("it claims {claimed} points, but has {}", specimen.points.len())))
        }
        None => Ok(Specimen { are_landmarks: true, ..specimen }.into()),
    }
}
