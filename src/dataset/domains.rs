//! ShapeWorks' particles of several structures a subject, which it calls domains and keeps in a file each.

use std::collections::{BTreeMap, BTreeSet};

use super::member::Member;
use crate::align::radius;
use crate::geometry::{Vector, centroid};
use crate::io::formats::stem;
use crate::io::paths::has_extension;
use crate::median::median;
use crate::words::some_of;
use crate::{Error, Result};

/// Two structures of one body lie about as far apart in every subject: within this factor of the median.
const STEADY_DISTANCE: f64 = 1.5;

/// Refuses a folder whose particles are named SUBJECT_DOMAIN, if the domains are not the same structure.
pub(super) fn check<const D: usize>(members: &[Member<D>]) -> Result<()> {
    // Whoever lists the files in a manifest means them as cases.
    let is_found = |member: &Member<D>| {
        has_extension(&member.entry.shape.path, ".particles") && !member.entry.columns.contains_key("shape")
    };
    if members.is_empty() || !members.iter().all(is_found) {
        return Ok(());
    }
    let stems = Vec::from_iter(members.iter().map(|member| stem(&member.entry.shape.path)));
    let words = Vec::from_iter(stems.iter().map(|stem| {
        Vec::from_iter(stem.split(['_', '-', '.']).filter(|word| !["local", "world"].contains(word)))
    }));
    for at in 1..words.iter().map(Vec::len).min().unwrap_or(0) {
        let mut domains = BTreeMap::<String, BTreeMap<String, &[Vector<D>]>>::new();
        for (words, member) in words.iter().zip(members) {
            let (subject, domain) = (words[..at].join("_"), words[at..].join("_"));
            domains.entry(domain).or_default().insert(subject, &member.shape.boundary.points);
        }
        let all = Vec::from_iter(domains.values());
        let subjects = BTreeSet::from_iter(all.iter().flat_map(|domain| domain.keys())).len();
        // A few files may be absent. Numbers after a group's name count its subjects.
        let is_grid = subjects > 1 && 4 * members.len() > 3 * subjects * all.len();
        let are_named = domains.keys().all(|name| name.starts_with(char::is_alphabetic));
        if is_grid && are_named && all[1..].iter().any(|other| are_distinct(all[0], other)) {
            return Err(Error::invalid(format!(
                "the particles are of {} structures ({}) in each of {subjects} subjects, as in {}, and these must not \
                 be pooled as cases; give each structure a folder or a manifest of its own, or join each subject's \
                 files end to end",
                all.len(),
                some_of(domains.keys()),
                some_of(members.iter().take(all.len()).map(|member| &member.entry.id)),
            )));
        }
    }
    Ok(())
}

/// Whether in every subject the two have other numbers of points, or lie steadily apart.
fn are_distinct<const D: usize>(
    a: &BTreeMap<String, &[Vector<D>]>,
    b: &BTreeMap<String, &[Vector<D>]>,
) -> bool {
    let pairs = Vec::from_iter(a.iter().filter_map(|(subject, &a)| Some((a, *b.get(subject)?))));
    if pairs.len() < 2 {
        return false;
    }
    let distances = Vec::from_iter(
        pairs.iter().map(|(a, b)| (centroid(a) - centroid(b)).norm() / radius(a).min(radius(b))),
    );
    let usual = median(distances.iter().copied());
    let is_steady = |distance| (usual / STEADY_DISTANCE..usual * STEADY_DISTANCE).contains(distance);
    pairs.iter().all(|(a, b)| a.len() != b.len()) || (usual > 1.0 && distances.iter().all(is_steady))
}
