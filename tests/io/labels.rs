//! Which voxels of a mask are the object.

use png::{BitDepth, ColorType};
use shapefit::dataset::ReadOptions;
use shapefit::geometry::{Component, Vector};
use shapefit::training::{Cases, Selection};
use shapefit::{Error, Finding};

use crate::fixtures::*;
use crate::masks::{SIDE, block, grey, picture};

fn shaded(value: impl Fn(usize, usize) -> f64) -> Vec<u8> {
    let pixels = Vec::from_iter((0..SIDE * SIDE).map(|at| value(at % SIDE, at / SIDE).round() as u8));
    picture(ColorType::Grayscale, BitDepth::Eight, &[], &pixels)
}

/// How much of a pixel lies in a disc whose edge is blurred over three pixels.
fn covered(x: usize, y: usize, radius: f64) -> f64 {
    ((radius - (x as f64 - 15.3).hypot(y as f64 - 16.1)) / 3.0 + 0.5).clamp(0.0, 1.0)
}

#[test]
fn a_dark_object_is_the_object() {
    let (inverted, expected) = (grey(|x, y| !block(x, y)), shape::<2>("a.png", grey(block)).boundary);
    let read = shape::<2>("a.png", &inverted);
    assert_eq!((&read.boundary, read.findings.warnings), (&expected, vec![Finding::Background(255)]));
    let picked = |label| shape_with::<2>("a.png", &inverted, &picking(&[label])).unwrap().boundary;
    assert_eq!(picked("0"), expected);
    assert!(picked("255").size() > 800.0);
}

#[test]
fn the_background_may_have_any_value() {
    let plain = Nifti::balls(&[([11, 11, 11], 7.0, 1)]);
    for [ground, object] in [[-1000.0, 1.0], [-1.0, 1.0], [2.0, 1.0], [1.0, 2.0], [1.0, 0.0], [-1024.0, 0.0]]
    {
        let values = plain.values.iter().map(|&value| if value == 0.0 { ground } else { object }).collect();
        assert_eq!(
            Nifti { values, ..plain.clone() }.shape::<3>().boundary,
            plain.shape().boundary,
            "{ground}"
        );
    }
    let surrounded = |void| {
        let mut mask =
            Nifti::balls(&[([11, 11, 11], 99.0, 9), ([11, 11, 11], 9.0, 0), ([11, 11, 11], 7.0, 1)]);
        mask.values.iter_mut().filter(|value| **value == 9.0).for_each(|value| *value = void);
        mask
    };
    assert_eq!(surrounded(-1.0).shape::<3>().boundary, plain.shape().boundary);
    assert_says(&refusal("a.nii", surrounded(9.0).bytes()), &["label 9", "background"]);
}

#[test]
fn grey_edges_are_thresholded_midway() {
    let expected = shape::<2>("a.png", grey(|x, y| (255.0 * covered(x, y, 10.0)).round() > 127.5)).boundary;
    let ringing = |x: usize, y: usize| match covered(x, y, 10.0) > 0.5 {
        true => 255.0 - ((x * 7 + y * 3) % 5) as f64 * (1.0 - covered(x, y, 7.0)),
        false => ((x * 3 + y * 5) % 6) as f64 * covered(x, y, 13.0),
    };
    for file in [
        shaded(|x, y| 255.0 * covered(x, y, 10.0)),
        shaded(|x, y| 255.0 - (255.0 * covered(x, y, 10.0)).round()),
        shaded(ringing),
    ] {
        let read = shape::<2>("a.png", file);
        assert!((read.boundary.size() - expected.size()).abs() <= 1.0, "{}", read.boundary.size());
        assert!(read.findings.warnings.contains(&Finding::GreyEdges));
    }

    let mut volume = Nifti { as_floats: true, ..Nifti::new([32, 32, 4], |_| 0) };
    volume.values = (0..4096).map(|at| covered(at % 32, at / 32 % 32, 10.0) as f32).collect();
    let sharp = Nifti::new([32, 32, 4], |[x, y, _]| (covered(x as usize, y as usize, 10.0) > 0.5).into());
    assert_eq!(volume.shape::<3>().boundary, sharp.shape().boundary);
}

#[test]
fn labels_are_not_taken_for_greys_and_blurred_ones_are_refused() {
    let bands = shaded(|x, y| if block(x, y) { [1.0, 2.0, 128.0, 255.0][x / 4 - 2] } else { 0.0 });
    assert_eq!(shape::<2>("a.png", bands).findings.labels, [1, 2, 128, 255]);
    let blurred = shaded(|x, y| 120.0 * (covered(x, y, 13.0) + covered(x, y, 6.0)));
    assert_says(&refusal("a.png", blurred), &["looks like an image"]);
}

/// An organ of label 1, and a ball of label 2 about `x`.
fn with_second(x: i16) -> Vec<u8> {
    Nifti::balls(&[([11, 11, 11], 8.0, 1), ([x, 11, 11], 4.0, 2)]).bytes()
}

#[test]
fn cases_that_lack_a_label_are_refused() {
    let folder = Folder::new();
    folder.put("a.nii", with_second(20)).put("b.nii", ball(8.0)).put("c.nii", with_second(21));
    for options in [defaults(), picking(&["1", "2"])] {
        let error = shapefit::dataset::read_data(folder.path(""), &options, &shapefit::Silent).unwrap_err();
        let Error::Refused { note, .. } = error else { panic!("{error}") };
        assert_eq!(*note, Finding::LacksLabels(vec![2.into()]).about(["b"]));
    }
    assert_eq!(folder.space("", &picking(&["1"])).0.count(), 3);
    let (cases, _) =
        folder.put("all.csv", "shape,label\na.nii,\nb.nii,1\nc.nii,").space("all.csv", &defaults());
    assert_eq!(cases.count(), 3);

    // A tumour within the organ changes nothing about its shape.
    let folder = Folder::new();
    let (cases, _) = folder.put("a.nii", with_second(11)).put("b.nii", ball(8.0)).space("", &defaults());
    assert_eq!(cases.shape(0).unwrap(), cases.shape(1).unwrap());
}

#[test]
fn a_model_refuses_a_mask_that_lacks_one_of_its_labels() {
    let folder = Folder::new();
    let usual = folder
        .put("a.nii", with_second(20))
        .put("b.nii", with_second(21))
        .space("", &defaults())
        .0
        .selection();
    assert_eq!(usual, Selection { merged: vec![1.into(), 2.into()], ..Selection::default() });
    let read = |label| {
        let mask = Nifti::balls(&[([11, 11, 11], 8.0, label)]).bytes();
        shape_with::<3>("c.nii", mask, &ReadOptions { usual: usual.clone(), ..defaults() })
    };
    assert_says(&read(2).unwrap_err().to_string(), &["lacks label 1"]);
    assert_eq!(read(1).unwrap().findings.warnings, [Finding::OnlyLabelOne(vec![2.into()])]);
    assert_eq!(read(255).unwrap().findings.warnings, []);
}

#[test]
fn a_dataset_json_names_labels_and_says_which_to_ignore() {
    let mask = Nifti::balls(&[([11, 11, 11], 7.0, 1), ([32, 11, 11], 9.0, 3)]).bytes();
    let expected = shape::<3>("a.nii", ball(7.0)).boundary;
    for labels in
        [r#"{"background": 0, "Liver": [1], "ignore": 3}"#, r#"{"0": "air", "1": "liver", "3": "ignore"}"#]
    {
        let folder = Folder::new();
        folder.put("dataset.json", format!(r#"{{"labels": {labels}}}"#)).put("labelsTr/a.nii", &mask);
        folder.put("all.csv", "shape\nlabelsTr/a.nii");
        for (data, options) in [("", defaults()), ("all.csv", defaults()), ("labelsTr", picking(&["liver"]))]
        {
            let (cases, _) = folder.space(data, &options);
            assert_eq!(*cases.shape(0).unwrap(), expected);
            // A model of them reads a copy that lies elsewhere in the same way.
            let later = ReadOptions { usual: cases.selection(), ..defaults() };
            assert_eq!(shape_with::<3>("a.nii", &mask, &later).unwrap().boundary, expected);
        }
        assert_says(
            &folder.refusal("", &picking(&["spleen"])).to_lowercase(),
            &["no label spleen", "1 (liver)"],
        );
    }
}

#[test]
fn a_side_keeps_both_halves_of_a_split_kidney() {
    let left = [([32, 11, 5], 4.0, 1), ([33, 11, 16], 3.0, 1)];
    let options = ReadOptions { component: Some(Component::Left), ..defaults() };
    // The other kidney is larger than both halves, or between them in size.
    for radius in [8.0, 3.5] {
        let both = Nifti::balls(&[left[0], left[1], ([10, 11, 11], radius, 1)]).bytes();
        let read = shape_with::<3>("a.nii", both, &options).unwrap();
        assert_same(&read.boundary, &Nifti::balls(&left).shape().boundary);
        assert_eq!(read.boundary.bounds()[1], Vector::from([36.5, 15.5, 19.5]));
    }
    let alone = shape_with::<3>("a.nii", Nifti::balls(&left).bytes(), &options).unwrap_err();
    assert_says(&alone.to_string(), &["no left and right"]);
}

#[test]
fn a_frame_is_neither_object_nor_background() {
    let expected = shape::<2>("a.png", grey(block)).boundary;
    let lines: [fn(usize, usize) -> bool; 3] =
        [|x, y| x % 31 == 0 || y % 31 == 0, |x, y| x.min(y) < 2 || x.max(y) > 29, |x, y| x == 0 || y == 0];
    for is_frame in lines {
        for [frame, ground, object] in [[255.0, 0.0, 255.0], [0.0, 255.0, 0.0], [128.0, 0.0, 255.0]] {
            let file =
                shaded(
                    |x, y| if is_frame(x, y) { frame } else { [ground, object][usize::from(block(x, y))] },
                );
            let read = shape::<2>("a.png", &file);
            assert!(read.boundary == expected && read.findings.warnings.contains(&Finding::Frame), "{frame}");
            if ground == 0.0 {
                assert_eq!(shape_with::<2>("a.png", &file, &picking(&["255"])).unwrap().boundary, expected);
            }
        }
    }
    // A margin round a square, or round a U, is no frame.
    for notch in [0..0, 10..20] {
        let padded = grey(|x, y| !(lines[0](x, y) || (notch.contains(&x) && y < 20)));
        assert_eq!(shape::<2>("a.png", padded).findings.warnings, []);
    }
}
