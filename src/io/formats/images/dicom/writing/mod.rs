//! A mask as a segmentation (SEG) or a structure set (RTSTRUCT) that refers to the series that it was found in.

mod item;
mod segmentation;
mod structure_set;

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::Path;

use dicom_core::chrono::Local;
use dicom_dictionary_std::tags;

use self::item::Item;
use super::series::Reference;
use super::slices::CONTEXT;
use crate::image::{Grid, Image};
use crate::io::{Input, Raster};
use crate::{Error, Result, memory};

/// The most bytes in a structure's name.
const LONGEST_NAME: usize = 64;
/// The colours that viewers show the structures in.
const COLOURS: [[u8; 3]; 6] =
    [[230, 60, 50], [60, 170, 80], [60, 120, 230], [240, 190, 40], [180, 80, 200], [50, 190, 200]];

/// The two ways in which DICOM holds a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DicomMask {
    /// A segmentation, which holds the voxels. Archives and viewers take it.
    Seg,
    /// A structure set, which holds a contour in each slice. Planning systems take it.
    Rtstruct,
}

impl DicomMask {
    /// The extension of its files.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Seg => "seg.dcm",
            Self::Rtstruct => "rtstruct.dcm",
        }
    }

    /// A structure set if a word of the file's name says so, and otherwise a segmentation.
    pub(crate) fn of_name(path: &Path) -> Self {
        let name = crate::io::paths::lower_name(path);
        let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
        if words.any(|word| ["rtstruct", "rtss", "rs"].contains(&word)) { Self::Rtstruct } else { Self::Seg }
    }

    /// The file of a `mask` that lies on the grid of the DICOM series `scan`. Its parts are numbered 1, 2... and have
    /// these labels and names. A part that is empty is left out.
    ///
    /// The file repeats the patient's and the study's details from the series, so that an archive files it with them.
    ///
    /// # Errors
    /// If `scan` is not a DICOM series with positions and identifiers, or is on another grid, or the mask is empty.
    pub fn bytes<const D: usize>(
        self,
        mask: &Image<u8, D>,
        parts: &[(i64, String)],
        scan: &Input,
    ) -> Result<Vec<u8>> {
        let raster = scan.read()?.into_image(&scan.path)?;
        if raster.canvas.lengths() != mask.grid.size {
            return Err(Error::file(scan, "it is not on the grid of the mask"));
        }
        let mut parts = Vec::from_iter(parts.iter().map(|(label, name)| Part {
            label: *label,
            name: name.clone(),
            runs: Vec::new(),
        }));
        let mut start = 0;
        for run in mask.values.chunk_by(u8::eq) {
            if let Some(part) = parts.get_mut(usize::from(run[0]).wrapping_sub(1)) {
                memory::push(&mut part.runs, start..start + run.len())?;
            }
            start += run.len();
        }
        self.write(parts, &Scan::of(&raster).map_err(|error| error.in_file(scan))?, true)
    }

    /// The file of `parts` that may overlap. They were found by a model if they `are_automatic`.
    pub(crate) fn write(self, mut parts: Vec<Part>, scan: &Scan, are_automatic: bool) -> Result<Vec<u8>> {
        parts.retain(|part| scan.slices.iter().any(|slice| scan.runs_in(part, slice).next().is_some()));
        if parts.is_empty() {
            return Err(Error::invalid("the mask is empty in every slice of the series"));
        }
        for part in &mut parts {
            let name =
                if part.name.trim().is_empty() { format!("Label {}", part.label) } else { part.name.clone() };
            // A backslash would part two values.
            part.name = name.replace(|c: char| c == '\\' || c.is_control(), " ");
            part.name.truncate(part.name.floor_char_boundary(LONGEST_NAME));
        }
        match self {
            Self::Seg => segmentation::write(&parts, scan, are_automatic),
            Self::Rtstruct => structure_set::write(&parts, scan, are_automatic),
        }
    }
}

/// One structure of a mask.
pub(crate) struct Part {
    pub label: i64,
    pub name: String,
    /// Where its voxels are in memory, in order.
    pub runs: Vec<Range<usize>>,
}

/// A series that can be referred to.
pub(crate) struct Scan<'a> {
    grid: Grid<3>,
    slices: &'a [Reference],
}

impl<'a> Scan<'a> {
    pub fn of(image: &'a Raster) -> Result<Self> {
        let series = image.series.first().ok_or_else(|| {
            Error::invalid(
                "it is not a DICOM series whose slices have positions, so no SEG or RTSTRUCT can refer to it",
            )
        })?;
        let scan = Self { grid: image.canvas.grid, slices: &series.slices };
        let own = scan
            .slices
            .iter()
            .flat_map(|slice| [&slice.instance.class, &slice.instance.uid, &slice.instance.series]);
        let shared = [tags::STUDY_INSTANCE_UID, tags::FRAME_OF_REFERENCE_UID].map(|tag| scan.context(tag));
        match own.chain(shared).any(String::is_empty) {
            true => Err(Error::invalid(
                "it lacks the identifier of its study, its series, its slices or its frame of reference, so no SEG or \
                 RTSTRUCT can refer to it",
            )),
            false => Ok(scan),
        }
    }

    fn context(&self, tag: dicom_core::Tag) -> &'a String {
        self.slices[0].instance.shared(tag)
    }

    /// The runs of a part in one of the series' slices, counted from the start of that.
    fn runs_in(&self, part: &'a Part, slice: &Reference) -> impl Iterator<Item = Range<usize>> + 'a {
        // Uneven slices were resampled, so the grid may have more.
        let at = (self.grid.to_world.inverse().apply(&slice.position).z.round() as usize)
            .min(self.grid.size[2] - 1);
        let pixels = self.grid.size[0] * self.grid.size[1];
        let (start, end) = (at * pixels, (at + 1) * pixels);
        let runs = part.runs[part.runs.partition_point(|run| run.end <= start)..].iter();
        runs.take_while(move |run| run.start < end)
            .map(move |run| run.start.max(start) - start..run.end.min(end) - start)
    }

    /// The elements that both kinds of file start with, and the date and the time.
    fn header(&self, modality: &str) -> (Item, [String; 2]) {
        let now = Local::now();
        let [date, time] = ["%Y%m%d", "%H%M%S"].map(|form| now.format(form).to_string());
        let header = CONTEXT
            .into_iter()
            .fold(Item::default(), |header, tag| header.text(tag, self.context(tag)))
            .text(tags::SPECIFIC_CHARACTER_SET, "ISO_IR 192")
            .text(tags::INSTANCE_CREATION_DATE, &date)
            .text(tags::INSTANCE_CREATION_TIME, &time)
            .text(tags::MODALITY, modality)
            .text(tags::MANUFACTURER, "shapefit")
            .text(tags::MANUFACTURER_MODEL_NAME, "shapefit")
            .text(tags::SOFTWARE_VERSIONS, env!("CARGO_PKG_VERSION"))
            .text(tags::SERIES_INSTANCE_UID, new_uid())
            .text(tags::SERIES_DESCRIPTION, "shapefit")
            .text(tags::SERIES_NUMBER, 300)
            .text(tags::INSTANCE_NUMBER, 1);
        (header, [date, time])
    }

    /// An item for each file of the series.
    fn files(&self) -> Vec<Item> {
        let mut seen = std::collections::HashSet::new();
        self.slices.iter().filter(|slice| seen.insert(&slice.instance.uid)).map(Reference::file).collect()
    }
}

impl Reference {
    fn file(&self) -> Item {
        let item = Item::default().text(tags::REFERENCED_SOP_CLASS_UID, &self.instance.class);
        item.text(tags::REFERENCED_SOP_INSTANCE_UID, &self.instance.uid)
    }

    fn item(&self) -> Item {
        if self.instance.frames > 1 {
            self.file().text(tags::REFERENCED_FRAME_NUMBER, self.frame + 1)
        } else {
            self.file()
        }
    }
}

/// An identifier that is made from a random UUID, as annex B of part 5 allows.
fn new_uid() -> String {
    let random = || u128::from(RandomState::new().hash_one(std::time::SystemTime::now()));
    let (version, variant) = (0x4 << 76, 0x2 << 62);
    format!("2.25.{}", (random() << 64 | random()) & !(0xf << 76 | 0x3 << 62) | version | variant)
}
