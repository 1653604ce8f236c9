use std::io::Write;

use shapefit::training::Cases;

use crate::fixtures::*;
use crate::pictures::jpeg;
use crate::volumes::{shorts, volume};

const IMPLICIT: &str = "1.2.840.10008.1.2";
pub const EXPLICIT: &str = "1.2.840.10008.1.2.1";
const DEFLATED: &str = "1.2.840.10008.1.2.1.99";
const BIG_ENDIAN: &str = "1.2.840.10008.1.2.2";
const RUN_LENGTH: &str = "1.2.840.10008.1.2.5";
const LOSSLESS_JPEG: &str = "1.2.840.10008.1.2.4.70";
const SYNTAXES: [&str; 6] = [IMPLICIT, EXPLICIT, DEFLATED, BIG_ENDIAN, RUN_LENGTH, LOSSLESS_JPEG];

/// Writes elements in a transfer syntax.
#[derive(Clone, Copy)]
pub struct Syntax(pub &'static str);

impl Syntax {
    fn number(self, value: u32, width: usize) -> Vec<u8> {
        if self.0 == BIG_ENDIAN {
            value.to_be_bytes()[4 - width..].to_vec()
        } else {
            value.to_le_bytes()[..width].to_vec()
        }
    }

    fn head(self, tag: u32, kind: &str, length: u32) -> Vec<u8> {
        let rest = match kind {
            _ if self.0 == IMPLICIT || kind.is_empty() => self.number(length, 4),
            "SQ" | "OB" | "OW" => joined(format!("{kind}\0\0"), self.number(length, 4)),
            _ => joined(kind, self.number(length, 2)),
        };
        [self.number(tag >> 16, 2), self.number(tag, 2), rest].concat()
    }

    pub fn element(self, tag: u32, kind: &str, value: impl AsRef<[u8]>) -> Vec<u8> {
        let value = joined(&value, &b"\0"[..value.as_ref().len() % 2]);
        joined(self.head(tag, kind, value.len() as u32), value)
    }

    fn items(self, items: &[Vec<u8>]) -> Vec<u8> {
        items.iter().flat_map(|item| self.element(0xfffe_e000, "", item)).collect()
    }

    /// Items under an element of undefined length.
    pub fn open(self, tag: u32, kind: &str, items: &[Vec<u8>]) -> Vec<u8> {
        [self.head(tag, kind, u32::MAX), self.items(items), self.head(0xfffe_e0dd, "", 0)].concat()
    }

    fn position(self, slice: usize) -> Vec<u8> {
        self.element(0x0020_0032, "DS", format!("10\\-20\\{}", 30 + 3 * slice))
    }

    fn plane(self) -> Vec<u8> {
        joined(
            self.element(0x0020_0037, "DS", "0.6\\0.8\\0\\-0.8\\0.6\\0"),
            self.element(0x0028_0030, "DS", "2\\0.5"),
        )
    }

    /// A file with some `slices` of the test volume, in 12 signed bits under rubbish, and `more` elements.
    fn file(self, series: &str, slices: std::ops::Range<usize>, more: &[u8]) -> Vec<u8> {
        let stored = shorts(|value| (value & 0x0fff | 0x5000).to_be_bytes());
        let frames = stored.chunks(24).skip(slices.start).take(slices.len());
        let words =
            |frame: &[u8]| Vec::from_iter(frame.as_chunks().0.iter().map(|&word| u16::from_be_bytes(word)));
        let compress = |frame: &[u8]| match self.0 {
            RUN_LENGTH => {
                let header =
                    [2u32, 64, 78, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0].map(u32::to_le_bytes).concat();
                let segment = |byte: usize| {
                    [11].into_iter().chain(frame[byte..].iter().step_by(2).copied()).chain([128])
                };
                vec![header.into_iter().chain(segment(0)).chain(segment(1)).collect()]
            }
            _ => jpeg([3, 4], &words(frame), true, &[]).chunks(40).map(<[u8]>::to_vec).collect(),
        };
        let pixels = match SYNTAXES[..4].contains(&self.0) {
            true => self.element(
                0x7fe0_0010,
                "OW",
                Vec::from_iter(frames.flat_map(words).flat_map(|w| self.number(w.into(), 2))),
            ),
            false => self.open(
                0x7fe0_0010,
                "OB",
                &Vec::from_iter([vec![]].into_iter().chain(frames.flat_map(compress))),
            ),
        };
        let shorts = [(0x10, 4), (0x11, 3), (0x100, 16), (0x101, 12), (0x103, 1)];
        let mut body = [
            self.element(0x0008_103e, "LO", series),
            // A position within another sequence is not the slice's.
            self.open(0x0008_1140, "SQ", &[self.position(99)]),
            self.element(0x0020_000e, "UI", series),
            more.to_vec(),
            self.element(0x0028_0008, "IS", slices.len().to_string()),
            shorts.map(|(tag, value)| self.element(0x0028_0000 + tag, "US", self.number(value, 2))).concat(),
            pixels,
        ]
        .concat();
        if self.0 == DEFLATED {
            let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&body).unwrap();
            body = encoder.finish().unwrap();
        }
        let meta = Self(EXPLICIT).element(0x0002_0010, "UI", self.0);
        let length = Self(EXPLICIT).element(0x0002_0000, "UL", (meta.len() as u32).to_le_bytes());
        [vec![0; 128], b"DICM".into(), length, meta, body].concat()
    }

    fn slice(self, series: &str, at: usize) -> Vec<u8> {
        self.file(series, at..at + 1, &joined(self.position(at), self.plane()))
    }

    /// The whole volume in one enhanced file.
    fn enhanced(self) -> Vec<u8> {
        let group = |tag, item| self.element(tag, "SQ", self.items(&[item]));
        let frames = Vec::from_iter((0..5).map(|at| group(0x0020_9113, self.position(at))));
        self.file(
            "1",
            0..5,
            &joined(
                group(0x5200_9229, group(0x0020_9116, self.plane())),
                self.open(0x5200_9230, "SQ", &frames),
            ),
        )
    }
}

pub fn samples() -> Samples {
    SYNTAXES.map(|syntax| ("a.dcm", Syntax(syntax).enhanced())).into()
}

/// Puts slices in a folder, under names that are not in their order.
fn put_series(folder: &Folder, below: &str, syntax: &'static str, slices: &[usize]) {
    slices.iter().for_each(|at| {
        _ = folder.put(&format!("{below}/IM{}", at * 3 % 5), Syntax(syntax).slice("axial", *at))
    });
}

#[test]
fn a_series_and_a_file_of_many_frames_give_the_volume_in_every_syntax() {
    for syntax in SYNTAXES {
        let folder = Folder::new();
        put_series(&folder, "ct", syntax, &[0, 1, 2, 3, 4]);
        folder
            .put("ct/README", "text")
            .put("ct/report.dcm", Syntax(IMPLICIT).element(0x0008_0060, "CS", "SR"));
        assert_same_image(&folder.image("ct"), &volume());
        assert_same_image(&image("a.dcm", Syntax(syntax).enhanced()), &volume());
    }
}

#[test]
fn each_slice_has_its_own_scale_and_a_tilted_gantry_shears_the_grid() {
    let (folder, syntax) = (Folder::new(), Syntax(EXPLICIT));
    for at in 0..5 {
        let text = |tag, text: String| syntax.element(tag, "DS", text);
        let position = text(0x0020_0032, format!("10\\{at}\\{}", 3 * at));
        let scale = joined(text(0x0028_1052, "-7".into()), text(0x0028_1053, format!("{}.5", at)));
        folder.put(
            &format!("{at}.dcm"),
            syntax.file("1", at..at + 1, &[position, syntax.plane(), scale].concat()),
        );
    }
    let read = folder.image::<3>("");
    assert_eq!((read.values[59], read.grid.position(48)), (4.5 * 903.0 - 7.0, [10.0, 4.0, 12.0].into()));
}

#[test]
fn what_is_not_one_whole_series_is_said() {
    let refused = |slices: &[usize], more: Vec<u8>| {
        let folder = Folder::new();
        put_series(&folder, "ct", EXPLICIT, slices);
        folder.put("ct/more", more).refusal("ct", &defaults())
    };
    let slice = |series, at| Syntax(EXPLICIT).slice(series, at);
    assert_says(
        &refused(&[0, 1, 2], slice("scout", 3)),
        &["2 DICOM series", "\"axial\" (3 slices", "\"scout\" (1 slice"],
    );
    assert_says(
        &refused(&[0, 1, 2], slice("axial", 4)),
        &["missing", "3.00 mm apart", "IM1 and more are 6.00 mm"],
    );
    assert_says(&refused(&[0, 1, 2], slice("axial", 1)), &["4 slices lie in only 3 places", "4D"]);
    assert_says(
        &refused(&[0, 1, 2], slice("axial", 3).split_last_chunk::<9>().unwrap().0.to_vec()),
        &["more: the file is cut short"],
    );
    assert_says(
        &refusal("a.dcm", Syntax(EXPLICIT).file("1", 0..5, &[])),
        &["4D image (3 × 4 × 1 × 5)", "frame"],
    );
    for (syntax, name) in [("1.2.840.10008.1.2.4.110", "JPEG XL"), ("1.2.840.10008.1.2.4.102", "video")] {
        assert_says(&refusal("a.dcm", Syntax(syntax).slice("1", 0)), &[name, syntax]);
    }
}

#[test]
fn a_series_is_a_cases_image_in_every_layout() {
    let mask = Nifti {
        sform: Some([[-1.0, 0.0, 0.0, -8.0], [0.0, -1.0, 0.0, 19.0], [0.0, 0.0, 1.0, 33.0]]),
        ..Nifti::new([2; 3], |_| 1)
    };
    for (labels, series, id) in
        [("labels/a.nii", "images/a", "a"), ("a/mask.nii", "a/ct", "ct"), ("a/mask.nii", "a", "a")]
    {
        let folder = Folder::new();
        put_series(folder.put(labels, mask.bytes()), series, IMPLICIT, &[0, 1, 2, 3, 4]);
        assert_same_image(&folder.space("", &defaults()).0.image(0).unwrap(), &volume());
        assert_eq!(folder.images(""), [id]);
    }
    let folder = Folder::new();
    folder.put("a.dcm", Syntax(EXPLICIT).slice("1", 0)).put("b.dcm", Syntax(EXPLICIT).slice("2", 0));
    assert_eq!(folder.images(""), ["a", "b"]);
}

#[test]
fn a_series_beside_a_volume_is_told_apart_from_it() {
    let folder = Folder::new();
    for at in 0..5 {
        folder.put(&format!("a/{at}.dcm"), Syntax(EXPLICIT).slice("1", at));
    }
    folder.put("a/liver.nii.gz", shapefit::io::image_bytes(&volume().map(|_| 1u8)).unwrap());
    assert_says(&folder.refusal("a", &defaults()), &["both a DICOM series and liver.nii.gz"]);
    assert_same_image(&folder.space("", &defaults()).0.image(0).unwrap(), &volume());
}

#[test]
fn bytes_in_big_endian_words_come_in_swapped_pairs() {
    let big = Syntax(BIG_ENDIAN);
    for (kind, pixels) in [("OB", [1, 2, 3, 4]), ("OW", [2, 1, 4, 3])] {
        let sizes = [(0x0028_0010, 2), (0x0028_0011, 2), (0x0028_0100, 8)];
        let file = [
            joined([0; 128], "DICM"),
            Syntax(EXPLICIT).element(0x0002_0010, "UI", BIG_ENDIAN),
            sizes.map(|(tag, value)| big.element(tag, "US", [0, value])).concat(),
            big.element(0x7fe0_0010, kind, pixels),
        ];
        assert_eq!(image::<2>("a.dcm", file.concat()).values, [1.0, 2.0, 3.0, 4.0]);
    }
}
