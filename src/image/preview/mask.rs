//! The outlines of a mask's parts on slices of an image, with a legend.

use super::legend::{LETTER, fill, is_fine, legend, title, write};
use super::{Picture, Slice, around, extent, join, panels, part_colour};
use crate::geometry::{Vector, resize};
use crate::image::{Grid, Image};
use crate::parameters::parameters;

parameters! {
    struct MaskPreviewParameters {
        /// The most rows of three slices.
        rows: usize = 3,
        /// A slice shows a part if it has this share of the part's largest section along that axis.
        shown: f64 = 0.3,
        /// How much more it is worth to show a part whose status is not `ok`.
        doubtful: f64 = 5.0,
        /// The width of an outline in pixels, and with more parts than `few`.
        widths: [usize; 2] = [2, 1],
        /// More parts than this cannot be told by colour alone, and are tagged.
        few: usize = 8,
        /// The longest name that can be a tag.
        tag: usize = 3,
        /// The least width in pixels, which leaves room for the words.
        narrowest: usize = 400,
    }
}

/// A picture of the outlines of `mask` on `image`, with a `heading` above it and a legend below.
///
/// The mask's values 1, 2... are the `parts`, each a name and a status. A volume is shown in axial, coronal and
/// sagittal slices, in up to three rows, which are chosen to show the most parts, and first those that are not `ok`.
/// Where that leaves out most of the image, all of it is shown below. An empty mask gives the image's middle.
#[inline(never)]
pub fn mask_preview<const D: usize>(
    image: &Image<f32, D>,
    mask: &Image<u8, D>,
    parts: &[(String, String)],
    heading: &str,
) -> Picture {
    let (sections, whole) = (Sections::of(mask), extent(&image.grid));
    let near = sections.bounds().map_or(whole, |bounds| around(whole, bounds));
    let mut places = sections.slices(parts);
    places.extend(places.is_empty().then(|| image.grid.centre()));
    let shows_most = (near[1] - near[0]).max() > 0.5 * (whole[1] - whole[0]).max();
    let views = places.iter().map(|place| (near, place, true));
    let views = views.chain((!shows_most).then(|| (whole, &places[0], false)));
    let rows = views.map(|(view, place, is_near)| {
        panels(image, view, *place, &|slice, panel| outline(panel, slice, mask, parts, is_near))
    });
    let rows = Vec::from_iter(rows);
    let width =
        rows.iter().map(|row| row.grid.size[0]).fold(MaskPreviewParameters::default().narrowest, usize::max);
    let above = (!heading.is_empty()).then(|| title(heading, width));
    let below = (!parts.is_empty()).then(|| legend(parts, width));
    join(&Vec::from_iter(above.into_iter().chain(rows).chain(below)), 1)
}

/// How many voxels each part has in each slice across each axis of the world.
struct Sections<const D: usize> {
    /// Where the first slices lie, and how far apart they all are.
    first: Vector<D>,
    steps: Vector<D>,
    /// By the part's place, the axis and the slice.
    counts: Vec<[Vec<u32>; D]>,
}

impl<const D: usize> Sections<D> {
    fn of(mask: &Image<u8, D>) -> Self {
        let Grid { size, to_world } = mask.grid;
        let steps = Vector::<D>::from_fn(|k, _| to_world.linear.row(k).amax());
        let [low, high] = extent(&mask.grid);
        // The slices of an upright grid pass through its voxels' centres.
        let first = low + 0.5 * steps;
        let lengths: [usize; D] = std::array::from_fn(|k| ((high[k] - low[k]) / steps[k]) as usize + 1);
        let (along, mut counts) =
            (to_world.linear.column(0).component_div(&steps), Vec::<[Vec<u32>; D]>::new());
        let rows = mask.values.chunks_exact(size[0]).enumerate();
        for (row, values) in rows.filter(|(_, values)| values.iter().fold(0, |all, value| all | value) != 0) {
            let start = (mask.grid.position(row * size[0]) - low).component_div(&steps);
            for (x, &value) in values.iter().enumerate().filter(|(_, value)| **value != 0) {
                if counts.len() < usize::from(value) {
                    counts.resize(value.into(), lengths.map(|length| vec![0; length]));
                }
                for (k, counts) in counts[usize::from(value) - 1].iter_mut().enumerate() {
                    counts[((start[k] + along[k] * x as f64) as usize).min(lengths[k] - 1)] += 1;
                }
            }
        }
        Self { first, steps, counts }
    }

    fn position(&self, slices: [usize; D]) -> Vector<D> {
        self.first + self.steps.component_mul(&slices.map(|slice| slice as f64).into())
    }

    /// The box around all parts, if there are any.
    fn bounds(&self) -> Option<[Vector<D>; 2]> {
        let (mut low, mut high) = ([usize::MAX; D], [0; D]);
        for (k, counts) in self.counts.iter().flat_map(|part| part.iter().enumerate()) {
            low[k] = low[k].min(counts.iter().position(|&count| count > 0).unwrap_or(usize::MAX));
            high[k] = high[k].max(counts.iter().rposition(|&count| count > 0).unwrap_or(0));
        }
        let corners = || [self.position(low) - 0.5 * self.steps, self.position(high) + 0.5 * self.steps];
        (!self.counts.is_empty()).then(corners)
    }

    /// The points through which the rows of slices pass. Each slice shows the most of what those before it do not.
    fn slices(&self, parts: &[(String, String)]) -> Vec<Vector<D>> {
        let MaskPreviewParameters { rows, shown, doubtful, .. } = Default::default();
        /// A part that has been shown still decides between slices that show as much else.
        const AGAIN: f64 = 0.01;
        let shares = |counts: &Vec<u32>| {
            let most = f64::from(counts.iter().copied().max().unwrap_or(0).max(1));
            Vec::from_iter(counts.iter().map(|&count| f64::from(count) / most))
        };
        let present =
            self.counts.iter().enumerate().filter(|(_, part)| part[0].iter().any(|&count| count > 0));
        let mut wanted = Vec::from_iter(present.map(|(at, part)| {
            let is_doubted = parts.get(at).is_some_and(|(_, status)| !is_fine(status));
            (if is_doubted { doubtful } else { 1.0 }, part.each_ref().map(shares))
        }));
        let mut places = Vec::new();
        while places.len() < if D == 2 { 1 } else { rows } && wanted.iter().any(|(worth, _)| *worth > AGAIN) {
            let mut slices = [0; D];
            for k in (0..D).rev() {
                let gain = |at: usize| {
                    wanted.iter().map(|(worth, shares)| worth * shares[k][at].sqrt()).sum::<f64>()
                };
                let gains = Vec::from_iter((0..self.counts[0][k].len()).map(gain));
                // Of equally good slices, the middle one.
                let most = gains.iter().copied().fold(0.0, f64::max);
                let best = Vec::from_iter((0..gains.len()).filter(|&at| gains[at] >= most));
                slices[k] = best[best.len() / 2];
                wanted
                    .iter_mut()
                    .filter(|(_, shares)| shares[k][slices[k]] >= shown)
                    .for_each(|part| part.0 = AGAIN);
            }
            places.push(self.position(slices));
        }
        places
    }
}

/// Draws the pixels just inside each part's edge, so that both sides of a shared wall show.
fn outline<const D: usize>(
    panel: &mut Picture,
    slice: &Slice,
    mask: &Image<u8, D>,
    parts: &[(String, String)],
    is_tagged: bool,
) {
    let MaskPreviewParameters { widths, few, tag, .. } = Default::default();
    let ([width, height], to_index, strides) =
        (panel.grid.size, mask.grid.to_world.inverse(), mask.grid.strides());
    let index = |x: f64, y: f64| {
        let point = slice.plane.to_world(slice.pixels.to_world.apply(&[x, y].into()).into());
        to_index.apply(&resize::<3, D>(&point)).add_scalar(0.5)
    };
    let (along, mut labels) = (index(1.0, 0.0) - index(0.0, 0.0), vec![0u8; width * height]);
    for (y, row) in labels.chunks_exact_mut(width).enumerate() {
        let start = index(0.0, y as f64);
        for (x, label) in row.iter_mut().enumerate() {
            let offset = |k: usize| {
                let at = start[k] + along[k] * x as f64;
                (at >= 0.0 && at < mask.grid.size[k] as f64).then(|| at as usize * strides[k])
            };
            *label = (0..D).map(offset).sum::<Option<usize>>().map_or(0, |offset| mask.values[offset]);
        }
    }
    if parts.len() > few {
        // Some of so many colours are pale, and would not show on white.
        panel.values.as_flattened_mut().iter_mut().for_each(|level| *level -= *level / 3);
    }
    let reach = widths[usize::from(parts.len() > few)];
    let label_at = |x: usize, y: usize| if x < width && y < height { labels[y * width + x] } else { 0 };
    // The middle of each part's longest run along a row, which lies within it.
    let mut longest = vec![(0, [0; 2]); parts.len()];
    for (y, row) in labels.chunks_exact(width).enumerate() {
        let mut start = 0;
        for run in row.chunk_by(u8::eq) {
            let (label, xs) = (run[0], start..start + run.len());
            start = xs.end;
            let Some(place) = usize::from(label).checked_sub(1) else { continue };
            for x in xs.clone() {
                let is_edge = x < xs.start + reach
                    || x + reach >= xs.end
                    || (1..=reach)
                        .any(|by| label_at(x, y + by) != label || label_at(x, y.wrapping_sub(by)) != label);
                if is_edge {
                    panel.values[y * width + x] = part_colour(place);
                }
            }
            let x = xs.start + run.len() / 2;
            let has_room =
                label_at(x, y + LETTER / 2) == label && label_at(x, y.wrapping_sub(LETTER / 2)) == label;
            if let Some(longest) = longest.get_mut(place).filter(|longest| has_room && run.len() > longest.0)
            {
                *longest = (run.len(), [x, y]);
            }
        }
    }
    for (place, (length, [x, y])) in
        longest.into_iter().enumerate().filter(|_| is_tagged && parts.len() > few)
    {
        let name = parts[place].0.split_whitespace().next().unwrap_or_default();
        let letters = name.chars().count();
        if letters <= tag && length > 0 {
            let corner = [x.saturating_sub(letters * LETTER / 2), y.saturating_sub(LETTER / 2)];
            fill(panel, corner, [letters * LETTER, LETTER], [0; 3]);
            write(panel, name, corner, 1, part_colour(place));
        }
    }
}
