//! What DICOM's stored numbers stand for, and where its slices lie.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::dicom::{EXPLICIT, Syntax};
use crate::fixtures::*;

/// The first slice of the test volume, 3 × 4 in 16 signed bits, as OpenJPEG compresses it.
const JPEG_2000: &str = "/0//UQApAAAAAAADAAAABAAAAAAAAAAAAAAAAwAAAAQAAAAAAAAAAAABjwEB/1IADAAAAAEAAAQEAAH/XAAEQID/kAAKAAAA\
    AAAfAAH/k8APtDQSVFz/UZqoH+NcnkXv/9k=";
const PIXELS: u32 = 0x7fe0_0010;

/// A data set that is put together element by element.
#[derive(Clone, Default)]
pub struct Dicom(BTreeMap<u32, Vec<u8>>);

impl Dicom {
    pub fn with(mut self, tag: u32, kind: &str, value: impl AsRef<[u8]>) -> Self {
        self.0.insert(tag, Syntax(EXPLICIT).element(tag, kind, value));
        self
    }

    pub fn shorts(self, tag: u32, values: &[u16]) -> Self {
        self.with(tag, "US", Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())))
    }

    fn of_bytes(mut self, tag: u32, kind: &str, items: &[Vec<u8>]) -> Self {
        self.0.insert(tag, Syntax(EXPLICIT).open(tag, kind, items));
        self
    }

    pub fn items(self, tag: u32, items: impl IntoIterator<Item = Self>) -> Self {
        self.of_bytes(
            tag,
            "SQ",
            &Vec::from_iter(items.into_iter().map(|item| item.0.into_values().flatten().collect())),
        )
    }

    /// A picture of so many columns and rows, and bits a sample.
    pub fn picture([columns, rows]: [u16; 2], bits: u16, pixels: impl AsRef<[u8]>) -> Self {
        let sized = Self::default().shorts(0x0028_0010, &[rows]).shorts(0x0028_0011, &[columns]);
        sized.shorts(0x0028_0100, &[bits]).with(PIXELS, "OB", pixels)
    }

    /// A slice of a CT, at a height, with square pixels of 1 mm.
    pub fn slice(side: u16, height: f64, value: impl Fn([u16; 2]) -> u16) -> Self {
        let pixels = (0..side * side).flat_map(|at| value([at % side, at / side]).to_le_bytes());
        Self::picture([side; 2], 16, Vec::from_iter(pixels))
            .with(0x0008_0016, "UI", "1.2.840.10008.5.1.4.1.1.2")
            .with(0x0008_0018, "UI", format!("1.4.{}", (10.0 * height) as u32))
            .with(0x0008_0060, "CS", "CT")
            .with(0x0020_000d, "UI", "1.1")
            .with(0x0020_000e, "UI", "1.2")
            .with(0x0020_0032, "DS", format!("0\\0\\{height}"))
            .with(0x0020_0037, "DS", "1\\0\\0\\0\\1\\0")
            .with(0x0020_0052, "UI", "1.3")
            .with(0x0028_0030, "DS", "1\\1")
    }

    fn without(mut self, tag: u32) -> Self {
        self.0.remove(&tag);
        self
    }

    fn colours(self, name: &str, samples: u16) -> Self {
        self.shorts(0x0028_0002, &[samples]).with(0x0028_0004, "CS", name)
    }

    fn compressed(self, syntax: &str, frame: Vec<u8>) -> Self {
        self.with(0x0002_0010, "UI", syntax).of_bytes(PIXELS, "OB", &[Vec::new(), frame])
    }

    pub fn file(self) -> Vec<u8> {
        [0; 128].into_iter().chain(*b"DICM").chain(self.0.into_values().flatten()).collect()
    }
}

/// Files, each with the values of its pixels.
fn shaded() -> Vec<(Dicom, Vec<f32>)> {
    let indices = || Dicom::picture([2, 2], 8, [0, 1, 2, 9]);
    let palette = (0..3).fold(indices().colours("PALETTE COLOR", 1), |file, k| {
        let entries = [0, 100, if k == 0 { 200 } else { 0 }].map(|level: u16| (257 * level).to_le_bytes());
        file.shorts(0x0028_1101 + k, &[3, 0, 16]).with(0x0028_1201 + k, "OW", entries.concat())
    });
    let table = Dicom::default().shorts(0x0028_3002, &[2, 1, 16]).shorts(0x0028_3006, &[700, 2500]);
    let (stored, signed) =
        (Vec::from_iter((0..12).map(|at| 17 * at)), (0..12u8).map(|at| 17.0 * f32::from(at) - 100.0));
    let mut lossless = Vec::new();
    jpegls::encode(&stored, 3, 4, &mut lossless).unwrap();
    let blank = || Dicom::picture([3, 4], 16, []);
    vec![
        (palette, vec![0.0, 100.0, 59.8, 59.8]),
        (indices().items(0x0028_3000, [table]), vec![700.0, 700.0, 2500.0, 2500.0]),
        (indices().with(0x3004_000e, "DS", "0.25"), vec![0.0, 0.25, 0.5, 2.25]),
        // Pure red, and a grey.
        (
            Dicom::picture([2, 2], 8, [76, 85, 255, 40, 128, 128].repeat(2)).colours("YBR_FULL", 3),
            [75.946, 40.0].repeat(2),
        ),
        (
            Dicom::picture([2, 2], 8, [10, 20, 128, 128, 30, 40, 128, 128]).colours("YBR_FULL_422", 3),
            vec![10.0, 20.0, 30.0, 40.0],
        ),
        (blank().compressed("1.2.840.10008.1.2.4.80", lossless), stored.into_iter().map(f32::from).collect()),
        (
            blank()
                .shorts(0x0028_0103, &[1])
                .compressed("1.2.840.10008.1.2.4.90", STANDARD.decode(JPEG_2000).unwrap()),
            signed.collect(),
        ),
    ]
}

pub fn samples() -> Samples {
    shaded().into_iter().map(|(file, _)| ("a.dcm", file.file())).collect()
}

#[test]
fn tables_colours_and_compressions_give_the_values_that_they_stand_for() {
    for (file, values) in shaded() {
        assert_eq!(image::<2>("a.dcm", file.file()).values, values);
    }
}

#[test]
fn ultrasound_and_portal_images_have_their_own_tags_for_the_spacing() {
    let region = |unit, [x, y]: [f64; 2]| {
        let units = Dicom::default().shorts(0x0018_6024, &[unit]).shorts(0x0018_6026, &[3]);
        units.with(0x0018_602c, "FD", x.to_le_bytes()).with(0x0018_602e, "FD", y.to_le_bytes())
    };
    let picture = || Dicom::picture([2, 2], 8, [0; 4]);
    // The first region is a trace over seconds.
    let ultrasound = picture().items(0x0018_6011, [region(4, [9.0; 2]), region(3, [0.025, 0.05])]);
    for file in [ultrasound, picture().with(0x3002_0011, "DS", "0.5\\0.25")] {
        assert_eq!(image::<2>("a.dcm", file.file()).grid.spacing().as_slice(), [0.25, 0.5]);
    }
}

#[test]
fn uneven_slices_are_resampled_at_the_finest_step() {
    let folder = Folder::new();
    for height in [0, 1, 2, 3, 6, 9, 12] {
        folder.put(&format!("{height}.dcm"), Dicom::slice(2, height.into(), |_| 10 * height).file());
    }
    let read = folder.image::<3>("");
    assert_eq!(read.values, Vec::from_iter((0..52u8).map(|at| f32::from(at / 4 * 10))));
    assert_eq!(read.grid.position(48).z, 12.0);
}

#[test]
fn slices_with_no_position_go_by_their_numbers_whatever_their_extension() {
    let folder = Folder::new();
    for number in 1..=4 {
        let slice = Dicom::slice(2, 0.0, |_| number).without(0x0020_0032).with(0x0018_0050, "DS", "3");
        folder.put(&format!("{}.img", 9 - number), slice.with(0x0020_0013, "IS", number.to_string()).file());
    }
    let read = folder.image::<3>("");
    assert_eq!((read.values[4], read.values[15], read.grid.spacing().z), (2.0, 4.0, 3.0));
}
