//! A DICOM file's frames, each with what the file says about its place.

use std::path::Path;
use std::sync::Arc;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use rayon::prelude::*;

use super::elements::DataSet;
use super::pixels::{Layout, Pixels};
use super::shading::Shading;
use crate::geometry::Vector;
use crate::io::number::Number;
use crate::io::units::STEPS;
use crate::io::voxels::Voxels;
use crate::{Error, Result, memory};

/// The sequences that hold a frame's position, orientation, spacing, scaling, phase and segment, and those of a
/// detector.
const GROUPS: [Tag; 8] = [
    tags::PLANE_POSITION_SEQUENCE,
    tags::PLANE_ORIENTATION_SEQUENCE,
    tags::PIXEL_MEASURES_SEQUENCE,
    tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE,
    tags::FRAME_CONTENT_SEQUENCE,
    tags::CARDIAC_SYNCHRONIZATION_SEQUENCE,
    tags::SEGMENT_IDENTIFICATION_SEQUENCE,
    tags::DETECTOR_INFORMATION_SEQUENCE,
];
/// Where the distances between rows and between columns may be. Radiographs, scanned films and portal images
/// have tags of their own.
const SPACINGS: [Tag; 4] = [
    tags::PIXEL_SPACING,
    tags::IMAGER_PIXEL_SPACING,
    tags::NOMINAL_SCANNED_PIXEL_SPACING,
    tags::IMAGE_PLANE_PIXEL_SPACING,
];
/// What a file that is derived from a series repeats of it: its patient, its study and its frame of reference.
pub const CONTEXT: [Tag; 12] = [
    tags::STUDY_DATE,
    tags::STUDY_TIME,
    tags::ACCESSION_NUMBER,
    tags::REFERRING_PHYSICIAN_NAME,
    tags::PATIENT_NAME,
    tags::PATIENT_ID,
    tags::PATIENT_BIRTH_DATE,
    tags::PATIENT_SEX,
    tags::STUDY_INSTANCE_UID,
    tags::STUDY_ID,
    tags::FRAME_OF_REFERENCE_UID,
    tags::POSITION_REFERENCE_INDICATOR,
];

/// One file of a series.
#[derive(Debug)]
pub struct Instance {
    /// Its file's name, for messages.
    pub file: String,
    pub class: String,
    pub uid: String,
    pub series: String,
    pub modality: String,
    pub description: String,
    pub frames: usize,
    /// The values of [`CONTEXT`].
    context: [String; CONTEXT.len()],
}

impl Instance {
    /// The value of a tag of [`CONTEXT`].
    pub fn shared(&self, tag: Tag) -> &String {
        &self.context[CONTEXT.iter().position(|&own| own == tag).expect("it is one of them")]
    }
}

/// Where a frame lies.
#[derive(Clone, Copy)]
pub struct Plane {
    pub position: Option<Vector<3>>,
    /// The directions along a row and down a column.
    pub axes: [Vector<3>; 2],
    pub spacing: Option<[f64; 2]>,
    /// The distance between slices that it states.
    pub between: Option<f64>,
    pub thickness: Option<f64>,
}

pub struct Slice {
    pub instance: Arc<Instance>,
    /// Its place among its file's frames.
    pub frame: usize,
    pub layout: Layout,
    pub voxels: Voxels,
    /// The slope and intercept.
    pub scale: [f64; 2],
    pub is_lossy: bool,
    pub plane: Plane,
    /// Its height and its number in the series, if it has a file to itself and that states them.
    pub location: Option<f64>,
    pub number: Option<f64>,
    /// What orders slices that lie in one place: the phase, the time after the trigger, and the number.
    pub time: [f64; 3],
}

/// The elements that apply to one frame: its own functional groups, the shared ones, and then the file's.
pub struct Frame<'a> {
    file: &'a DataSet<'a>,
    sets: Vec<&'a DataSet<'a>>,
    at: usize,
}

impl<'a> Frame<'a> {
    pub fn of(file: &'a DataSet<'a>, at: usize) -> Self {
        let own = file.items(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE).get(at);
        let holders =
            own.into_iter().chain(file.items(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE)).chain([file]);
        let groups = holders.flat_map(|holder| GROUPS.iter().flat_map(|&tag| holder.items(tag).first()));
        Self { file, sets: groups.chain([file]).collect(), at }
    }

    fn numbers(&self, tag: Tag, least: usize) -> Option<Vec<f64>> {
        self.sets.iter().find_map(|set| set.numbers(tag).filter(|all| all.len() >= least))
    }

    fn number(&self, tag: Tag) -> Option<f64> {
        self.numbers(tag, 1).map(|all| all[0])
    }

    pub fn binary(&self, tag: Tag, number: Number) -> Option<f64> {
        self.sets.iter().find_map(|set| set.binary(tag, number))
    }

    /// Its plane, as one of `count` frames that may lie at these `offsets` from the first.
    pub fn plane(&self, count: usize, offsets: Option<&[f64]>) -> Plane {
        let vector = |numbers: &[f64]| Vector::<3>::from_column_slice(&numbers[..3]);
        let axes = self.numbers(tags::IMAGE_ORIENTATION_PATIENT, 6).and_then(|all| {
            Some([vector(&all).try_normalize(1e-6)?, vector(&all[3..]).try_normalize(1e-6)?])
        });
        let axes = axes.unwrap_or([Vector::<3>::x(), Vector::<3>::y()]);
        let length = |tag| self.number(tag).filter(|step| STEPS.contains(&step.abs()));
        let between = length(tags::SPACING_BETWEEN_SLICES);
        let mut position = self.numbers(tags::IMAGE_POSITION_PATIENT, 3).map(|all| vector(&all));
        let has_groups = self.at < self.file.items(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE).len();
        let is_film =
            [tags::FRAME_TIME, tags::FRAME_TIME_VECTOR].iter().any(|&tag| self.file.get(tag).is_some());
        if count > 1 && !is_film && (!has_groups || position.is_none()) {
            let listed = offsets.and_then(|all| Some(all.get(self.at)? - all[0]));
            let offset = listed.or(between.map(|step| step * self.at as f64));
            position = offset.map(|offset| position.unwrap_or_default() + axes[0].cross(&axes[1]) * offset);
        }
        let spacing = SPACINGS.into_iter().find_map(|tag| self.numbers(tag, 2)).map(|all| [all[1], all[0]]);
        Plane {
            position,
            axes,
            spacing: spacing
                .or_else(|| self.ultrasound_spacing())
                .filter(|all| all.iter().all(|step| STEPS.contains(step))),
            between: between.map(f64::abs),
            thickness: length(tags::SLICE_THICKNESS).map(f64::abs),
        }
    }

    /// That of the first region that is measured in centimetres both ways, as a trace over time is not.
    fn ultrasound_spacing(&self) -> Option<[f64; 2]> {
        const CENTIMETRES: usize = 3;
        self.file.items(tags::SEQUENCE_OF_ULTRASOUND_REGIONS).iter().find_map(|region| {
            let step = |unit, delta| {
                region.binary(delta, Number::F64).filter(|_| region.short(unit) == Some(CENTIMETRES))
            };
            let x = step(tags::PHYSICAL_UNITS_X_DIRECTION, tags::PHYSICAL_DELTA_X)?;
            let y = step(tags::PHYSICAL_UNITS_Y_DIRECTION, tags::PHYSICAL_DELTA_Y)?;
            Some([10.0 * x.abs(), 10.0 * y.abs()])
        })
    }

    fn time(&self) -> [f64; 3] {
        let phase = self.binary(tags::TEMPORAL_POSITION_INDEX, Number::U32);
        let delay = self.binary(tags::NOMINAL_CARDIAC_TRIGGER_DELAY_TIME, Number::F64);
        [
            phase.or_else(|| self.number(tags::TEMPORAL_POSITION_IDENTIFIER)),
            delay.or_else(|| self.number(tags::TRIGGER_TIME)),
            self.number(tags::INSTANCE_NUMBER),
        ]
        .map(Option::unwrap_or_default)
    }
}

pub fn slices(data: &DataSet, syntax: &str, file: &Path) -> Result<Vec<Slice>> {
    if data.text(tags::IMAGE_TYPE).contains("MOSAIC") {
        return Err(Error::invalid("it is a mosaic of slices; convert it to NIfTI first, as with dcm2niix"));
    }
    let pixels = Pixels::of(data, syntax)?;
    let (shading, count) = (Shading::of(data, &pixels)?, pixels.count);
    let instance = Arc::new(Instance {
        file: file.file_name().unwrap_or_default().display().to_string(),
        class: data.text(tags::SOP_CLASS_UID),
        uid: data.text(tags::SOP_INSTANCE_UID),
        series: data.text(tags::SERIES_INSTANCE_UID),
        modality: data.text(tags::MODALITY),
        description: data.words(tags::SERIES_DESCRIPTION, data),
        frames: count,
        context: CONTEXT.map(|tag| data.words(tag, data)),
    });
    let (offsets, [sign, highest]) =
        (data.numbers(tags::GRID_FRAME_OFFSET_VECTOR), shading.inversion(&pixels));
    let slice = |at: usize| {
        let frame = Frame::of(data, at);
        let rescale = |tag| frame.number(tag).filter(|_| matches!(shading, Shading::Direct));
        let slope = rescale(tags::DOSE_GRID_SCALING).or(rescale(tags::RESCALE_SLOPE));
        let slope = slope.filter(|&slope| slope != 0.0).unwrap_or(1.0);
        Ok(Slice {
            instance: Arc::clone(&instance),
            frame: at,
            layout: shading.layout(&pixels),
            voxels: shading.frame(&pixels, at)?,
            scale: [slope * sign, slope * highest + rescale(tags::RESCALE_INTERCEPT).unwrap_or(0.0)],
            is_lossy: pixels.is_lossy,
            plane: frame.plane(count, offsets.as_deref()),
            location: data.number(tags::SLICE_LOCATION).filter(|_| count == 1),
            number: data.number(tags::INSTANCE_NUMBER).filter(|_| count == 1),
            time: frame.time(),
        })
    };
    let _claim = memory::claim_for::<[Slice; 2]>(count)?;
    (0..count).into_par_iter().map(slice).collect()
}
