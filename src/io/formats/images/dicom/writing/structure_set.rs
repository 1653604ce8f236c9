//! A structure set, after annex A.19 of part 3.

use dicom_dictionary_std::tags;
use dicom_dictionary_std::uids::RT_STRUCTURE_SET_STORAGE;

use super::item::Item;
use super::{COLOURS, Part, Scan, new_uid};
use crate::geometry::{Pose, Vector};
use crate::image::{Grid, Image, contour_mask};
use crate::io::Specimen;
use crate::io::formats::images::dicom::series::Reference;
use crate::{Result, memory};

/// The class by which structure sets refer to a study, though the standard has retired it.
const STUDY_CLASS: &str = "1.2.840.10008.3.1.2.3.1";
/// A contour runs this share of a pixel inside the mask's boundary. Programs that round its points to pixels then
/// find the same mask as those that test the pixels' centres.
const INSET: f64 = 0.01;

pub fn write(parts: &[Part], scan: &Scan, are_automatic: bool) -> Result<Vec<u8>> {
    let frame = scan.context(tags::FRAME_OF_REFERENCE_UID);
    let keeps_labels = parts.iter().all(|part| i32::try_from(part.label).is_ok_and(|label| label > 0));
    let (mut listed, mut drawn, mut observed) = (Vec::new(), Vec::new(), Vec::new());
    for (at, part) in parts.iter().enumerate() {
        let number = if keeps_labels { part.label } else { at as i64 + 1 };
        let mut all = Vec::new();
        for slice in scan.slices {
            memory::extend(&mut all, contours(part, scan, slice)?)?;
        }
        listed.push(
            Item::default()
                .text(tags::ROI_NUMBER, number)
                .text(tags::REFERENCED_FRAME_OF_REFERENCE_UID, frame)
                .text(tags::ROI_NAME, &part.name)
                .text(tags::ROI_GENERATION_ALGORITHM, if are_automatic { "AUTOMATIC" } else { "" }),
        );
        let own = Item::default().text(tags::REFERENCED_ROI_NUMBER, number);
        let colour = COLOURS[at % COLOURS.len()].map(f64::from);
        drawn.push(own.clone().decimals(tags::ROI_DISPLAY_COLOR, colour).items(tags::CONTOUR_SEQUENCE, all));
        observed.push(
            own.text(tags::OBSERVATION_NUMBER, number)
                .text(tags::RTROI_INTERPRETED_TYPE, "ORGAN")
                .text(tags::ROI_INTERPRETER, ""),
        );
    }
    let series = Item::default()
        .text(tags::SERIES_INSTANCE_UID, &scan.slices[0].instance.series)
        .items(tags::CONTOUR_IMAGE_SEQUENCE, scan.files());
    let study = Item::default()
        .text(tags::REFERENCED_SOP_CLASS_UID, STUDY_CLASS)
        .text(tags::REFERENCED_SOP_INSTANCE_UID, scan.context(tags::STUDY_INSTANCE_UID))
        .items(tags::RT_REFERENCED_SERIES_SEQUENCE, [series]);
    let frame = Item::default()
        .text(tags::FRAME_OF_REFERENCE_UID, frame)
        .items(tags::RT_REFERENCED_STUDY_SEQUENCE, [study]);
    let (header, [date, time]) = scan.header("RTSTRUCT");
    header
        .text(tags::OPERATORS_NAME, "")
        .text(tags::STRUCTURE_SET_LABEL, "shapefit")
        .text(tags::STRUCTURE_SET_DATE, date)
        .text(tags::STRUCTURE_SET_TIME, time)
        .text(tags::APPROVAL_STATUS, "UNAPPROVED")
        .items(tags::REFERENCED_FRAME_OF_REFERENCE_SEQUENCE, [frame])
        .items(tags::STRUCTURE_SET_ROI_SEQUENCE, listed)
        .items(tags::ROI_CONTOUR_SEQUENCE, drawn)
        .items(tags::RTROI_OBSERVATIONS_SEQUENCE, observed)
        // A long contour does not fit an explicit file.
        .file(RT_STRUCTURE_SET_STORAGE, &new_uid(), false)
}

/// The outlines of a part in one slice. A hole is a contour within another.
fn contours(part: &Part, scan: &Scan, slice: &Reference) -> Result<Vec<Item>> {
    let ([width, height, _], mut runs) = (scan.grid.size, scan.runs_in(part, slice).peekable());
    if runs.peek().is_none() {
        return Ok(Vec::new());
    }
    let grid = Grid { size: [width, height], to_world: Pose::identity() };
    let mut mask = Image { grid, values: memory::filled(0, width * height)? };
    runs.for_each(|run| mask.values[run].fill(1));
    let is_inside = |pixel: &Vector<2>| {
        (0.0..width as f64).contains(&pixel.x)
            && (0.0..height as f64).contains(&pixel.y)
            && mask.values[pixel.y as usize * width + pixel.x as usize] != 0
    };
    let in_world = |corner: &Vector<2>| {
        // A corner lies midway between a pixel that is inside and one that is not.
        let [below, above] = [f64::floor, f64::ceil].map(|round| corner.map(round));
        let point = corner + (if is_inside(&below) { below } else { above } - corner) * (2.0 * INSET);
        <[f64; 3]>::from(slice.position + scan.grid.to_world.linear * point.push(0.0))
    };
    let contour = |(_, points): (_, Vec<Vector<2>>)| {
        let at = |k: usize| points[k % points.len()];
        let bends = (1..=points.len()).filter(|&k| at(k) - at(k - 1) != at(k + 1) - at(k));
        let corners = Vec::from_iter(bends.map(|k| in_world(&at(k))));
        Item::default()
            .items(tags::CONTOUR_IMAGE_SEQUENCE, [slice.item()])
            .text(tags::CONTOUR_GEOMETRIC_TYPE, "CLOSED_PLANAR")
            .text(tags::NUMBER_OF_CONTOUR_POINTS, corners.len())
            .decimals(tags::CONTOUR_DATA, corners.into_flattened())
    };
    Ok(Specimen::of_outlines(&contour_mask(&mask)).stretches().into_iter().map(contour).collect())
}
