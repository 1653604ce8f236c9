//! A data set, read in parallel and checked as a whole.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use rayon::prelude::*;

use super::channels::{channels_of, check_files};
use super::cuts::take_cut;
use super::member::Member;
use super::notes::notes;
use super::open::{read_template, take_open};
use super::scan::raster_under;
use super::variables::subject_column;
use super::{
    ByPart, Channels, Entry, Findings, Listing, PointsAs, ReadOptions, census, check_labels, point_lists,
    stand_ins,
};
use crate::geometry::{Boundary, Component, Pose, Vector};
use crate::image::Image;
use crate::io::Raster;
use crate::median::median;
use crate::stats::Resolution;
use crate::training::{Cases, Conventions, Region, Scheme, Selection, for_each};
use crate::words::{counted, some_of};
use crate::{Error, Finding, Note, Progress, Result, in_steps};

/// A data set of either dimension.
#[derive(Debug)]
pub enum Data {
    /// 2D shapes.
    Plane(Dataset<2>),
    /// 3D shapes.
    Space(Dataset<3>),
}

impl Data {
    /// 2 or 3.
    pub fn dimension(&self) -> usize {
        if matches!(self, Self::Plane(_)) { 2 } else { 3 }
    }

    /// See [`Dataset::cut_off`].
    pub fn cut_off(&self) -> &[Entry] {
        match self {
            Self::Plane(cases) => cases.cut_off(),
            Self::Space(cases) => cases.cut_off(),
        }
    }

    /// What its lists of points were taken for, if all its cases are such lists.
    pub fn points_as(&self) -> Option<PointsAs> {
        fn of<const D: usize>(members: &[Member<D>]) -> Option<PointsAs> {
            let kind = PointsAs::of(&members[0].shape.boundary);
            members.iter().all(|member| member.is_points).then_some(kind)
        }
        match self {
            Self::Plane(cases) => of(&cases.members),
            Self::Space(cases) => of(&cases.members),
        }
    }
}

/// Cases that have all been read once and found sound. Mirrored cases are served reflected.
#[derive(Debug)]
pub struct Dataset<const D: usize> {
    members: Vec<Member<D>>,
    cut_off: Vec<Entry>,
    template: Option<Boundary<D>>,
    /// Whether the cases were trimmed to a region.
    is_region: bool,
    scheme: Scheme,
    notes: Vec<Note>,
    subject_column: Option<String>,
    /// Those that its images share, once any has been read.
    channels: OnceLock<Channels>,
}

/// Reads a folder, a manifest or a file of many specimens.
///
/// Every bad file is named in the one error. What was decided and cleaned goes to `progress`.
pub fn read_data(path: impl AsRef<Path>, options: &ReadOptions, progress: &dyn Progress) -> Result<Data> {
    Data::read(&Listing::new(&[path], options, progress)?, progress)
}

enum AnyMember {
    Plane(Member<2>),
    Space(Member<3>),
}

impl Data {
    /// Reads every case of a `listing` that is not `partial`, as [`read_data`] does.
    pub fn read(listing: &Listing, progress: &dyn Progress) -> Result<Self> {
        let entries = listing.whole(progress)?;
        progress.stage("Reading", entries.len());
        let memory = AtomicUsize::new(listing.options.memory);
        let read = |entry: &Entry| {
            let content = entry.content()?;
            let entry = entry.clone();
            match content.dimension() {
                2 => Member::new(entry, content, ByPart::new(), &memory).map(AnyMember::Plane),
                _ => Member::new(entry, content, ByPart::new(), &memory).map(AnyMember::Space),
            }
        };
        let results = in_steps(entries.par_iter().copied(), progress, read)?;
        let (mut plane, mut space, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(AnyMember::Plane(member)) => plane.push(member),
                Ok(AnyMember::Space(member)) => space.push(member),
                Err(error) => faults.push(error),
            }
        }
        // The run fails anyway, so bad images are named now, and not in the next.
        if !faults.is_empty() {
            let images = entries.par_iter().filter_map(|entry| entry.image.as_ref()?.read_volumes().err());
            let named: HashSet<String> = faults.iter().map(Error::to_string).collect();
            faults.extend(images.filter(|error| !named.contains(&error.to_string())).collect::<Vec<_>>());
        }
        if plane.len() > space.len() {
            faults.extend(space.iter().map(of_other_dimension));
            Dataset::of_members(plane, faults, &listing.options, &memory, progress).map(Data::Plane)
        } else {
            faults.extend(plane.iter().map(of_other_dimension));
            Dataset::of_members(space, faults, &listing.options, &memory, progress).map(Data::Space)
        }
    }
}

fn of_other_dimension<const D: usize>(member: &Member<D>) -> Error {
    member.entry.context(Error::invalid(format!("it is {D}D, but the other cases are {}D", 5 - D)))
}

impl<const D: usize> Dataset<D> {
    /// Takes the decisions that need every case, and fails with all `faults` if there are any.
    fn of_members(
        mut members: Vec<Member<D>>,
        mut faults: Vec<Error>,
        options: &ReadOptions,
        memory: &AtomicUsize,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (mut cut_off, cut_notes) = take_cut(&mut members)?;
        let (open, open_note) = take_open(&mut members);
        cut_off.extend(open);
        let labels = check_labels(members.iter().map(|member| (&member.entry, &member.shape.findings)));
        let are_labels_refused = labels.map_err(|fault| faults.push(fault)).is_err();
        let (decision, scheme) = point_lists::settle(&mut members, options, &mut faults);
        census::check_spacing(&members, &mut faults);
        census::check_segments(&members, &mut faults);
        let usual = census::usual_layouts(&members);
        census::check_part_count(&usual)?;
        let unusual = members
            .par_iter_mut()
            .filter(|m| !m.is_points && census::layouts(m).iter().any(|(label, own)| usual[label] != *own));
        let reread = unusual.map(|member| {
            let mut again =
                Member::new(member.entry.clone(), member.entry.content()?, usual.clone(), memory)?;
            again.shape.boundary.anchors = std::mem::take(&mut member.shape.boundary.anchors);
            again.shape.anchor_tags = std::mem::take(&mut member.shape.anchor_tags);
            *member = again;
            Ok(())
        });
        faults.extend(reread.filter_map(Result::err).collect::<Vec<_>>());
        let allows_absent = options.allow_absent && options.parts && !usual.contains_key(&None);
        if !are_labels_refused && !allows_absent {
            census::check_parts(&members, &usual, &mut faults);
        }
        census::check_layouts(&members, &usual, &mut faults);
        let template = read_template(options, &members).map_err(|fault| faults.push(fault)).ok().flatten();
        Error::gather(faults.into_iter().map(Err::<(), _>))?;
        let absent_notes = match allows_absent {
            true => stand_ins::fill(&mut members, &Vec::from_iter(usual.keys().flatten().copied()))?,
            false => Vec::new(),
        };
        progress.remark(format!("Read {} in {D}D.", counted(members.len(), "case", "cases")));
        let decision = decision.map(|decision| Finding::Remark(decision).about_all());
        let notes = Vec::from_iter(
            decision.into_iter().chain(cut_notes).chain(open_note).chain(absent_notes).chain(notes(&members)),
        );
        notes.iter().for_each(|note| progress.note(note));
        if scheme.semilandmarks() > 0 {
            let (count, by) = (scheme.semilandmarks(), scheme.slide.criterion());
            let curves = some_of(scheme.curves.iter().map(|curve| curve.points));
            let curves = if curves.is_empty() {
                curves
            } else {
                format!("The curves are resampled to {curves} points. ")
            };
            progress.remark(format!("{curves}Of the points, {count} slide, by {by}."));
        }
        let subject_column = subject_column(&Vec::from_iter(members.iter().map(|member| &member.entry)), &[]);
        Ok(Self {
            members,
            cut_off,
            template,
            is_region: false,
            scheme,
            notes,
            subject_column,
            channels: OnceLock::new(),
        })
    }

    /// The cases that were left out as partial, since their images' edges cut them off, or they are open among closed ones.
    pub fn cut_off(&self) -> &[Entry] {
        &self.cut_off
    }

    /// What reading the set found, each with the cases that it is about.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The unit of the coordinates, if all cases have the same known one.
    pub fn unit(&self) -> Option<&'static str> {
        let first = self.findings(0).unit;
        first.filter(|_| self.members.iter().all(|member| member.shape.findings.unit == first))
    }

    /// Reads every image, and names those that cannot be read, do not lie under their shapes, or have other
    /// channels than most. If only some pictures are in colour, all are then served in grey.
    #[inline(never)]
    pub fn check_images(&self) -> Result<()> {
        let check = |index: usize| {
            let (entry, first) = (self.entry(index), self.raster(index)?);
            check_files::<D>(entry, &first).map(|()| Channels::of(entry, &first))
        };
        let all = Error::gather((0..self.count()).into_par_iter().map(check).collect::<Vec<_>>())?;
        let are_pictures = all.iter().all(|own| own.is_colour() || *own == Channels::GREY);
        let usual = match are_pictures && all.contains(&Channels::GREY) {
            true => Channels::GREY,
            false => census::commonest(all.iter()).cloned().unwrap_or(Channels::GREY),
        };
        let odd = all.iter().enumerate().filter(|(_, own)| !own.agree_with(&usual));
        Error::gather(
            odd.map(|(index, own)| Err::<(), _>(own.refusal(&usual, "the others").within(self.id(index)))),
        )?;
        _ = self.channels.set(usual);
        Ok(())
    }

    /// The channels of its images: those that they were [found](Self::check_images) to share, or else the first's.
    pub fn shared_channels(&self) -> Result<&Channels> {
        if let Some(known) = self.channels.get() {
            return Ok(known);
        }
        let first = Channels::of(self.entry(0), &self.raster(0)?);
        Ok(self.channels.get_or_init(|| first))
    }

    fn raster(&self, index: usize) -> Result<Raster> {
        let Member { entry, shape, .. } = &self.members[index];
        raster_under(entry, &*self.drawn_shape(index)?, shape.canvas)
    }

    /// Reflects the cases at these `places`, as if their `mirror` had said so.
    pub(crate) fn reflect(&mut self, places: &[usize]) {
        for &index in places {
            let Member { entry, shape, .. } = &mut self.members[index];
            (*entry, shape.boundary) = (entry.in_other_hand(), shape.boundary.transformed(&Pose::mirror()));
            shape.findings.resolution = shape.findings.resolution.map(Resolution::mirrored);
        }
    }

    /// Trims every case to a `region`, and gives the median share of a case's area that is left.
    pub(crate) fn trim(&mut self, region: &Region<D>, progress: &dyn Progress) -> Result<f64> {
        let trimmed = for_each(self, "Trimming the cases", progress, |_, shape| {
            Ok((region.trim(shape)?, shape.area()))
        })?;
        let kept = median(trimmed.iter().map(|(shape, before)| shape.area() / before));
        for (member, (shape, _)) in self.members.iter_mut().zip(trimmed) {
            (member.shape.boundary, member.resident) = (shape, true);
        }
        self.is_region = true;
        Ok(kept)
    }

    /// How a case was listed: its files and its columns.
    pub fn entry(&self, index: usize) -> &Entry {
        &self.members[index].entry
    }

    /// What reading a case found, and what it cleaned.
    pub fn findings(&self, index: usize) -> &Findings {
        &self.members[index].shape.findings
    }
}

impl<const D: usize> Cases<D> for Dataset<D> {
    fn count(&self) -> usize {
        self.members.len()
    }

    fn id(&self, index: usize) -> &str {
        &self.entry(index).id
    }

    #[inline(never)]
    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>> {
        self.members[index].boundary()
    }

    fn landmarks(&self, index: usize) -> Result<Vec<Vector<D>>> {
        Ok(self.members[index].shape.boundary.anchors.clone())
    }

    fn absent_parts(&self, index: usize) -> &[i64] {
        &self.members[index].absent
    }

    fn has_images(&self) -> bool {
        self.members.iter().all(|member| member.entry.image.is_some())
    }

    #[inline(never)]
    fn image(&self, index: usize) -> Result<Cow<'_, Image<f32, D>>> {
        Ok(Cow::Owned(self.entry(index).reflect_image(self.raster(index)?.image()?)))
    }

    #[inline(never)]
    fn channels(&self, index: usize) -> Result<Vec<Image<f32, D>>> {
        channels_of(self.entry(index), self.raster(index)?, self.shared_channels()?)
    }

    fn channel_names(&self) -> Vec<String> {
        self.shared_channels().map(|channels| channels.names.clone()).unwrap_or_default()
    }

    fn subject(&self, index: usize) -> Option<&str> {
        self.entry(index).columns.get(self.subject_column.as_ref()?).map(String::as_str)
    }

    fn conventions(&self) -> Conventions {
        Conventions { scheme: self.scheme.clone(), ..point_lists::conventions(&self.members, self.unit()) }
    }

    fn template(&self) -> Option<&Boundary<D>> {
        self.template.as_ref()
    }

    fn selection(&self) -> Selection {
        let of_masks = || self.members.iter().filter(|member| !member.shape.findings.labels.is_empty());
        let labels = |index: usize| {
            let Findings { picked, taken, .. } = self.findings(index);
            // A model's parts have their labels already.
            BTreeSet::from_iter(
                picked.iter().chain(&taken.labels).filter(|_| !self.entry(index).parts).cloned(),
            )
        };
        let names = of_masks().map(|Member { entry, shape, .. }| {
            let parts = shape.findings.labels.iter().filter(|_| entry.parts);
            parts.filter_map(|&label| Some((shape.findings.name(label)?.to_lowercase(), label))).collect()
        });
        let outer = of_masks().filter(|member| !member.entry.parts);
        let outer = outer.map(|Member { shape, .. }| shape.findings.named(&shape.findings.outer_labels));
        let merged = outer.reduce(|all, own| &all & &own).filter(|merged| merged.len() > 1);
        let side = |index: usize| self.entry(index).reflect_side(self.entry(index).component);
        let all = || 0..self.count();
        // A case of one piece among two-sided ones is marked `largest`, which contradicts neither side.
        let sides = all().map(side).filter(|&side| side != Component::Largest);
        Selection {
            labels: shared(all().map(labels)).into_iter().flatten().collect(),
            names: shared(names).unwrap_or_default(),
            merged: merged.into_iter().flatten().collect(),
            component: shared(all().map(side)).or_else(|| shared(sides)).unwrap_or_default(),
            outer: self.members.iter().all(|member| member.entry.outer),
            is_region: self.is_region,
            allows_absent: self.members.iter().all(|member| member.entry.allow_absent),
            ..Selection::default()
        }
    }
}

/// The value that all of `values` have.
fn shared<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    values.next().filter(|first| values.all(|value| value == *first))
}
