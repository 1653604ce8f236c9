//! FreeSurfer's volumes and surfaces, GIFTI, and the Analyze files of SPM.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use shapefit::geometry::Vector;

use crate::fixtures::*;
use crate::volumes::{shorts, volume};

const CORNERS: [f32; 12] = [0.0, 0.0, 0.0, 9.0, 0.0, 0.0, 0.0, 6.0, 0.0, 0.0, 0.0, 4.0];
const FACES: [i32; 12] = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3];

fn mgh() -> Vec<u8> {
    // The voxel size, the three axes and the middle of the test volume, in RAS.
    let place = [0.5, 2.0, 3.0, -0.6, -0.8, 0.0, 0.8, -0.6, 0.0, 0.0, 0.0, 1.0, -7.25, 17.0, 37.5f32];
    let mut header = [
        [1, 3, 4, 5, 1, 4, 0].map(i32::to_be_bytes).concat(),
        vec![0, 1],
        place.map(f32::to_be_bytes).concat(),
    ]
    .concat();
    header.resize(284, 0);
    joined(header, shorts(i16::to_be_bytes))
}

/// A tetrahedron whose volume has its centre at (10, 20, 30) in RAS.
fn surfaces() -> Samples {
    let about = "valid = 1\nxras   = -1 0 0\nyras   = 0 0 -1\nzras   = 0 1 0\ncras   = 10 20 30\n";
    let numbers = [
        [4i32; 2].map(i32::to_be_bytes).concat(),
        CORNERS.map(f32::to_be_bytes).concat(),
        FACES.map(i32::to_be_bytes).concat(),
    ];
    let pial = [
        &b"\xff\xff\xfecreated\n\n"[..],
        &numbers.concat(),
        &[2, 0, 20].map(i32::to_be_bytes).concat(),
        about.as_bytes(),
    ]
    .concat();
    let array = |intent: &str, kind: &str, encoding: &str, data: String| {
        format!(
            r#"<DataArray Intent="NIFTI_INTENT_{intent}" DataType="NIFTI_TYPE_{kind}" Dim0="4" Dim1="3" Encoding="{encoding}"><Data>{data}</Data></DataArray>"#
        )
    };
    let moved = String::from_iter(
        CORNERS.iter().zip([10.0, 20.0, 30.0].repeat(4)).map(|(x, shift)| format!("{} ", x + shift)),
    );
    let faces = STANDARD.encode(zlib(&FACES.map(i32::to_le_bytes).concat()));
    let gifti = format!(
        "<GIFTI>{}{}</GIFTI>",
        array("POINTSET", "FLOAT32", "ASCII", moved),
        array("TRIANGLE", "INT32", "GZipBase64Binary", faces)
    );
    vec![("lh.pial", pial.clone()), ("lh.orig", pial), ("a.surf.gii", gifti.into_bytes())]
}

pub fn samples() -> Samples {
    [surfaces(), vec![("a.mgh", mgh()), ("a.mgz", gzip(&mgh()))]].concat()
}

#[test]
fn volumes_and_surfaces_lie_in_the_scanners_frame() {
    assert_same_image(&image("a.mgz", gzip(&mgh())), &volume());
    for (name, file) in surfaces() {
        let read = shape::<3>(name, file).boundary;
        assert_eq!(
            (read.points[1], read.size().round()),
            (Vector::from([-19.0, -20.0, 30.0]), 36.0),
            "{name}"
        );
    }
}

#[test]
fn an_analyze_file_has_spms_origin_or_else_its_middle_at_zero() {
    for (origin, first) in [([2, 3, 4], [-1.0, 2.0, -3.0]), ([0; 3], [-2.0, 2.0, -2.0])] {
        let mut header = Nifti { sform: None, ..Nifti::new([5; 3], |_| 0) }.bytes();
        let data = header.split_off(352);
        [108..112, 344..348].into_iter().for_each(|field| header[field].fill(0));
        header[253..259].copy_from_slice(&origin.map(i16::to_le_bytes).concat());
        let folder = Folder::new();
        assert_eq!(
            folder.put("a.hdr", header).put("a.img", data).image::<3>("a.hdr").grid.position(0),
            Vector::from(first)
        );
    }
}
