//! A DICOM segmentation: a frame for each slice of each segment, or of a label map. Empty ones may be left out.

use dicom_dictionary_std::tags;
use rayon::prelude::*;

use super::slabs::{SAME_PLANE, Slabs, distinct};
use super::{Drawing, Name, mask, segments};
use crate::geometry::Vector;
use crate::io::canvas::Canvas;
use crate::io::formats::images::dicom::elements::DataSet;
use crate::io::formats::images::dicom::pixels::Pixels;
use crate::io::formats::images::dicom::slices::{Frame, Plane};
use crate::io::limits::{STRUCTURES, product};
use crate::io::number::Number;
use crate::io::source::damaged;
use crate::io::{Raster, Segment};
use crate::{Error, Result, memory};

/// The frames are the scan's if no corner is further from its own than this share of a pixel.
const SAME_PIXEL: f64 = 0.1;
/// Frames that are nearer than this share of a pixel lie in one plane.
const SAME_HEIGHT: f64 = 0.01;
/// Without a scan, the grid has at most so many slices. The frames' distance is not finer than that allows.
const MOST_SLICES: f64 = 8192.0;

enum Values {
    /// A pixel is in its frame's segment from this value on.
    From(u8),
    /// A pixel's value is its segment's number, and this one is the background.
    Labels(i64),
}

pub struct Segmentation<'a> {
    pixels: Pixels<'a>,
    plane: Plane,
    values: Values,
    names: Vec<Name>,
    /// Each frame's position and segment.
    frames: Vec<(Vector<3>, i64)>,
}

impl<'a> Segmentation<'a> {
    pub fn of(data: &'a DataSet<'a>, syntax: &str) -> Result<Self> {
        let pixels = Pixels::of(data, syntax)?;
        let name = |item: &DataSet| Name {
            number: item.short(tags::SEGMENT_NUMBER).unwrap_or(0) as i64,
            text: item.words(tags::SEGMENT_LABEL, data),
        };
        let listed = data.items(tags::SEGMENT_SEQUENCE);
        let names = Vec::from_iter(listed[..STRUCTURES.check(listed.len())?].iter().map(name));
        let values =
            match (data.text(tags::SEGMENTATION_TYPE).as_str(), pixels.number, pixels.layout.channels) {
                ("LABELMAP", Number::U8 | Number::U16, 1) => {
                    Values::Labels(data.short(tags::PIXEL_PADDING_VALUE).unwrap_or(0) as i64)
                }
                ("FRACTIONAL", Number::U8, 1) => Values::From(
                    data.short(tags::MAXIMUM_FRACTIONAL_VALUE).unwrap_or(255).clamp(1, 255).div_ceil(2) as u8,
                ),
                (_, Number::U8, 1) => Values::From(1),
                _ => return Err(damaged("its pixels are not those of a segmentation")),
            };
        let plane = Frame::of(data, 0).plane(pixels.count, None);
        let placed = |at: usize| {
            let frame = Frame::of(data, at);
            let (own, segment) =
                (frame.plane(pixels.count, None), frame.binary(tags::REFERENCED_SEGMENT_NUMBER, Number::U16));
            let segment = segment.map(|number| number as i64).or(names.first().map(|only| only.number));
            match (own.position.filter(|_| own.is_like(&plane)), segment) {
                (Some(position), Some(segment)) => Ok((position, segment)),
                (_, None) => Err(Error::invalid("it is a segmentation that lists no segments")),
                _ => Err(Error::invalid(
                    "it is a segmentation whose frames have no positions, or are not parallel",
                )),
            }
        };
        let frames = memory::try_collect((0..pixels.count).map(placed))?;
        Ok(Self { pixels, plane, values, names, frames })
    }

    fn heights(&self, canvas: &Canvas) -> Vec<f64> {
        let to_grid = canvas.grid.to_world.inverse();
        self.frames.iter().map(|(position, _)| to_grid.apply(position).z).collect()
    }

    /// The heights of its planes in the world, and the step of which all their distances are multiples, if any is
    /// stated or plain to see.
    fn planes(&self) -> (Vec<f64>, Option<f64>) {
        let (normal, pixel) = (self.plane.normal(), self.plane.spacing.map_or(1.0, |all| all[0]));
        let planes =
            distinct(self.frames.iter().map(|(position, _)| position.dot(&normal)), SAME_HEIGHT * pixel);
        let gaps = || planes.array_windows().map(|[below, above]| above - below);
        let divides = |step: &f64| {
            gaps().all(|gap| (gap / step - (gap / step).round().max(1.0)).abs() < 2.0 * SAME_PLANE)
        };
        let step = [self.plane.between, gaps().reduce(f64::min), self.plane.thickness]
            .into_iter()
            .flatten()
            .find(divides);
        (planes, step)
    }

    fn slabs(&self, canvas: &Canvas) -> Slabs {
        let (heights, slices) = (self.heights(canvas).into_iter(), canvas.grid.size[2]);
        let slice = canvas.grid.to_world.linear.column(2).dot(&self.plane.normal()).abs();
        match self.planes().1 {
            Some(step) => Slabs::even(heights, step / slice, slices),
            None => Slabs::inferred(heights, slices),
        }
    }

    fn draw(&self, canvas: Canvas, slabs: &Slabs) -> Result<Raster> {
        let (heights, slice) =
            (self.heights(&canvas), (self.pixels.number, product(&self.pixels.layout.size)));
        let frames = || heights.iter().copied().zip(0..);
        let least = match self.values {
            Values::From(least) => least,
            Values::Labels(background) => {
                let layer = slabs.volume(frames(), slice, |frames, pixels| {
                    for &at in frames {
                        pixels.copy_from_slice(&self.pixels.frame(at)?);
                    }
                    let width = slice.0.bytes();
                    let labels = pixels.chunks_exact_mut(width).filter(|_| background != 0);
                    labels
                        .filter(|label| **label == background.to_le_bytes()[..width])
                        .for_each(|label| label.fill(0));
                    Ok(())
                })?;
                let named = self.names.iter().filter(|name| ![0, background].contains(&name.number));
                let in_map = |segment: Segment| Segment { layer: 0, value: segment.label, ..segment };
                return mask(canvas, vec![layer], segments(named).into_iter().map(in_map).collect());
            }
        };
        let segments = segments(self.names.iter());
        let layers = self.names.par_iter().zip(&segments).map(|(name, segment)| {
            slabs.volume(
                frames().filter(|&(_, at)| self.frames[at].1 == name.number),
                slice,
                |frames, pixels| {
                    for &at in frames {
                        for (pixel, &value) in pixels.iter_mut().zip(&*self.pixels.frame(at)?) {
                            *pixel |= if value >= least { segment.value as u8 } else { 0 };
                        }
                    }
                    Ok(())
                },
            )
        });
        mask(canvas, layers.collect::<Result<_>>()?, segments)
    }
}

impl Drawing for Segmentation<'_> {
    fn on_scan(&self, scan: &Raster) -> Result<Option<Raster>> {
        let (grid, [width, height]) = (scan.canvas.grid, self.pixels.layout.size);
        let (to_grid, [x, y]) = (grid.to_world.inverse(), self.plane.spacing.unwrap_or([1.0; 2]));
        let fits = |(position, _): &(Vector<3>, i64)| {
            let own = to_grid.apply(position).z;
            (-0.5..grid.size[2] as f64 - 0.5).contains(&own)
                && [[0, 0], [width, 0], [0, height]].map(|corner| corner.map(|at| at as f64)).iter().all(
                    |&[i, j]| {
                        let corner = position + self.plane.axes[0] * (x * i) + self.plane.axes[1] * (y * j);
                        (to_grid.apply(&corner) - Vector::from([i, j, own])).amax() < SAME_PIXEL
                    },
                )
        };
        if grid.size[..2] != [width, height] || !self.frames.iter().all(fits) {
            return Ok(None);
        }
        let slabs = Slabs::of_series(scan, self.heights(&scan.canvas).into_iter());
        self.draw(scan.canvas, &slabs.unwrap_or_else(|| self.slabs(&scan.canvas))).map(Some)
    }

    fn on_own_grid(&self) -> Result<Raster> {
        let ((planes, step), normal) = (self.planes(), self.plane.normal());
        let by_height = |a: &Vector<3>, b: &Vector<3>| a.dot(&normal).total_cmp(&b.dot(&normal));
        let positions = || self.frames.iter().map(|frame| frame.0);
        let first = positions().min_by(by_height).unwrap_or_default();
        let whole = positions().max_by(by_height).unwrap_or_default() - first;
        let finest = planes.array_windows().map(|[below, above]| above - below).reduce(f64::min);
        let step = step.or(finest).unwrap_or(1.0);
        let steps =
            if planes.len() > 1 { (whole.dot(&normal) / step).round().clamp(1.0, MOST_SLICES) } else { 0.0 };
        let ([width, height], step) =
            (self.pixels.layout.size, if steps > 0.0 { whole / steps } else { normal * step });
        let canvas = self.plane.canvas([width, height, steps as usize + 1], first, step)?;
        let to_grid = canvas.grid.to_world.inverse();
        if positions().any(|position| to_grid.apply(&position).xy().amax() > 0.5) {
            return Err(Error::invalid(
                "it is a segmentation whose frames are shifted sideways, as tiles are",
            ));
        }
        Ok(Raster { is_cropped: true, ..self.draw(canvas, &self.slabs(&canvas))? })
    }
}
