//! A binary segmentation, after annex A.51 of part 3.

use dicom_dictionary_std::{tags, uids};

use super::item::Item;
use super::{COLOURS, Part, Scan, new_uid};
use crate::{Error, Result, memory};

/// What a segment is said to be, since a model does not know its organ.
const TISSUE: [&str; 3] = ["SCT", "85756007", "Tissue"];

pub fn write(parts: &[Part], scan: &Scan, are_automatic: bool) -> Result<Vec<u8>> {
    let ([width, height, _], spacing) = (scan.grid.size, scan.grid.spacing());
    let number = |at: usize| {
        u16::try_from(at + 1).map(usize::from).map_err(|_| Error::invalid("it has too many labels"))
    };
    let (mut bits, mut frames, mut segments) = (Vec::<u8>::new(), Vec::new(), Vec::new());
    for (at, part) in parts.iter().enumerate() {
        // The standard numbers segments from 1 without a gap, whatever their labels.
        let number = number(at)?;
        segments.push(segment(part, number, are_automatic));
        for (place, slice) in
            scan.slices.iter().enumerate().filter(|(_, slice)| scan.runs_in(part, slice).next().is_some())
        {
            let (start, end) =
                (frames.len() * width * height, ((frames.len() + 1) * width * height).div_ceil(8));
            let more = end - bits.len();
            memory::reserve(&mut bits, more)?;
            bits.resize(end, 0);
            scan.runs_in(part, slice)
                .flatten()
                .map(|pixel| start + pixel)
                .for_each(|bit| bits[bit / 8] |= 1 << (bit % 8));

            let source = slice.item().text(tags::SPATIAL_LOCATIONS_PRESERVED, "YES").code(
                tags::PURPOSE_OF_REFERENCE_CODE_SEQUENCE,
                ["DCM", "121322", "Source image for image processing operation"],
            );
            let derivation = Item::default()
                .items(tags::SOURCE_IMAGE_SEQUENCE, [source])
                .code(tags::DERIVATION_CODE_SEQUENCE, ["DCM", "113076", "Segmentation"]);
            let indices = [number, place + 1].map(|index| (index as u32).to_le_bytes());
            let position =
                Item::default().decimals(tags::IMAGE_POSITION_PATIENT, slice.position.iter().copied());
            frames.push(
                Item::default()
                    .items(tags::DERIVATION_IMAGE_SEQUENCE, [derivation])
                    .items(
                        tags::FRAME_CONTENT_SEQUENCE,
                        [Item::default().bytes(tags::DIMENSION_INDEX_VALUES, indices.concat())],
                    )
                    .items(tags::PLANE_POSITION_SEQUENCE, [position])
                    .items(
                        tags::SEGMENT_IDENTIFICATION_SEQUENCE,
                        [Item::default().shorts(tags::REFERENCED_SEGMENT_NUMBER, &[number])],
                    ),
            );
        }
    }

    let linear = scan.grid.to_world.linear;
    let axes = [0, 1].map(|k| linear.column(k).normalize());
    let step = linear.column(2).dot(&axes[0].cross(&axes[1])).abs();
    let mut measures = Item::default()
        .decimals(tags::PIXEL_SPACING, [spacing.y, spacing.x])
        .decimals(tags::SLICE_THICKNESS, [step]);
    if scan.slices.len() == scan.grid.size[2] {
        measures = measures.decimals(tags::SPACING_BETWEEN_SLICES, [step]);
    }
    let orientation =
        Item::default().decimals(tags::IMAGE_ORIENTATION_PATIENT, axes.iter().flatten().copied());
    let shared = Item::default()
        .items(tags::PLANE_ORIENTATION_SEQUENCE, [orientation])
        .items(tags::PIXEL_MEASURES_SEQUENCE, [measures]);
    let organisation = Item::default().text(tags::DIMENSION_ORGANIZATION_UID, new_uid());
    let dimensions = [
        [tags::REFERENCED_SEGMENT_NUMBER, tags::SEGMENT_IDENTIFICATION_SEQUENCE],
        [tags::IMAGE_POSITION_PATIENT, tags::PLANE_POSITION_SEQUENCE],
    ]
    .map(|tags| tags.map(|tag| [tag.group().into(), tag.element().into()]))
    .map(|[index, group]| {
        organisation
            .clone()
            .shorts(tags::DIMENSION_INDEX_POINTER, &index)
            .shorts(tags::FUNCTIONAL_GROUP_POINTER, &group)
    });
    let series = Item::default()
        .text(tags::SERIES_INSTANCE_UID, &scan.slices[0].instance.series)
        .items(tags::REFERENCED_INSTANCE_SEQUENCE, scan.files());
    let layout = [
        (tags::SAMPLES_PER_PIXEL, 1),
        (tags::ROWS, height),
        (tags::COLUMNS, width),
        (tags::BITS_ALLOCATED, 1),
        (tags::BITS_STORED, 1),
        (tags::HIGH_BIT, 0),
        (tags::PIXEL_REPRESENTATION, 0),
    ];
    let (header, [date, time]) = scan.header("SEG");
    layout
        .into_iter()
        .fold(header, |header, (tag, value)| header.shorts(tag, &[value]))
        .text(tags::IMAGE_TYPE, "DERIVED\\PRIMARY")
        .text(tags::CONTENT_DATE, date)
        .text(tags::CONTENT_TIME, time)
        .text(tags::DEVICE_SERIAL_NUMBER, 0)
        .text(tags::PHOTOMETRIC_INTERPRETATION, "MONOCHROME2")
        .text(tags::LOSSY_IMAGE_COMPRESSION, "00")
        .text(tags::SEGMENTATION_TYPE, "BINARY")
        .text(tags::SEGMENTS_OVERLAP, if overlap(parts) { "YES" } else { "NO" })
        .text(tags::CONTENT_LABEL, "SHAPEFIT")
        .text(tags::CONTENT_DESCRIPTION, "")
        .text(tags::CONTENT_CREATOR_NAME, "")
        .text(tags::NUMBER_OF_FRAMES, frames.len())
        .items(tags::REFERENCED_SERIES_SEQUENCE, [series])
        .items(tags::DIMENSION_ORGANIZATION_SEQUENCE, [organisation])
        .items(tags::DIMENSION_INDEX_SEQUENCE, dimensions)
        .items(tags::SEGMENT_SEQUENCE, segments)
        .items(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE, [shared])
        .items(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE, frames)
        .bytes(tags::PIXEL_DATA, bits)
        .file(uids::SEGMENTATION_STORAGE, &new_uid(), true)
}

fn overlap(parts: &[Part]) -> bool {
    let mut runs = Vec::from_iter(parts.iter().flat_map(|part| &part.runs));
    runs.sort_by_key(|run| run.start);
    runs.array_windows().any(|[a, b]| b.start < a.end)
}

fn segment(part: &Part, number: usize, is_automatic: bool) -> Item {
    Item::default()
        .shorts(tags::SEGMENT_NUMBER, &[number])
        .text(tags::SEGMENT_LABEL, &part.name)
        .text(tags::SEGMENT_ALGORITHM_TYPE, if is_automatic { "AUTOMATIC" } else { "SEMIAUTOMATIC" })
        .text(tags::SEGMENT_ALGORITHM_NAME, "shapefit")
        .shorts(tags::RECOMMENDED_DISPLAY_CIE_LAB_VALUE, &lab(COLOURS[(number - 1) % COLOURS.len()]))
        .code(tags::SEGMENTED_PROPERTY_CATEGORY_CODE_SEQUENCE, TISSUE)
        .code(tags::SEGMENTED_PROPERTY_TYPE_CODE_SEQUENCE, TISSUE)
}

/// About the CIELAB of an sRGB colour, in DICOM's 16 bits.
fn lab(colour: [u8; 3]) -> [usize; 3] {
    let [r, g, b] = colour.map(|level| (f64::from(level) / 255.0).powf(2.2));
    let [x, y, z] = [[0.434, 0.376, 0.19], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
        .map(|row| (row[0] * r + row[1] * g + row[2] * b).cbrt());
    [1.16 * y - 0.16, (500.0 * (x - y) + 128.0) / 255.0, (200.0 * (y - z) + 128.0) / 255.0]
        .map(|share| (share * 65535.0) as usize)
}
