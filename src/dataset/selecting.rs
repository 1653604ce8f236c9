//! Which of a mask's labels are the object: those that were asked for, or else a model's, or else all.

use std::collections::BTreeMap;

use super::legend::Legend;
use super::mask::{Mask, mask_of};
use super::{Entry, Findings};
use crate::io::formats::stem;
use crate::io::{Raster, Segment};
use crate::label::same_name;
use crate::words::some_of;
use crate::{Error, Finding, Label, Result, Setting, message};

/// A mask's file, with all that gives its labels names.
pub(crate) struct Selector<'a> {
    entry: &'a Entry,
    raster: &'a Raster,
    legend: Legend,
}

impl<'a> Selector<'a> {
    /// Gives named segments the numbers of the case's parts, since each file numbers them in its own way.
    pub fn new(entry: &'a Entry, raster: &'a mut Raster) -> Result<Self> {
        let listed = || entry.labels.iter().zip(1..).map(|(label, at)| Some((label.name()?.to_owned(), at)));
        let numbers: BTreeMap<String, i64> = match entry.usual.names.is_empty() {
            true => listed().collect::<Option<_>>().filter(|_| entry.parts).unwrap_or_default(),
            false => entry.usual.names.clone(),
        };
        let is_meant = |segment: &Segment| segment.is_named() || entry.usual.names.is_empty();
        if let Some(&highest) = numbers.values().max().filter(|_| raster.segments.iter().any(is_meant)) {
            for (segment, spare) in raster.segments.iter_mut().zip(highest + 1..) {
                let own = numbers.iter().find(|(name, _)| same_name(name, &segment.name));
                segment.label = own.map_or(spare, |(_, &number)| number);
            }
        }
        Ok(Self { entry, raster, legend: Legend::of(&entry.shape)? })
    }

    /// The numbers that `label` stands for in this file.
    fn numbers(&self, label: &Label) -> Vec<i64> {
        match label {
            Label::Number(number) => vec![*number],
            Label::Name(_) if !self.raster.segments.is_empty() => {
                self.raster.segments.iter().filter(|s| label.is_called(&s.name)).map(|s| s.label).collect()
            }
            Label::Name(name) => {
                self.entry.usual.part(name).map_or_else(|| self.legend.numbers(name), |n| vec![n])
            }
        }
    }

    fn all_numbers(&self, labels: &[Label]) -> Vec<i64> {
        labels.iter().flat_map(|label| self.numbers(label)).collect()
    }

    /// Those of `labels` that `mask` has no voxel of.
    fn absent<const D: usize>(&self, labels: &[Label], mask: &Mask<D>) -> Vec<Label> {
        let is_absent =
            |label: &&Label| !self.numbers(label).iter().any(|number| mask.labels.contains(number));
        labels.iter().filter(is_absent).cloned().collect()
    }

    /// What the file, or a legend beside it, calls `label`.
    pub fn name(&self, label: i64) -> Option<&str> {
        let segment = self.raster.segments.iter().find(|segment| segment.label == label);
        segment.map(|segment| segment.name.as_str()).or_else(|| self.legend.name(label))
    }

    /// The error for labels that `mask` lacks, with the names of those that it has.
    fn lacks<const D: usize>(&self, wanted: Vec<Label>, mask: &Mask<D>) -> Error {
        let described = |&label: &i64| {
            self.name(label).map_or_else(|| label.to_string(), |name| format!("{label} ({name})"))
        };
        let named = |label: Label| {
            let part = self.entry.usual.names.iter().find(|&(_, &number)| label == number.into());
            part.map_or(label, |(name, _)| Label::Name(name.clone()))
        };
        let mut present = [&mask.labels[..], &mask.others].concat();
        present.sort_unstable();
        match present.is_empty() && self.raster.segments.is_empty() {
            true => Error::invalid("the mask is empty: it holds nothing but background"),
            false if wanted.is_empty() => {
                Error::invalid("the mask is empty: none of its segments has a voxel")
            }
            false => Error::MissingLabel {
                wanted: wanted.into_iter().map(named).collect(),
                present: present.iter().map(described).collect(),
            },
        }
    }

    /// Every structure in the file.
    pub fn all<const D: usize>(&self) -> Result<Mask<D>> {
        mask_of(self.raster, &[], self.legend.ignored())
    }

    /// As many of `labels` as the file has. Fails if it has none.
    pub fn some<const D: usize>(&self, labels: &[Label]) -> Result<Mask<D>> {
        let numbers = self.all_numbers(labels);
        let mask = mask_of(self.raster, &numbers, self.legend.ignored())?;
        match mask.runs.is_empty() || (numbers.is_empty() && !labels.is_empty()) {
            true => Err(self.lacks(labels.to_vec(), &mask)),
            false => Ok(mask),
        }
    }

    /// The case's object. What picked it goes into `findings`.
    pub fn object<const D: usize>(&self, findings: &mut Findings) -> Result<Mask<D>> {
        let Entry { labels, shape, parts, .. } = self.entry;
        let is_own_file = matches!(&labels[..], [only] if only.is_called(&stem(&shape.path)))
            && self.all_numbers(labels).is_empty();
        if labels.is_empty() || is_own_file {
            return self.usual(findings);
        }
        let mask = self.some(labels)?;
        // Numbers may span a range of greys, but each name and each part is meant to be there.
        let mut absent = self.absent(labels, &mask);
        absent.retain(|label| *parts || label.name().is_some());
        if !absent.is_empty() && !self.entry.allow_absent {
            return Err(self.lacks(absent, &mask));
        }
        if self.raster.segments.is_empty() {
            // Names from beside the file do not travel with it.
            findings.picked = self.all_numbers(labels).into_iter().map(Label::from).collect();
        }
        Ok(mask)
    }

    /// The object by a model's labels, which give way where the file leaves nothing to pick.
    fn usual<const D: usize>(&self, findings: &mut Findings) -> Result<Mask<D>> {
        let (usual, is_named) = (&self.entry.usual, self.raster.segments.iter().any(Segment::is_named));
        // This refuses a scan, in which some voxels would have the model's labels by chance.
        let mut mask = self.some::<D>(&[])?;
        let is_binary = mask.labels == [1] && !is_named;
        if self.legend.ignored().is_some() {
            findings.picked = self.legend.structures().map(Label::from).collect();
        }
        let by_name = is_named && usual.labels.iter().any(|label| label.name().is_some());
        if !usual.labels.is_empty() && (mask.labels.len() > 1 || by_name) {
            let numbers = self.all_numbers(&usual.labels);
            if numbers.contains(&0) || mask.labels.iter().any(|label| !numbers.contains(label)) {
                mask = self.some(&usual.labels).map_err(|lack| match lack {
                    Error::MissingLabel { .. } => Error::Invalid(message!(
                        "{lack}; the model was built with the label that it lacks, so pick with ",
                        Setting::Labels
                    )),
                    other => other,
                })?;
            }
        }
        let absent = self.absent(&usual.labels, &mask);
        match (&mask.labels[..], &usual.labels[..]) {
            _ if absent.len() < usual.labels.len() => findings.taken.labels.clone_from(&usual.labels),
            // Black and white are how pictures say "inside", and no structure's number.
            (&[found], &[Label::Number(usual)]) if found != 255 && found != 0 => {
                findings.warnings.push(Finding::OtherLabel { found, usual });
            }
            _ => {}
        }

        let absent = self.absent(&usual.merged, &mask);
        if (1..usual.merged.len()).contains(&absent.len()) {
            // A segmentation of the whole object has only 1, too.
            if !is_binary {
                return Err(Error::Invalid(message!(
                    format!("it lacks label {}, which all the model's cases had", some_of(absent)),
                    "; if it is whole without, pick its labels with ",
                    Setting::Labels
                )));
            }
            findings.warnings.push(Finding::OnlyLabelOne(absent));
        }
        Ok(mask)
    }
}
