//! A radiotherapy structure set: closed contours in the planes of a scan's slices.

use dicom_dictionary_std::tags;
use rayon::prelude::*;

use super::fill::fill;
use super::slabs::{SAME_PLANE, Slabs, distinct};
use super::{Drawing, Name, mask, segments};
use crate::geometry::{Boundary, Matrix, Pose, Vector};
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::formats::images::dicom::elements::DataSet;
use crate::io::formats::images::one_volume;
use crate::io::limits::STRUCTURES;
use crate::io::number::Number;
use crate::io::source::damaged;
use crate::io::units::STEPS;
use crate::words::{rounded, some_of};
use crate::{Error, Result, memory};

/// Without a scan, pixels are this many millimetres wide, if the structures are then between these many across.
const OWN_PIXEL: f64 = 0.5;
const OWN_WIDTH: [f64; 2] = [128.0, 1024.0];
/// Without a scan, the grid has at most so many slices, and planes that are nearer than so many millimetres are one.
const OWN_SLICES: f64 = 1024.0;
const OWN_SAME_PLANE: f64 = 0.02;
/// A contour lies in a slice if its height varies by less than this share of one.
const FLATNESS: f64 = 4.0 * SAME_PLANE;
/// Slices that a structure skips are filled in if its contours are at most so many millimetres apart. Further ones are
/// separate things, such as markers.
const WIDEST_SKIP: f64 = 10.0;

type Contour = Vec<Vector<3>>;

/// The structures that have closed contours. Points and open lines have no inside.
pub struct StructureSet(Vec<(Name, Vec<Contour>)>);

impl StructureSet {
    pub fn of(data: &DataSet) -> Result<Self> {
        let (listed, drawn) =
            (data.items(tags::STRUCTURE_SET_ROI_SEQUENCE), data.items(tags::ROI_CONTOUR_SEQUENCE));
        STRUCTURES.check(listed.len().max(drawn.len()))?;
        let mut structures = Vec::new();
        for roi in listed {
            let (number, mut contours) = (roi.number(tags::ROI_NUMBER), Vec::new());
            let own = drawn.iter().filter(|item| item.number(tags::REFERENCED_ROI_NUMBER) == number);
            let text = roi.words(tags::ROI_NAME, data);
            for contour in own.flat_map(|item| item.items(tags::CONTOUR_SEQUENCE)) {
                let length = contour.bytes(tags::CONTOUR_DATA).map_or(0, <[u8]>::len);
                if length > 0 && contour.text(tags::CONTOUR_GEOMETRIC_TYPE).starts_with("CLOSED") {
                    // A number takes at least two bytes, and is held three times over.
                    let _claim = memory::claim_for::<[f64; 2]>(length)?;
                    let is_sound = |all: &Vec<f64>| {
                        all.len().is_multiple_of(3) && all.iter().all(|x| x.abs() < STEPS.end)
                    };
                    let numbers = contour.numbers(tags::CONTOUR_DATA).filter(is_sound);
                    let numbers = numbers
                        .ok_or_else(|| damaged(format!("a contour of {text:.64} is not made of points")))?;
                    memory::push(
                        &mut contours,
                        numbers.as_chunks().0.iter().map(|&point| point.into()).collect(),
                    )?;
                }
            }
            if !contours.is_empty() {
                structures.push((
                    Name { number: number.map_or(0, |number| i64::from(number as i32)), text },
                    contours,
                ));
            }
        }
        match structures.is_empty() {
            true => Err(Error::invalid("it is a structure set with no closed contours")),
            false => Ok(Self(structures)),
        }
    }

    fn contours(&self) -> impl Iterator<Item = &Contour> + Clone {
        self.0.iter().flat_map(|(_, contours)| contours)
    }

    /// The height of each contour on a grid, unless one does not lie in a slice.
    fn heights(&self, canvas: &Canvas) -> Option<Vec<f64>> {
        let to_grid = canvas.grid.to_world.inverse();
        let height = |contour: &Contour| {
            let first = to_grid.apply(&contour[0]).z;
            contour.iter().all(|point| (to_grid.apply(point).z - first).abs() < FLATNESS).then_some(first)
        };
        self.contours().map(height).collect()
    }

    fn draw(&self, canvas: Canvas, slabs: &Slabs) -> Result<Raster> {
        let ([width, height, _], to_grid) = (canvas.grid.size, canvas.grid.to_world.inverse());
        let segments = segments(self.0.iter().map(|(name, _)| name));
        let level = |contour: &Contour| to_grid.apply(&contour[0]).z;
        let widest = WIDEST_SKIP / canvas.grid.spacing().z;
        let bridged = Vec::from_iter(
            self.0.iter().map(|(_, contours)| slabs.bridging(contours.iter().map(level), widest)),
        );
        let layers = self.0.par_iter().zip(&segments).zip(&bridged).map(|(((_, contours), segment), own)| {
            let placed = contours.iter().map(|contour| (level(contour), contour));
            own.as_ref().unwrap_or(slabs).volume(placed, (Number::U8, width * height), |contours, pixels| {
                let in_plane = |contour: &&Contour| {
                    memory::collect(contour.iter().map(|point| to_grid.apply(point).xy()))
                };
                let mut flat = memory::try_collect(contours.map(in_plane))?;
                // A contour that is listed twice is no hole in itself.
                let bits = |point: &Vector<2>| [point.x, point.y].map(f64::to_bits);
                flat.sort_unstable_by(|a, b| a.iter().map(bits).cmp(b.iter().map(bits)));
                flat.dedup();
                fill(&flat, pixels, width, segment.value as u8)
            })
        });
        let mut mask = mask(canvas, layers.collect::<Result<_>>()?, segments)?;
        let skipping = self.0.iter().zip(&bridged).filter(|(_, own)| own.is_some());
        let skipping = some_of(skipping.map(|((name, _), _)| &name.text));
        mask.warnings.extend((!skipping.is_empty()).then(|| {
            format!("the slices between contours were filled from the nearest contour: {skipping}")
        }));
        Ok(mask)
    }
}

impl Drawing for StructureSet {
    fn on_scan(&self, scan: &Raster) -> Result<Option<Raster>> {
        let Some(heights) = self.heights(&scan.canvas) else { return Ok(None) };
        let (grid, heights) = (scan.canvas.grid, heights.iter().copied());
        let slabs =
            Slabs::of_series(scan, heights.clone()).unwrap_or_else(|| Slabs::inferred(heights, grid.size[2]));
        let to_grid = grid.to_world.inverse();
        let is_on_grid = |point: &Vector<3>| {
            to_grid.apply(point).iter().zip(grid.size).all(|(at, length)| (-1.0..=length as f64).contains(at))
        };
        if !self.contours().flatten().any(is_on_grid) {
            return Ok(None);
        }
        let mut mask = self.draw(scan.canvas, &slabs)?;
        let beyond = self.0.iter().filter(|(_, contours)| !contours.iter().flatten().all(is_on_grid));
        let beyond = some_of(beyond.map(|(name, _)| &name.text));
        mask.warnings
            .extend((!beyond.is_empty()).then(|| format!("what lies beyond the scan was cut off: {beyond}")));
        Ok(Some(mask))
    }

    fn on_own_grid(&self) -> Result<Raster> {
        let area = |contour: &Contour| -> Vector<3> {
            contour.array_windows().map(|[a, b]| (a - contour[0]).cross(&(b - contour[0]))).sum()
        };
        let largest = self.contours().map(area).max_by(|a, b| a.norm().total_cmp(&b.norm()));
        let normal = largest.and_then(|area| area.try_normalize(STEPS.start)).unwrap_or(Vector::<3>::z());
        let (normal, other) = (normal * normal[normal.iamax()].signum(), usize::from(normal.iamax() == 0));
        let across = (Vector::<3>::ith(other, 1.0) - normal * normal[other]).normalize();
        let turn = Matrix::<3>::from_columns(&[across, normal.cross(&across), normal]);
        let points = memory::collect(self.contours().flatten().map(|point| turn.transpose() * point))?;
        let [low, high] = Boundary::landmarks(points).bounds();
        let extent = high - low;

        let widest = extent.xy().max().max(OWN_SAME_PLANE);
        let pixel = OWN_PIXEL.clamp(widest / OWN_WIDTH[1], widest / OWN_WIDTH[0]);
        let planes = distinct(self.contours().map(|contour| contour[0].dot(&normal)), OWN_SAME_PLANE);
        let finest = planes.array_windows().map(|[below, above]| above - below).reduce(f64::min);
        let depth = planes[planes.len() - 1] - planes[0];
        let step = finest.map_or(1.0, |finest| depth / (depth / finest).round().min(OWN_SLICES));
        // A margin all round keeps the structures clear of the edge.
        let steps = Vector::from([pixel, pixel, step]);
        let size =
            extent.component_div(&steps).map(|length| length.min(2.0 * OWN_SLICES).round() as usize + 4);
        let first = Vector::from([low.x - 1.5 * pixel, low.y - 1.5 * pixel, planes[0] - step]);
        let to_world = Pose { linear: turn * Matrix::from_diagonal(&steps), shift: turn * first };
        let canvas = Canvas::scan(one_volume(size.as_slice())?, 3, to_world, Some(1.0))?;
        let heights = self
            .heights(&canvas)
            .ok_or_else(|| Error::invalid("its contours do not lie in parallel planes"))?;
        let mut mask = self.draw(canvas, &Slabs::inferred(heights.into_iter(), size.z))?;
        mask.warnings.push(format!(
            "no scan with its slices was found, so its contours were filled in pixels of {} mm",
            rounded(pixel)
        ));
        Ok(mask)
    }
}
