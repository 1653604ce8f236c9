use serde::{Deserialize, Serialize};

use super::Cases;
use super::cases::{for_each_silently, require_like, require_two};
use super::choice::points_for;
use super::correspondence::{disagreement, require_common_order, same_layout};
use super::sample::Sample;
use super::surface_domain::{domain_from, points_for_surface};
use crate::align::DomainFrom;
use crate::geometry::Alignment;
use crate::{Error, Progress, Result, Setting, message, some_of};

/// Where a PDM's corresponding points come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Correspondence {
    /// The shapes' own points if they correspond, and otherwise registration.
    #[default]
    Auto,
    /// The shapes' own points.
    Given,
    /// Registration.
    Find,
}

/// What the user asks of a build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Options {
    /// The number of points; by default, as the shapes' detail calls for. Given landmarks keep their own.
    pub points: Option<usize>,
    /// What counts as position rather than shape.
    pub alignment: Alignment,
    /// Where a PDM's points come from.
    pub correspondence: Correspondence,
}

/// The options, with their defaults resolved for one data set. Models built from one plan can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Plan {
    /// The number of points of a domain.
    pub points: usize,
    /// The most modes that are found: [`USUAL_MODES`], unless you raise it.
    pub modes: usize,
    /// What counts as position rather than shape.
    pub alignment: Alignment,
    /// The number of the shapes' own points, if a PDM uses them.
    pub given: Option<usize>,
    /// Whether the shapes' points are taken to correspond without a check: the user said so, or they are bare landmarks.
    pub trusted: bool,
    /// Whether the shapes are landmarks with no boundary, which only a PDM can model.
    pub bare: bool,
    /// Whether the user asked for another number of points than the shapes have.
    #[serde(skip)]
    pub resampled: bool,
    /// Where a domain comes from.
    pub domain: DomainFrom,
}

/// The most modes that a model has unless more are asked for. Finding all of them would take time with the
/// square of the number of cases.
pub const USUAL_MODES: usize = 300;

/// Beyond this a model takes gigabytes, and is finer than any scan.
const MOST_POINTS: usize = 200_000;

impl Plan {
    /// Decides whether the cases' points correspond and how many points a model needs, and tells `progress`.
    ///
    /// # Errors
    /// If there are fewer than two cases, a case is unusable, or the options do not fit the data.
    #[inline(never)]
    pub fn new<const D: usize>(
        cases: &dyn Cases<D>,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Self> {
        require_two(cases)?;
        if let Some(points) = options.points.filter(|points| !(2 * D..=MOST_POINTS).contains(points)) {
            return Err(Error::invalid(format!(
                "a model takes from {} to {MOST_POINTS} points, not {points}",
                2 * D
            )));
        }
        let first = cases.shape(0)?;
        let layouts = for_each_silently(cases, |_, shape| {
            shape.require_points().map(|()| (shape.is_bare(), same_layout(&first, shape), shape.is_open()))
        })?;
        let bare = layouts.iter().any(|layout| layout.0);
        let unlike: Vec<_> = (0..cases.count()).filter(|&i| !layouts[i].1).map(|i| cases.id(i)).collect();
        let trusted = bare || options.correspondence == Correspondence::Given;
        if bare && options.correspondence == Correspondence::Find {
            return Err(Error::invalid(
                "correspondence cannot be found between bare landmarks: they have no boundary",
            ));
        }
        if trusted && !unlike.is_empty() {
            let (names, id, count) = (some_of(&unlike), cases.id(0), first.points.len());
            return Err(Error::invalid(format!(
                "given points must correspond, but {id} has {count}, and their number or connectivity differs in {names}"
            )));
        }

        if bare && options.correspondence == Correspondence::Auto {
            require_common_order(cases)?;
        }
        // Bare landmarks are only drawn on their template.
        let template = cases.template().filter(|_| !bare);
        if let Some(template) = template {
            if trusted || options.points.is_some() {
                return Err(Error::Invalid(message!(
                    Setting::Template,
                    " gives the model its points, so it cannot go with given points or ",
                    Setting::Points
                )));
            }
            require_like(template, &first).map_err(|error| error.within("the template"))?;
        }

        let mut given = trusted;
        if !trusted
            && template.is_none()
            && options.correspondence == Correspondence::Auto
            && unlike.is_empty()
        {
            let disagreement = disagreement(cases)?;
            given = disagreement.is_none();
            if let Some(disagreement) = disagreement {
                progress.remark(message!(
                    "Not taken for landmarks: {disagreement}. ",
                    Setting::Correspondence.to("given"),
                    " overrules this."
                ));
            }
        }
        let given = given.then_some(first.points.len());
        if let Some(count) = given {
            progress
                .remark(format!("The shapes' {count} points correspond, so a PDM can use them as they are."));
        }
        // Given points with a given count need no typical case, and so need not enclose anything.
        let needs_sample = !bare && (given.is_none() || options.points.is_none());
        let sample = needs_sample.then(|| Sample::typical_of(cases)).transpose()?;
        let domain = match &sample {
            _ if template.is_some() || layouts.iter().any(|layout| layout.2) => DomainFrom::Surface,
            Some(sample) => domain_from(&sample.shapes[0]),
            None => DomainFrom::Average,
        };
        let points = match (options.points.or(template.map(|template| template.points.len())), &sample) {
            (Some(points), _) => points,
            (None, None) => first.points.len(),
            (None, Some(sample)) => {
                let points = match domain {
                    DomainFrom::Average => points_for(sample)?,
                    DomainFrom::Surface => points_for_surface(&sample.shapes[0])?,
                };
                if given.is_none() {
                    progress.remark(message!(
                        "The shapes' detail calls for {points} points; ",
                        Setting::Points,
                        " overrules this."
                    ));
                }
                points
            }
        };
        let resampled = options.points.is_some() && options.points != given;
        Ok(Self {
            points,
            modes: USUAL_MODES,
            alignment: options.alignment,
            given,
            trusted,
            bare,
            resampled,
            domain,
        })
    }

    /// The same with the domain from a typical case, and the points that that calls for.
    pub(crate) fn with_typical_case<const D: usize>(self, cases: &dyn Cases<D>) -> Result<Self> {
        let points = points_for_surface(&Sample::typical_of(cases)?.shapes[0])?;
        Ok(Self { domain: DomainFrom::Surface, points, ..self })
    }
}
