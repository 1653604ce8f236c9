//! From DICOM slices in any order to one volume, or to the frames of a film.

use std::sync::Arc;

use super::slices::{Instance, Plane, Slice};
use super::spacing::Spacing;
use crate::geometry::{Matrix, Pose, Vector};
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::formats::images::stack::GUESSED_DISTANCE;
use crate::io::formats::images::{one_volume, picture};
use crate::io::number::Number;
use crate::io::voxels::Voxels;
use crate::{Error, Result};

/// Two slices lie in one place if they are nearer than this share of the mean step.
const SAME_PLACE: f64 = 0.01;
/// The modalities whose pictures are slices, even if they do not say how far apart. Radiographs are not.
const TOMOGRAPHIC: [&str; 3] = ["CT", "MR", "OT"];

/// The slices that a volume was made of, in their order along its third axis.
#[derive(Debug)]
pub struct Series {
    pub slices: Vec<Reference>,
}

/// What a segmentation needs in order to refer to a slice.
#[derive(Debug)]
pub struct Reference {
    pub instance: Arc<Instance>,
    pub frame: usize,
    pub position: Vector<3>,
}

impl Plane {
    pub fn normal(&self) -> Vector<3> {
        self.axes[0].cross(&self.axes[1])
    }

    /// Whether the two have the same directions and pixel size.
    pub fn is_like(&self, other: &Self) -> bool {
        let ([x, y], [u, v]) = (self.spacing.unwrap_or([1.0; 2]), other.spacing.unwrap_or([1.0; 2]));
        let turned = (self.axes[0] - other.axes[0]).norm() + (self.axes[1] - other.axes[1]).norm();
        turned <= 2e-3 && (x / u - 1.0).abs() + (y / v - 1.0).abs() <= 2e-3
    }

    /// The grid of slices that start at `shift` and lie a `step` apart.
    pub fn canvas(&self, size: [usize; 3], shift: Vector<3>, step: Vector<3>) -> Result<Canvas> {
        let [x, y] = self.spacing.unwrap_or([1.0; 2]);
        let linear = Matrix::<3>::from_columns(&[self.axes[0] * x, self.axes[1] * y, step]);
        Canvas::scan(one_volume(&size)?, 3, Pose { linear, shift }, Some(1.0))
    }
}

impl Slice {
    pub fn place(&self) -> Vector<3> {
        self.plane.position.unwrap_or_default()
    }
}

/// `slices` is not empty.
pub fn stack(mut slices: Vec<Slice>) -> Result<Raster> {
    let Slice { layout, plane, scale, is_lossy, .. } = slices[0];
    if let Some(odd) = slices.iter().find(|slice| slice.layout != layout || !slice.plane.is_like(&plane)) {
        return Err(Error::invalid(format!(
            "the slices in {} and {} differ in size, spacing or direction; take out any localiser",
            slices[0].instance.file, odd.instance.file
        )));
    }
    let (mut warnings, is_placed) = (Vec::new(), slices.iter().all(|slice| slice.plane.position.is_some()));
    if !is_placed {
        warnings.extend(give_positions(&mut slices)?);
    }
    // In PET, each slice has a scale of its own.
    let number = slices[0].voxels.number;
    let are_alike = slices.iter().all(|slice| (slice.scale, slice.voxels.number) == (scale, number));
    for slice in slices.iter_mut().filter(|_| !are_alike) {
        let mut scaled = Voxels::new(Number::F32);
        slice.voxels.scale_into(slice.scale, &mut scaled)?;
        slice.voxels = scaled;
    }
    let scale = if are_alike && layout.channels == 1 { scale } else { [1.0, 0.0] };

    let volumes = in_order(slices, &plane.normal())?;
    let spacing = Spacing::of(&volumes[0])?;
    warnings.extend(spacing.warning());
    let (size, step) = ([layout.size[0], layout.size[1], spacing.count], spacing.step);
    let canvas = match plane.spacing {
        _ if is_placed => plane.canvas(size, volumes[0][0].place(), step)?,
        Some([x, y]) => Canvas::picture(one_volume(&size)?).spaced([x, y, step.norm()], true),
        None => Canvas::picture(one_volume(&size)?),
    };
    let canvas = Canvas { axes: 3, ..canvas };
    let reference = |slice: &Slice| Reference {
        instance: Arc::clone(&slice.instance),
        frame: slice.frame,
        position: slice.place(),
    };
    let of_volume = |slices: &Vec<Slice>| Arc::new(Series { slices: slices.iter().map(reference).collect() });
    let series = volumes.iter().filter(|_| is_placed).map(of_volume).collect();
    let mut all =
        volumes.into_iter().map(|slices| picture::of_voxels(canvas, spacing.join(slices)?, layout.channels));
    let raster = match all.len() {
        1 => all.next().expect("there is one")?,
        _ => Raster::of_volumes(canvas, all.map(|frame| frame?.into_greys()).collect::<Result<_>>()?),
    };
    Ok(Raster { scale, is_lossy, warnings, series, ..raster })
}

/// Puts slices that state no position one above another, or the frames of one file in one place, as a film.
/// Gives a warning if their distance is a guess.
fn give_positions(slices: &mut [Slice]) -> Result<Option<String>> {
    let Slice { plane, instance, .. } = &slices[0];
    let (normal, stated) = (plane.normal(), plane.between.or(plane.thickness));
    let guessed =
        TOMOGRAPHIC.contains(&instance.modality.as_str()).then_some(plane.spacing.map_or(1.0, |all| all[0]));
    let is_film = instance.frames == slices.len();
    let varied = |of: fn(&Slice) -> Option<f64>| {
        let all: Vec<f64> = slices.iter().map(of).collect::<Option<_>>()?;
        all.iter().any(|&value| value != all[0]).then_some(all)
    };
    let (heights, is_guess) = match (
        varied(|slice| slice.location),
        varied(|slice| slice.number),
        stated.or(guessed),
    ) {
        _ if is_film => (vec![0.0; slices.len()], false),
        (Some(locations), ..) => (locations, false),
        (_, Some(numbers), Some(step)) => {
            (numbers.iter().map(|number| number * step).collect(), stated.is_none())
        }
        _ => {
            return Err(Error::invalid(format!(
                "its {} frames have no positions, so they are films or separate pictures, and not a volume",
                slices.len()
            )));
        }
    };
    slices.iter_mut().zip(heights).for_each(|(slice, height)| slice.plane.position = Some(normal * height));
    Ok(is_guess.then(|| GUESSED_DISTANCE.to_owned()))
}

/// The slices of each volume, in their order along the `normal`. If every place has several, they are the frames of
/// a film.
fn in_order(mut slices: Vec<Slice>, normal: &Vector<3>) -> Result<Vec<Vec<Slice>>> {
    let (count, height) = (slices.len(), |slice: &Slice| slice.place().dot(normal));
    slices.sort_by(|a, b| height(a).total_cmp(&height(b)));
    let mean_step = (height(&slices[count - 1]) - height(&slices[0])) / count as f64;
    let near = SAME_PLACE * mean_step.max(SAME_PLACE * slices[0].plane.spacing.map_or(1.0, |all| all[0]));
    let mut places = Vec::from_iter(slices.chunk_by_mut(|a, b| height(b) - height(a) <= near));
    let frames = places.iter().map(|place| place.len()).max().unwrap_or(1);
    if places.iter().any(|place| place.len() < frames)
        && let Some([a, b, ..]) = places.iter().map(|place| &**place).find(|place| place.len() == frames)
    {
        return Err(Error::invalid(format!(
            "its {count} slices lie in only {} places (as in {} and {}), and not as many in each, so it has copies, \
             or is a 4D image that lacks some; keep one volume of it",
            places.len(),
            a.instance.file,
            b.instance.file
        )));
    }
    let order = |a: &Slice, b: &Slice| {
        a.time.iter().zip(&b.time).map(|(a, b)| a.total_cmp(b)).find(|order| order.is_ne())
    };
    places.iter_mut().for_each(|place| place.sort_by(|a, b| order(a, b).unwrap_or(a.frame.cmp(&b.frame))));
    let mut volumes = Vec::from_iter((0..frames).map(|_| Vec::new()));
    slices.into_iter().enumerate().for_each(|(at, slice)| volumes[at % frames].push(slice));
    Ok(volumes)
}
