//! TIFF, JPEG and BMP.

use std::io::Cursor;

use image::ExtendedColorType;
use image::codecs::bmp::BmpEncoder;
use shapefit::geometry::Vector;
use shapefit::training::Cases;
use tiff::encoder::{Compression, Rational, TiffEncoder, colortype};
use tiff::tags::{ResolutionUnit, Tag};

use crate::fixtures::*;
use crate::masks::{block, grey};

/// A grey JPEG with more `segments`. If it is lossless it has 16 bits and a value a pixel, and otherwise
/// 8 bits and a value for each block of 8 × 8.
pub fn jpeg(
    [width, height]: [u8; 2],
    values: &[u16],
    is_lossless: bool,
    segments: &[(u8, &[u8])],
) -> Vec<u8> {
    // A difference is its length in five bits, and then itself. A block ends with one more bit.
    let mut bits = String::new();
    for (at, &value) in values.iter().enumerate() {
        let before = if is_lossless && at % usize::from(width) == 0 { width.into() } else { 1 };
        let predicted =
            at.checked_sub(before).map_or(if is_lossless { 0x8000 } else { 128 }, |at| values[at]);
        let difference = i32::from(value.wrapping_sub(predicted) as i16);
        let length = 32 - difference.abs().leading_zeros() as usize;
        let coded = format!("{:032b}", difference - i32::from(difference < 0));
        bits += &format!("{length:05b}{}{}", &coded[32 - length..], if is_lossless { "" } else { "0" });
    }
    let bytes = bits
        .as_bytes()
        .chunks(8)
        .map(|byte| u8::from_str_radix(&format!("{:1<8}", str::from_utf8(byte).unwrap()), 2).unwrap());
    let lengths = joined([0, 0, 0, 0, 0, 17, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], Vec::from_iter(0..17));
    let own: [(u8, &[u8]); 5] = [
        (0xdb, &joined([0], [8; 64])),
        (
            if is_lossless { 0xc3 } else { 0xc0 },
            &[if is_lossless { 16 } else { 8 }, 0, height, 0, width, 1, 1, 0x11, 0],
        ),
        (0xc4, &lengths),
        (0xc4, &joined([0x10, 1], [0; 16])),
        (0xda, if is_lossless { &[1, 1, 0, 1, 0, 0] } else { &[1, 1, 0, 0, 63, 0] }),
    ];
    let segment = |(marker, data): &(u8, &[u8])| joined([0xff, *marker, 0, data.len() as u8 + 2], data);
    let scan = bytes.flat_map(|byte| if byte == 0xff { vec![0xff, 0] } else { vec![byte] });
    [0xff, 0xd8]
        .into_iter()
        .chain(segments.iter().chain(&own).flat_map(segment))
        .chain(scan)
        .chain([0xff, 0xd9])
        .collect()
}

/// 32 × 32 pixels in `ground`, with a block of 16 × 8 at (8, 0).
fn blocky(ground: u16, object: u16, segments: &[(u8, &[u8])]) -> Vec<u8> {
    jpeg(
        [32; 2],
        &Vec::from_iter((0..16).map(|at| if at == 1 || at == 2 { object } else { ground })),
        false,
        segments,
    )
}

fn block_pixels(label: u8) -> Vec<u8> {
    (0..32 * 32).map(|at| label * u8::from(block(at % 32, at / 32))).collect()
}

/// Pages of 32 × 32 with a block of 200, at so many tenths of a dot per inch.
fn stack(
    pages: usize,
    description: &str,
    dots: [u32; 2],
    photometric: u16,
    compression: Compression,
) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut tiff = TiffEncoder::new(&mut file).unwrap().with_compression(compression);
    for _ in 0..pages {
        let mut page = tiff.new_image::<colortype::Gray8>(32, 32).unwrap();
        page.resolution_unit(ResolutionUnit::Inch);
        page.x_resolution(Rational { n: dots[0], d: 10 });
        page.y_resolution(Rational { n: dots[1], d: 10 });
        page.encoder().write_tag(Tag::ImageDescription, description).unwrap();
        page.encoder().write_tag(Tag::PhotometricInterpretation, photometric).unwrap();
        page.write_data(&block_pixels(200)).unwrap();
    }
    file.into_inner()
}

fn bitmap(pixels: &[u8], colour: ExtendedColorType, palette: Option<&[[u8; 3]]>) -> Vec<u8> {
    let mut file = Vec::new();
    BmpEncoder::new(&mut file).encode_with_palette(pixels, 32, 32, colour, palette).unwrap();
    file
}

/// The mask of [`block`], each with its label.
fn masks() -> Vec<(&'static str, Vec<u8>, i64)> {
    let coloured = Vec::from_iter(block_pixels(9).into_iter().flat_map(|blue| [0, 0, blue]));
    let mut colour_tiff = Cursor::new(Vec::new());
    TiffEncoder::new_big(&mut colour_tiff)
        .unwrap()
        .write_image::<colortype::RGB8>(32, 32, &coloured)
        .unwrap();
    vec![
        ("a.tif", stack(1, "", [3000; 2], 1, Compression::Lzw), 200),
        ("a.TIFF", stack(1, "white is zero", [720; 2], 0, Compression::Packbits), 200),
        ("a.tif", stack(1, "a palette", [127, 254], 3, Compression::Uncompressed), 200),
        ("a.tif", colour_tiff.into_inner(), 9),
        ("a.bmp", bitmap(&block_pixels(255), ExtendedColorType::L8, None), 255),
        (
            "a.bmp",
            bitmap(&block_pixels(2), ExtendedColorType::L8, Some(&[[0; 3], [9, 0, 0], [0, 200, 0]])),
            2,
        ),
        ("a.bmp", bitmap(&coloured, ExtendedColorType::Rgb8, None), 9),
    ]
}

pub fn samples() -> Samples {
    let more = [
        ("a.png", grey(block)),
        ("a.jpg", blocky(0, 255, &[])),
        ("a.tif", stack(2, "ImageJ=1\nimages=2\nunit=mm\n", [10; 2], 1, Compression::Lzw)),
    ];
    masks().into_iter().map(|(name, file, _)| (name, file)).chain(more).collect()
}

#[test]
fn every_kind_of_picture_gives_the_same_mask_whatever_its_dpi() {
    for (name, file, label) in masks() {
        let read = shape::<2>(name, file);
        assert_eq!(
            (read.boundary, read.findings.labels),
            (shape("a.png", grey(block)).boundary, vec![label])
        );
    }
}

#[test]
fn a_stack_has_the_spacing_that_it_declares_or_that_the_manifest_gives() {
    let ome = r#"<OME><Pixels SizeZ="3" SizeC="1" PhysicalSizeX="500" PhysicalSizeY="500" PhysicalSizeZ="2" PhysicalSizeZUnit="mm"/></OME>"#;
    for (description, dots, spacing) in [
        ("", [720; 2], [1.0; 3]),
        ("", [508, 127], [0.5, 2.0, 1.0]),
        ("ImageJ=1.53\nimages=3\nslices=3\nunit=micron\nspacing=4\n", [5, 20], [0.002, 0.0005, 0.004]),
        (ome, [10; 2], [0.5, 0.5, 2.0]),
    ] {
        let read = image::<3>("a.tif", stack(3, description, dots, 1, Compression::Lzw));
        assert!(
            read.grid.size == [32, 32, 3] && (read.grid.spacing() - Vector::from(spacing)).norm() < 1e-9,
            "{:?}",
            read.grid
        );
    }
    let folder = Folder::new();
    folder
        .put("a.tif", stack(3, "", [508; 2], 1, Compression::Lzw))
        .put("all.csv", "shape,spacing\na.tif,2x2x4");
    assert_eq!(
        folder.space("all.csv", &defaults()).0.shape(0).unwrap().bounds()[1],
        Vector::from([47.0, 23.0, 10.0])
    );
    assert_says(
        &folder.put("all.csv", "shape,spacing\na.tif,2x2").refusal("all.csv", &defaults()),
        &["three sizes"],
    );
}

#[test]
fn a_stack_that_is_4d_or_short_of_pages_is_refused() {
    for (description, cause) in [
        ("ImageJ=1\nimages=4\nchannels=2\nslices=2\n", "4D image (32 × 32 × 2 × 2)"),
        (r#"{"shape": [2, 2, 32, 32]}"#, "4D image"),
        ("ImageJ=1\nimages=9\n", "claims 9 slices, but lists 4"),
    ] {
        assert_says(&refusal("a.tif", stack(4, description, [10; 2], 1, Compression::Lzw)), &[cause]);
    }
}

#[test]
fn a_jpeg_of_300_dpi_shares_the_grid_of_its_png_mask() {
    let folder = Folder::new();
    folder
        .put("images/a.jpg", blocky(20, 90, &[(0xe0, b"JFIF\0\x01\x01\x01\x01\x2c\x01\x2c\0\0")]))
        .put("labels/a.png", grey(block));
    let (cases, _) = folder.plane("", &defaults());
    let image = cases.image(0).unwrap();
    assert_eq!((image.grid.position(33), &image.values[7..9]), (Vector::<2>::repeat(1.0), &[20.0, 90.0][..]));
    assert_eq!(cases.shape(0).unwrap().bounds()[0], Vector::from([7.5, 2.5]));
}

#[test]
fn a_jpeg_is_turned_upright_and_is_a_mask_only_in_black_and_white() {
    let corner = |file| shape::<2>("a.jpg", file).boundary.bounds()[0];
    assert_eq!(corner(blocky(3, 252, &[])), Vector::from([7.5, -0.5]));
    for (orientation, expected) in [(3, [7.5, 23.5]), (6, [23.5, 7.5]), (8, [-0.5, 7.5])] {
        let exif = joined(
            b"Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0",
            [orientation, 0, 0, 0, 0, 0, 0],
        );
        assert_eq!(corner(blocky(0, 255, &[(0xe1, &exif)])), Vector::from(expected));
    }
    assert_says(&refusal("a.jpg", blocky(40, 255, &[])), &["JPEG", "PNG"]);
}
