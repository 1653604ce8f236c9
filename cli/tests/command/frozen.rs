//! Model files of each format version keep giving their results. The files in `tests/frozen/` are never made anew.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use serde_json::{Value, json};
use shapefit::io::{AnyModel, model_bytes};

use crate::scratch::*;

/// With copies of the frozen files.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    for file in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen")).unwrap() {
        let file = file.unwrap();
        scratch.put(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    scratch
}

#[test]
fn models_of_version_1_give_the_results_that_they_always_have() {
    give_their_results("expected.json", 7);
}

#[test]
fn models_of_version_2_give_the_results_that_they_always_have() {
    give_their_results("expected-2.json", 12);
}

/// Runs the `count` commands that the file `name` lists.
fn give_their_results(name: &str, count: usize) {
    let scratch = scratch();
    let expected: Vec<Value> = serde_json::from_slice(&scratch.read(name)).unwrap();
    assert_eq!(expected.len(), count);
    for entry in expected {
        let printed = scratch.json(entry["command"].as_str().unwrap());
        let more = entry["then"].as_str().map(|command| scratch.json(command));
        for (pointer, value) in entry["gives"].as_object().unwrap() {
            let found = printed.pointer(pointer).or_else(|| more.as_ref()?.pointer(pointer));
            let found = found.unwrap_or_else(|| panic!("{} has no {pointer}", entry["command"]));
            match value.as_f64() {
                // Processors round the networks' sums differently.
                Some(number) => assert_near(found, number, 2e-3 * number.abs().max(1.0)),
                None => assert_eq!(found, value),
            }
        }
    }
}

#[test]
fn a_ddm_of_version_1_keeps_its_true_hull_but_does_not_save_it() {
    let array = |file: &[u8], name: &str| {
        let (mut zip, mut bytes) = (zip::ZipArchive::new(Cursor::new(file)).unwrap(), Vec::new());
        zip.by_name(name).ok()?.read_to_end(&mut bytes).unwrap();
        Some(bytes)
    };
    let old = scratch().read("space-learned.shapefit");
    let Ok(AnyModel::Space(model, segmenter)) = AnyModel::from_bytes(old.clone()) else {
        panic!("not a 3D model")
    };
    let hull = Vec::from_iter(model.limits().unwrap().concat().into_iter().flat_map(f64::to_le_bytes));
    assert!(array(&old, "encoder/hull.npy").unwrap().ends_with(&hull));

    let new = model_bytes(&model, segmenter.as_ref()).unwrap();
    assert!(!new.windows(8).any(|bytes| bytes == &hull[..8]));
    let Ok(AnyModel::Space(again, Some(_))) = AnyModel::from_bytes(new) else {
        panic!("it lost its segmenter")
    };
    assert!(again.shape == model.shape && again.hull().is_some());
}

/// A model file whose `model.json` has one other value.
fn edited(model: &[u8], pointer: &str, value: Value) -> Vec<u8> {
    let (mut old, mut new) =
        (zip::ZipArchive::new(Cursor::new(model)).unwrap(), zip::ZipWriter::new(Cursor::new(Vec::new())));
    for k in 0..old.len() {
        let (mut entry, mut bytes) = (old.by_index(k).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        let name = entry.name().unwrap().into_owned();
        if name == "model.json" {
            let mut header: Value = serde_json::from_slice(&bytes).unwrap();
            *header.pointer_mut(pointer).unwrap() = value.clone();
            bytes = header.to_string().into_bytes();
        }
        let stored =
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        new.start_file(name, stored).unwrap();
        new.write_all(&bytes).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[test]
fn a_newer_or_damaged_model_is_refused_by_name() {
    let scratch = scratch();
    let whole = scratch.read("plane-learned.shapefit");
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for (bytes, cause) in [
        (edited(&whole, "/format_version", json!(3)), "this model has format 3, and needs a newer shapefit"),
        (edited(&whole, "/segmenter/fine/layers", json!(4)), "the model is damaged"),
        (edited(&whole, "/segmenter/coarse/links", json!(0)), "the model is damaged"),
        (edited(&whole, "/segmenter/finder/radii", json!([])), "the model is damaged"),
        (whole[..whole.len() - 100].to_vec(), "not a model file, or a damaged one"),
        (flipped, "the model's segmenter/"),
    ] {
        scratch.put("bad.shapefit", bytes);
        scratch.refuses("segment bad.shapefit plane.png -o out", &format!("bad.shapefit: {cause}"));
    }
}
