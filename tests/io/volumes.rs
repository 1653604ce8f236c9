//! NRRD, MetaImage, and the kinds of NIfTI other than the usual one.

use shapefit::dataset::ReadOptions;
use shapefit::geometry::{Matrix, Pose, Vector};
use shapefit::image::{Grid, Image};
use shapefit::io::Content;
use shapefit::training::Cases;

use crate::fixtures::*;

/// 3 × 4 × 5 voxels, turned about z, with values that need both bytes and a sign.
pub fn volume() -> Image<f32, 3> {
    let linear = Matrix::<3>::new(0.3, -1.6, 0.0, 0.4, 1.2, 0.0, 0.0, 0.0, 3.0);
    let grid = Grid { size: [3, 4, 5], to_world: Pose { linear, shift: Vector::from([10.0, -20.0, 30.0]) } };
    Image { grid, values: (0..60i16).map(|at| f32::from(17 * at - 100)).collect() }
}

pub fn shorts(bytes: fn(i16) -> [u8; 2]) -> Vec<u8> {
    volume().values.iter().flat_map(|&value| bytes(value as i16)).collect()
}

const NRRD: &str =
    "NRRD0004\n# a remark: this\ntype: short\ndimension: 3\nsizes: 3 4 5\nendian: little\nnote:=a: b\n";
const LPS: &str = "space: left-posterior-superior\nspace directions: (0.3,0.4,0) (-1.6,1.2,0) (0,0,3)\n\
                   space origin: (10,-20,30)\n";
const META: &str = "ObjectType = Image\nNDims = 3\nDimSize = 3 4 5\nElementType = MET_SHORT\nOffset = 10 -20 30\n\
                    ElementSpacing = 0.5 2 3\nTransformMatrix = 0.6 0.8 0 -0.8 0.6 0 0 0 1\n";
const SFORM: [[f32; 4]; 3] = [[-0.3, 1.6, 0.0, -10.0], [-0.4, -1.2, 0.0, 20.0], [0.0, 0.0, 3.0, 30.0]];

fn nifti() -> Nifti {
    Nifti { values: volume().values, sform: Some(SFORM), ..Nifti::new([3, 4, 5], |_| 0) }
}

fn nifti_2() -> Vec<u8> {
    let mut file = vec![0; 544];
    let mut set = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
    set(0, &joined(540i32.to_be_bytes(), b"n+2\0\r\n\x1a\n\0\x04"));
    set(16, [3i64, 3, 4, 5].map(i64::to_be_bytes).as_flattened());
    set(168, &544i64.to_be_bytes());
    set(348, &1i32.to_be_bytes());
    set(400, &Vec::from_iter(SFORM.as_flattened().iter().flat_map(|&entry| f64::from(entry).to_be_bytes())));
    joined(file, shorts(i16::to_be_bytes))
}

/// The [`volume`] in one file.
pub fn samples() -> Samples {
    let (little, big) = (shorts(i16::to_le_bytes), shorts(i16::to_be_bytes));
    let words: String = volume().values.iter().map(|value| format!("{value} ")).collect();
    let ras = "Space: RAS\nspace units: \"cm\" \"cm\" \"cm\"\nspace origin: (-1,2,3)\n\
               space directions: (-0.03, -0.04, 0) (0.16,-0.12,0) (0,0,0.3)\n";
    let las = "space: LAS\nspace directions: (0.3,-0.4,0) (-1.6,-1.2,0) (0,0,3)\nspace origin: (10,20,30)\n";
    let one_channel =
        format!("{NRRD}{LPS}").replace(": 3\nsizes:", ": 4\nsizes: 1").replace("ns: (", "ns: none (");
    vec![
        ("a.nrrd", joined(format!("{NRRD}{LPS}encoding: raw\n\n"), &little)),
        (
            "a.nrrd",
            joined(
                format!("{NRRD}{ras}encoding: raw\n\n").replace("little", "big").replace('\n', "\r\n"),
                &big,
            ),
        ),
        ("a.nrrd", format!("{NRRD}{las}encoding: ASCII\n\n{words}").into_bytes()),
        ("a.nrrd", joined(format!("{one_channel}encoding: raw\nbyte skip: -1\n\nlitter"), &little)),
        (
            "a.nrrd",
            [
                format!("{NRRD}{LPS}encoding: gz\nlineskip: 1\nbyte skip: 2\n\nline\n").into_bytes(),
                gzip(b"??"),
                gzip(&little),
                b"\n".into(),
            ]
            .concat(),
        ),
        ("a.mha", joined(format!("{META}ElementDataFile = LOCAL\n"), &little)),
        (
            "a.mha",
            joined(
                format!("{META}ElementByteOrderMSB = True\nCompressedData = True\nElementDataFile = Local\n"),
                zlib(&big),
            ),
        ),
        (
            "a.mha",
            format!(
                "{}BinaryData = False\nElementDataFile = LOCAL\n{words}",
                META.replace("Offset", "Position")
            )
            .into_bytes(),
        ),
        ("a.nii", nifti().bytes()),
        ("a.nii.gz", nifti().gzipped()),
        ("a.nii", nifti_2()),
    ]
}

#[test]
fn every_encoding_gives_the_same_volume() {
    samples().iter().for_each(|(name, file)| assert_same_image(&image(name, file), &volume()));
}

#[test]
fn detached_data_is_found_in_one_file_or_one_a_slice() {
    let (folder, data) = (Folder::new(), shorts(i16::to_le_bytes));
    folder.put("my data/all.raw", &data).put("all.gz", gzip(&data)).put("late.raw", joined("head", &data));
    data.chunks(24).zip(8..).for_each(|(slice, at)| _ = folder.put(&format!("s{at:02}.raw"), slice));
    let list = "LIST\ns08.raw\ns09.raw\ns10.raw\ns11.raw\ns12.raw\n";
    let absolute = folder.path("my data/all.raw").display().to_string();
    for entry in ["my data\\all.raw", &absolute, "s%02d.raw 8 12 1", list] {
        folder.put("a.nhdr", format!("{NRRD}{LPS}encoding: raw\ndata file: {entry}"));
        folder.put("a.mhd", format!("{META}ElementDataFile = {entry}"));
        assert_same_image(&folder.image("a.nhdr"), &volume());
        assert_same_image(&folder.image("a.mhd"), &volume());
    }
    for (field, file) in
        [("HeaderSize = 4", "late.raw"), ("HeaderSize = -1", "late.raw"), ("CompressedData = True", "all.gz")]
    {
        assert_same_image(
            &folder.put("a.mhd", format!("{META}{field}\nElementDataFile = {file}")).image("a.mhd"),
            &volume(),
        );
    }
    let refused = |entry: &str| {
        folder.put("sub/a.mhd", format!("{META}ElementDataFile = {entry}")).refusal("sub/a.mhd", &defaults())
    };
    assert_says(&refused("gone.raw"), &["a.mhd", "gone.raw", "no such file"]);
    assert_says(&refused("../late.raw"), &["outside its folder"]);
    assert_says(&refused(&absolute), &["outside its folder"]);
}

#[test]
fn a_pair_of_files_is_one_case_by_either_name() {
    let (folder, mut header) = (Folder::new(), nifti().bytes()[..348].to_vec());
    header[108..112].fill(0);
    header[345] = b'i';
    folder.put("a.hdr", &header).put("a.img", shorts(i16::to_le_bytes));
    folder.put("B.HDR", &header).put("B.IMG.GZ", gzip(&shorts(i16::to_le_bytes)));
    ["a.hdr", "a.img", "B.HDR"].iter().for_each(|name| assert_same_image(&folder.image(name), &volume()));
    assert_eq!(ids(&folder.space("", &defaults()).0), ["B", "a"]);

    // Without the magic it is Analyze, whose second axis runs forward, and whose middle is at the origin.
    header[344..].fill(0);
    assert_eq!(
        folder.put("a.hdr", &header).image::<3>("a.hdr").grid.position(4),
        Vector::from([0.0, 0.5, -2.0])
    );
    assert_says(&refusal("lone.hdr", header), &["lone.img", "missing"]);
}

#[test]
fn a_nrrd_without_a_space_has_its_spacings() {
    let file = "NRRD0001\ntype: uchar\ndimension: 2\nsizes: 2 2\nspacings: 0.5 4\naxis mins: 1 NaN\nencoding: text\n\n1 2 3 4";
    let read = image::<2>("a.nrrd", file);
    assert_eq!((read.grid.position(3), read.values), (Vector::from([1.75, 4.0]), vec![1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn what_is_not_one_whole_volume_is_named() {
    let (nrrd, meta) = (format!("{NRRD}{LPS}encoding: raw\n\n"), format!("{META}ElementDataFile = LOCAL\n"));
    let data = shorts(i16::to_le_bytes);
    for (name, header, cause) in [
        (
            "a.nrrd",
            nrrd.replace(": 3\nsizes: 3 4 5", ": 4\nsizes: 2 3 2 5").replace("ns: (", "ns: none ("),
            "4D image (2 × 3 × 2 × 5)",
        ),
        ("a.nrrd", nrrd.replace("raw", "bzip2"), "bzip2"),
        ("a.nrrd", nrrd.replace("(0,0,3)", "(0,0,0)"), "not invertible"),
        ("a.nrrd", nrrd.replace("endian: little\n", ""), "no `endian`"),
        ("a.nrrd", nrrd.replace("3 4 5", "900 900 900"), "cut short"),
        ("a.mha", meta.replace("3 4 5", "9000 9000 9000"), "the limit is 2147483648"),
        (
            "a.mha",
            meta.replace("3 4 5", "2000 1000 1000").replace("SHORT", "DOUBLE"),
            "the limit is 8589934592",
        ),
        ("a.mha", meta.replace("NDims = 3\nDimSize = 3 4 5", "NDims = 4\nDimSize = 3 2 5 2"), "4D image"),
    ] {
        assert_says(&refusal(name, joined(header, &data)), &[cause]);
    }
}

/// Slicer's segmentation of 6 × 4 × 4 voxels, with a name and a layer for each segment. Every segment has
/// the first free value of its layer, and three columns of its own from x = 0, 2 and 3.
pub fn segmentation(segments: [(&str, usize); 3]) -> Vec<u8> {
    let mut header = "NRRD0004\ntype: uchar\ndimension: 4\nspace: LPS\nsizes: 2 6 4 4\nencoding: raw\n\
                      space directions: none (1,0,0) (0,1,0) (0,0,1)\nkinds: list domain domain domain\n"
        .to_owned();
    let (mut row, mut values) = ([[0u8; 2]; 6], [0; 2]);
    for (at, (name, layer)) in segments.into_iter().enumerate() {
        values[layer] += 1;
        header += &format!("Segment{at}_ID:=s{at}\nSegment{at}_Name:={name}\nSegment{at}_Layer:={layer}\n");
        header += &format!("Segment{at}_LabelValue:={}\n", values[layer]);
        row[[0, 2, 3][at]..][..3].iter_mut().for_each(|voxel| voxel[layer] = values[layer]);
    }
    joined(header + "\n", row.as_flattened().repeat(16))
}

pub const SEGMENTS: [(&str, usize); 3] = [("kidney", 0), ("tumour", 1), ("liver", 0)];

#[test]
fn overlapping_segments_each_get_a_label() {
    let folder = Folder::new();
    let Content::Image(read) = folder.put("a.seg.nrrd", segmentation(SEGMENTS)).content("a.seg.nrrd") else {
        panic!()
    };
    assert_eq!(Vec::from_iter(read.segments.iter().map(|segment| segment.label)), [1, 3, 2]);
    let picking = |labels: &[i64]| ReadOptions {
        labels: labels.iter().map(|&label| label.into()).collect(),
        ..defaults()
    };
    for (labels, span) in
        [(&[][..], [-0.5, 5.5]), (&[1], [-0.5, 2.5]), (&[3], [1.5, 4.5]), (&[2], [2.5, 5.5])]
    {
        let (cases, _) = folder.space("", &picking(labels));
        assert_eq!((cases.id(0), cases.shape(0).unwrap().bounds().map(|corner| corner.x)), ("a", span));
    }
    assert_says(&folder.refusal("", &picking(&[7])), &["1 (kidney), 2 (liver), 3 (tumour)"]);

    folder
        .put("b.seg.nrrd", segmentation(SEGMENTS))
        .put("c.seg.nrrd", segmentation([("liver", 0), ("tumour", 1), ("kidney", 0)]));
    assert_says(
        &folder.refusal("", &picking(&[1])),
        &["c.seg.nrrd", "\"kidney\" is label 2, but in case a it is 1"],
    );
    assert_eq!(folder.space("", &picking(&[3])).0.count(), 3);

    // By name, each file's own numbers do not matter.
    let by_name = ReadOptions { parts: true, ..crate::fixtures::picking(&["liver", "kidney"]) };
    let (cases, _) = folder.space("", &by_name);
    let starts =
        |case| Vec::from_iter(cases.shape(case).unwrap().parts().iter().map(|part| part.bounds()[0].x));
    assert_eq!([starts(0), starts(2)], [[2.5, -0.5], [-0.5, 2.5]]);
    assert_eq!(cases.selection().names, [("kidney".into(), 2), ("liver".into(), 1)].into());
}
