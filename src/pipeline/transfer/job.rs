//! Reading the templates, checking them against each other, and placing their landmarks on each target.

use std::path::Path;

use rayon::prelude::*;

use super::doubts::{Usual, doubts};
use super::files::TransferFolder;
use super::{TemplateCheck, Transfer, TransferOptions, Transfers};
use crate::align::{Consensus, Curve, OrientedSamples, Template};
use crate::dataset::{
    Entry, Findings, Listing, ReadOptions, Reflect, Shape, agree_on_landmarks, read_surface,
};
use crate::geometry::Boundary;
use crate::median::fence;
use crate::pipeline::Source;
use crate::pipeline::arrays::point_rows;
use crate::pipeline::batch::each;
use crate::{Error, Finding, Progress, Result, checkpoint, in_steps, memory, some_of};

/// A template is checked by at most so many others, or the time would grow as the square of their number.
const MOST_CHECKING: usize = 10;
/// The most memory that preparing a template takes, or fitting one to a target.
const WORKING_BYTES: usize = 100 << 20;

pub(super) fn run(
    templates: Source,
    targets: Source,
    folder: Option<&Path>,
    options: &TransferOptions,
) -> Result<Transfers> {
    let progress = options.progress;
    let templates =
        templates.shapes(&ReadOptions { table: None, mirror: false, ..options.read.clone() }, progress)?;
    let targets = targets.shapes(&options.read, progress)?;
    let marked = with_landmarks(&templates, progress)?;
    let run = if marked[0].content()?.dimension() == 2 { run_in::<2> } else { run_in::<3> };
    run(&marked, [&templates, &targets], folder, options)
}

/// The templates that have landmarks. The others are noted.
fn with_landmarks<'a>(templates: &'a Listing, progress: &dyn Progress) -> Result<Vec<&'a Entry>> {
    let (marked, others): (Vec<_>, Vec<_>) =
        templates.entries.iter().partition(|entry| entry.landmarks.is_some());
    if marked.is_empty() {
        let error =
            Error::invalid("no template has landmarks; list them in a manifest with `shape` and `landmarks`");
        return Err(templates.sources.iter().take(1).fold(error, Error::in_file));
    }
    if !others.is_empty() {
        let ids = some_of(others.iter().map(|entry| &entry.id));
        progress.remark(format!("Not used as templates, for want of landmarks: {ids}."));
    }
    Ok(marked)
}

fn run_in<const D: usize>(
    marked: &[&Entry],
    listings @ [_, targets]: [&Listing; 2],
    folder: Option<&Path>,
    options: &TransferOptions,
) -> Result<Transfers> {
    let mut job = Job::<D>::new(marked, options)?;
    let folder =
        folder.map(|path| TransferFolder::open(path, listings, job.checksum(), options)).transpose()?;
    let check = job.check(marked)?;
    let place = |entry: &Entry| {
        let (shape, found) = job.place(entry)?;
        folder.as_ref().map(|folder| folder.stage(entry, shape, &found)).transpose()?;
        Ok(found)
    };
    let entries = Vec::from_iter(&targets.entries);
    let cases = each("Placing landmarks", &entries, &place, |found| &found.findings, options.progress)?;
    let mut results = Transfers { cases, check };
    folder.map(|folder| folder.finish(&mut results, options.progress)).transpose()?;
    Ok(results)
}

/// What is the same for every target.
struct Job<'a, const D: usize> {
    templates: Vec<Template<D>>,
    names: Vec<String>,
    /// Known once the templates are checked.
    usual: Option<Usual>,
    options: &'a TransferOptions<'a>,
}

impl<'a, const D: usize> Job<'a, D> {
    fn new(entries: &[&Entry], options: &'a TransferOptions) -> Result<Self> {
        let progress = options.progress;
        let read = |entry: &Entry| {
            let (mut shape, samples) = sample::<D>(entry, &options.read)?;
            let curve = Curve::of(&shape.boundary);
            // Only the landmarks are still needed.
            shape.boundary = Boundary { anchors: shape.boundary.anchors, ..Boundary::default() };
            Ok((shape, (samples, curve)))
        };
        let read = each("Reading the templates", entries, &read, |read| &read.0.findings, progress)?;
        let (shapes, samples): (Vec<_>, Vec<_>) = read.into_results()?.into_iter().unzip();
        let (names, landmarks) = agree_on_landmarks(entries, shapes)?;
        let prepare = |(landmarks, (samples, curve))| {
            let _claim = memory::claim(WORKING_BYTES)?;
            checkpoint().map(|()| Template::new(samples, curve, landmarks))
        };
        let templates = landmarks.into_par_iter().zip(samples).map(prepare).collect::<Result<_>>()?;
        Ok(Self { templates, names, usual: None, options })
    }

    fn checksum(&self) -> u32 {
        let coordinates = self.templates.iter().flat_map(|template| &template.landmarks).flatten();
        crc32fast::hash(&Vec::from_iter(coordinates.flat_map(|x| x.to_le_bytes())))
    }

    fn consensus(
        &self,
        templates: &[&Template<D>],
        target: &OrientedSamples<D>,
        curve: Option<&Curve<D>>,
    ) -> Consensus<D> {
        Consensus::new(templates, target, curve, self.options.read.reflect != Some(Reflect::None))
    }

    /// Places each template's landmarks by the others, and notes the templates that stand out.
    fn check(&mut self, entries: &[&Entry]) -> Result<Vec<TemplateCheck>> {
        let (count, progress) = (self.templates.len(), self.options.progress);
        if count < 2 {
            return Ok(Vec::new());
        }
        let by_others = |at: usize| {
            let others = (1..count).take(MOST_CHECKING).map(|step| &self.templates[(at + step) % count]);
            let Template { shape, curve, .. } = &self.templates[at];
            Ok(self.consensus(&Vec::from_iter(others), shape.samples(), curve.as_ref()))
        };
        progress.stage("Checking the templates", count);
        let found = Error::gather(in_steps((0..count).into_par_iter(), progress, by_others)?)?;
        self.usual = Usual::of(&found);
        let check = |((entry, template), found): ((&&Entry, &Template<D>), &Consensus<D>)| {
            let errors =
                found.landmarks.iter().zip(&template.landmarks).map(|(one, own)| (one.point - own).norm());
            let placed = self.result(entry, found, Findings::default());
            TemplateCheck { id: entry.id.clone(), errors: errors.collect(), placed }
        };
        let checks = Vec::from_iter(entries.iter().zip(&self.templates).zip(&found).map(check));

        let relative =
            checks.iter().zip(&found).map(|(check, found)| check.errors.iter().sum::<f64>() / found.radius);
        let most = fence(relative.clone());
        let odd = Vec::from_iter(checks.iter().zip(relative).filter(|(_, error)| *error > most));
        if !odd.is_empty() {
            progress.note(&Finding::OddTemplate.about(odd.iter().map(|(check, _)| &check.id)));
        }
        Ok(checks)
    }

    /// A target's shape and its landmarks, in its files' own world.
    fn place(&self, entry: &Entry) -> Result<(Boundary<D>, Transfer)> {
        let (shape, samples) = sample::<D>(&Entry { landmarks: None, ..entry.clone() }, &self.options.read)?;
        let found =
            self.consensus(&Vec::from_iter(&self.templates), &samples, Curve::of(&shape.boundary).as_ref());
        Ok((entry.reflect(shape.boundary), self.result(entry, &found, shape.findings)))
    }

    fn result(&self, entry: &Entry, found: &Consensus<D>, mut findings: Findings) -> Transfer {
        let doubts = doubts(found, &self.names, findings.resolution, self.usual);
        let is_reflected = found.is_reflected != entry.mirror;
        let own =
            is_reflected.then_some(Finding::TemplatesReflected).into_iter().chain(doubts.iter().cloned());
        findings.warnings.splice(..0, own);
        let points = Boundary::landmarks(found.landmarks.iter().map(|landmark| landmark.point).collect());
        Transfer {
            names: self.names.clone(),
            landmarks: point_rows(entry.reflect(points).points),
            uncertainty: found.landmarks.iter().map(|landmark| landmark.uncertainty).collect(),
            is_reflected,
            doubts,
            findings,
        }
    }
}

fn sample<const D: usize>(entry: &Entry, read: &ReadOptions) -> Result<(Shape<D>, OrientedSamples<D>)> {
    let shape = read_surface::<D>(entry, read.points_as)?;
    let _claim = memory::claim(WORKING_BYTES).map_err(|error| entry.context(error))?;
    let samples = OrientedSamples::new(&shape.boundary).map_err(|error| entry.context(error))?;
    Ok((shape, samples))
}
