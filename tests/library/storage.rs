//! A saved model loads the same, and a damaged one is refused.

use std::path::Path;

use proptest::prelude::*;
use shapefit::geometry::Boundary;
use shapefit::io::{AnyModel, load_model, save_model};
use shapefit::training::{Correspondence, Kind, Model};

use crate::shapes::*;

fn plane(path: &Path) -> Model<2> {
    let Ok(AnyModel::Plane(model, _)) = load_model(path) else { panic!("not a 2D model") };
    model
}

fn space(path: &Path) -> Model<3> {
    let Ok(AnyModel::Space(model, _)) = load_model(path) else { panic!("not a 3D model") };
    model
}

fn round_trip<const D: usize>(mut shapes: Vec<Boundary<D>>, load: fn(&Path) -> Model<D>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let unseen = shapes.pop().unwrap();
    let found = KINDS.map(|kind| (kind, Correspondence::Find));
    for (kind, correspondence) in found.into_iter().chain([(Kind::Pdm, Correspondence::Auto)]) {
        let model = train(&shapes, kind, &options::<D>(correspondence)).model;
        save_model(&model, None, file.path()).unwrap();
        let loaded = load(file.path());
        assert!(
            loaded.shape == model.shape && loaded.hull() == model.hull() && loaded.encoder.kind() == kind
        );
        assert_eq!(loaded.encode(&unseen).unwrap(), model.encode(&unseen).unwrap());
    }
}

proptest! {
    #![proptest_config(cases(2))]

    #[test]
    fn a_saved_model_loads_the_same(seed: u64) {
        let mut random = random(seed);
        round_trip(pairs(&mut random, 5), plane);
        let mut anchored = blobs::<3>(&mut random, 5);
        anchored.iter_mut().for_each(|shape| shape.anchors = shape.points.iter().step_by(100).copied().collect());
        round_trip(anchored, space);
    }
}

#[test]
fn a_damaged_model_is_refused_by_name_or_loads_unharmed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("blobs.shapefit");
    let model = train(&blobs::<2>(&mut random(0), 4), Kind::Ddm, &options::<2>(Correspondence::Find)).model;
    save_model(&model, None, &path).unwrap();
    let whole = std::fs::read(&path).unwrap();
    for at in (0..whole.len()).step_by(97) {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x55;
        for bytes in [&whole[..at], &flipped] {
            std::fs::write(&path, bytes).unwrap();
            match load_model(&path) {
                Ok(_) => assert!(plane(&path).shape == model.shape),
                Err(error) => assert!(error.to_string().contains("blobs.shapefit")),
            }
        }
    }
}
