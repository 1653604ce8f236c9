//! Segmenting with the learned appearance: find, search, and leave the model's span.

use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::evidence::{Evidence, coarse_alarm, fine_alarm, unrest};
use super::finder::{Candidate, Finder, alike};
use super::release::{Contacts, freedom, release};
use super::untangle::untangle;
use super::{mask_of, modes};
use crate::Result;
use crate::align::area_fractions;
use crate::appearance::{COARSE, FINE, Learned};
use crate::geometry::{Alignment, Boundary, Moments, Pose};
use crate::image::Image;
use crate::model::State;
use crate::search::{Search, SearchOptions, Step};
use crate::training::{Model, Representation};

#[derive(Clone)]
pub(crate) struct Networks<const D: usize> {
    pub learned: Learned<D>,
    pub finder: Finder<D>,
    /// How far a result is moved outwards at the end, in fine steps. A smooth surface through a jagged one
    /// loses more voxels than it gains, most of all where the object is thin.
    pub swell: f64,
    moments: Moments<D>,
    contacts: Contacts,
}

/// A result, and what speaks for it.
pub(super) struct Found<const D: usize> {
    pub boundary: Boundary<D>,
    pub mask: Image<u8, D>,
    pub trace: Vec<Step<D>>,
    /// The distance from the true boundary that the fine network expects at each vertex.
    pub errors: Vec<f64>,
    pub evidence: Evidence,
    /// Whether it has no fold, and does not cut itself.
    pub is_sound: bool,
}

/// The pose of the model that a finder's window stands for.
pub(super) fn pose_of<const D: usize, R: Representation<D>>(
    model: &Model<D, R>,
    moments: &Moments<D>,
    window: &Pose<D>,
) -> Pose<D> {
    let turn = if model.encoder.turns() { window.rotation() } else { Pose::identity().linear };
    let linear = match model.encoder.alignment() {
        Alignment::None => Pose::identity().linear,
        Alignment::Rigid => turn,
        Alignment::Similarity | Alignment::Affine => turn * window.scale() / moments.radius,
    };
    Pose::through(linear, &moments.centre, &window.shift)
}

impl<const D: usize> Networks<D> {
    pub fn new(learned: Learned<D>, finder: Finder<D>, swell: f64) -> Self {
        let contacts = Contacts::new(&learned.mean, learned.levels[FINE].step);
        Self { moments: Moments::of(&learned.mean), contacts, learned, finder, swell }
    }

    /// What the coarse network and the finder hold against a step.
    fn coarse_alarm(&self, image: &Image<f32, D>, Step { shape, state, .. }: &Step<D>) -> f64 {
        let radius = self.moments.radius * self.learned.scale_of(shape);
        let window = Pose { linear: state.pose.rotation() * radius, shift: Moments::of(shape).centre };
        coarse_alarm(
            &self.learned.reader(COARSE, image).read(shape),
            self.finder.score(image, &window),
            radius,
        )
    }

    /// The likeliest start. Where the finder is torn the coarse network tries each place, and where that is
    /// torn too, the whole search does.
    #[inline(never)]
    pub(super) fn find<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
    ) -> Option<State<D>> {
        let start = |candidate: &Candidate<D>| {
            let state = State {
                pose: pose_of(model, &self.moments, &candidate.window),
                weights: vec![0.0; modes(model)],
            };
            (-f64::from(candidate.score), state)
        };
        let candidates = self.finder.find(image);
        // The less sure the finder is of its favourite, the less its ranking is worth.
        let margin = 6.0 + 1.5 * (4.0 - f64::from(candidates.first()?.score)).max(0.0);
        let mut starts = self.front(candidates.iter().map(start).collect(), margin);
        // Every trial would crop and smooth a very fine image anew.
        let scale = starts.iter().map(|(_, start)| start.pose.scale()).fold(f64::INFINITY, f64::min);
        let step = self.learned.levels[FINE].step * scale;
        let coarser =
            image.grid.too_fine(step).filter(|_| starts.len() > 1).map(|_| image.filled_and_reduced(step));
        let image = coarser.as_ref().unwrap_or(image);
        if starts.len() > 1 {
            let approached = starts.into_par_iter().filter_map(|(_, start)| {
                let search = Search::new(model, &self.learned, image, start, SearchOptions::default());
                let step = search.ok()?.take(3).last()?;
                Some((self.coarse_alarm(image, &step), step.state))
            });
            starts = self.front(approached.collect(), 3.0);
            starts.truncate(if D == 2 { 8 } else { 3 });
        }
        if starts.len() > 1 {
            let searched = starts.into_par_iter().filter_map(|(_, start)| {
                let Evidence { alarm, inside, .. } =
                    self.segment(model, image, start.clone(), SearchOptions::default()).ok()?.evidence;
                Some((alarm + 4.0 * (1.0 - inside), start))
            });
            starts = self.front(searched.collect(), 0.0);
        }
        starts.into_iter().next().map(|(_, start)| start)
    }

    /// The starts whose cost is within `margin` of the least, best first, and one for each place.
    fn front(&self, mut starts: Vec<(f64, State<D>)>, margin: f64) -> Vec<(f64, State<D>)> {
        starts.retain(|(cost, _)| cost.is_finite());
        starts.sort_by_key(|(cost, _)| OrderedFloat(*cost));
        let window = |state: &State<D>| self.moments.frame().then(&state.pose);
        let mut kept: Vec<(f64, State<D>)> = Vec::new();
        for (cost, state) in starts {
            let near_best = kept.first().is_none_or(|best| cost <= best.0 + margin);
            if near_best && !kept.iter().any(|(_, better)| alike(&window(better), &window(&state))) {
                kept.push((cost, state));
            }
        }
        kept
    }

    /// Moves every vertex outwards by `steps` fine steps.
    pub(super) fn swollen(&self, shape: &Boundary<D>, steps: f64) -> Boundary<D> {
        let length = steps * self.learned.levels[FINE].step * self.learned.scale_of(shape);
        let normals = self.learned.neighbours.normals(shape);
        shape.with_points(
            shape.points.iter().zip(normals).map(|(point, normal)| point + normal * length).collect(),
        )
    }

    #[inline(never)]
    pub(super) fn segment<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        start: State<D>,
        options: SearchOptions,
    ) -> Result<Found<D>> {
        let trace: Vec<_> = Search::new(model, &self.learned, image, start, options)?.collect();
        let last = trace.last().expect("there are two levels");
        let (mut boundary, reader, neighbours) =
            (last.shape.clone(), self.learned.reader(FINE, image), &self.learned.neighbours);
        let freedom = freedom(&model.shape, self.learned.levels[FINE].step);
        let first = reader.read(&boundary);
        release(&mut boundary, neighbours, &first, freedom, 1.0);
        // A second look errs a little differently, so the two are blended.
        let second = reader.read(&boundary);
        let errors = release(&mut boundary, neighbours, &second, freedom, 0.7);
        let mut boundary = self.swollen(&boundary, self.swell);
        self.contacts.close(&mut boundary);
        let is_sound = untangle(&mut boundary, &self.learned.mean, neighbours);

        let (mask, voxels) = mask_of(&boundary, image)?;
        let thickness = self.learned.mean.thickness() * self.learned.scale_of(&boundary);
        let loss =
            errors.iter().zip(area_fractions(&boundary)).map(|(error, share)| error * share).sum::<f64>()
                / thickness;
        let alarm = self.coarse_alarm(image, last) + fine_alarm(loss, unrest(&first), &last.state, thickness);
        let inside = voxels as f64 * image.grid.to_world.determinant().abs() / boundary.size();
        Ok(Found {
            boundary,
            mask,
            trace,
            errors,
            is_sound,
            evidence: Evidence { alarm, loss, inside: inside.clamp(0.0, 1.0) },
        })
    }
}
