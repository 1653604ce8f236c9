//! A model file holds no extreme, sample or copy of one case. Every array and number is checked, whatever its name.

use std::io::{Cursor, Read};

use ndarray::{ArrayD, Axis};
use ndarray_npy::ReadNpyExt;
use rand::RngExt;
use serde_json::Value;
use shapefit::Silent;
use shapefit::align::Aligner;
use shapefit::appearance::{AppearanceOptions, LearnedOptions, ProfileOptions};
use shapefit::geometry::{Alignment, Boundary, Bvh, Hint, Pose, Vector};
use shapefit::image::{Grid, Image, rasterise};
use shapefit::io::model_bytes;
use shapefit::segment::Segmenter;
use shapefit::training::{Built, Correspondence, Kind, Options, Representation};

use crate::augment::augmented;
use crate::scans::Scans;
use crate::shapes::*;

/// An odd number, so that a median is one case's value.
const CASES: usize = 9;

/// An array of a model file, or one number of its header.
struct Stored {
    name: String,
    values: ArrayD<f64>,
    /// The relative difference within which a value is a copy.
    precision: f64,
}

fn header_numbers(name: String, json: &Value, found: &mut Vec<Stored>) {
    match json {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, v)| header_numbers(format!("{name}/{key}"), v, found))
        }
        Value::Array(items) => items.iter().for_each(|item| header_numbers(name.clone(), item, found)),
        Value::Number(number) if number.is_f64() => {
            let values = ArrayD::from_elem(vec![1], number.as_f64().unwrap());
            found.push(Stored { name, values, precision: 1e-11 });
        }
        _ => {}
    }
}

/// Everything in a model's file that is not a whole number.
fn stored<const D: usize>(built: &Built<D>, segmenter: Option<&Segmenter<D>>) -> Vec<Stored> {
    let mut zip = zip::ZipArchive::new(Cursor::new(model_bytes(&built.model, segmenter).unwrap())).unwrap();
    let mut found = Vec::new();
    for index in 0..zip.len() {
        let (mut entry, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        let name = entry.name().unwrap().into_owned();
        if let Ok(values) = ArrayD::<f64>::read_npy(&bytes[..]) {
            found.push(Stored { name, values, precision: 1e-11 });
        } else if let Ok(values) = ArrayD::<f32>::read_npy(&bytes[..]) {
            found.push(Stored { name, values: values.mapv(f64::from), precision: 1e-7 });
        } else if !name.ends_with(".npy") {
            header_numbers(name, &serde_json::from_slice(&bytes).unwrap(), &mut found);
        }
    }
    found
}

/// The sorted magnitudes of what is known about one case: its points, landmarks, features, scores, pose and image.
fn numbers_of<const D: usize>(
    built: &Built<D>,
    case: usize,
    (shape, image): &(Boundary<D>, Image<f32, D>),
) -> Vec<f64> {
    let (model, encoding) = (&built.model, &built.encodings[case]);
    let (pose, mean) = (encoding.pose, &model.shape.mean().points);
    let aligned = shape.transformed(&pose.inverse());
    let decoded = model.encoder.decode(&encoding.features);
    let offsets: Vec<_> = decoded.iter().zip(mean).map(|(point, mean)| point - mean).collect();
    let point_sets = [&shape.points, &shape.anchors, &aligned.points, &aligned.anchors, &decoded, &offsets];
    let mut numbers: Vec<f64> = point_sets.into_iter().flatten().flatten().copied().collect();
    numbers.extend(&encoding.features);
    numbers.extend(model.shape.project(&encoding.features, usize::MAX));
    numbers.extend(pose.linear.iter().chain(&pose.rotation()).chain(&pose.shift));

    let middle = mean.iter().sum::<Vector<D>>() / mean.len() as f64;
    let centres = built.encodings.iter().map(|other| other.pose.apply(&middle));
    let distance = (pose.apply(&middle) - centres.sum::<Vector<D>>() / CASES as f64).norm();
    // The distance as the standard deviation of a coordinate, if it were the median.
    numbers.extend([distance, distance / [1.177, 1.538][D - 2]]);
    let voxel = image.grid.to_world.scale();
    let width = voxel * (image.grid.count() as f64).powf(1.0 / D as f64);
    numbers.extend([pose.scale(), shape.size(), voxel, width].into_iter().flat_map(|x| [x, x.ln()]));
    let extremes = [f32::min, f32::max].map(|pick| image.values.iter().copied().reduce(pick).unwrap());
    numbers.extend(image.values.iter().step_by(50).chain(&extremes).map(|&value| f64::from(value)));

    numbers.iter_mut().for_each(|number| *number = number.abs());
    numbers.sort_by(f64::total_cmp);
    numbers
}

/// The arrays in which over a hundredth of the entries are numbers that only one case has.
fn copied_numbers(stored: &[Stored], cases: &[Vec<f64>]) -> Vec<String> {
    let copied = |Stored { name, values, precision }: &Stored| {
        let is_copy = |value: &&f64| {
            let [low, high] = [1.0 - precision, 1.0 + precision].map(|factor| factor * value.abs());
            let has =
                |case: &&Vec<f64>| case.get(case.partition_point(|&x| x < low)).is_some_and(|&x| x <= high);
            low > 1e-9 && cases.iter().filter(has).count() == 1
        };
        let copies = values.iter().filter(is_copy).count();
        // One weight in a few hundred equals some case's number by chance, and the classifier has very small layers.
        let by_chance = if name.contains("voxels/layer") { 4 } else { 0 };
        (100 * copies > values.len() && copies > by_chance)
            .then(|| format!("{name}: {copies} of {} entries", values.len()))
    };
    stored.iter().filter_map(copied).collect()
}

/// The stored shapes that lie nearest to one case at three times the share of their points that chance would give.
fn copied_shapes<const D: usize>(built: &Built<D>, shapes: &[Boundary<D>]) -> Vec<String> {
    let mean = built.model.shape.mean();
    let copied = |Stored { name, values, .. }: &Stored| {
        let rows = values.as_slice().filter(|_| values.shape() == [mean.points.len(), D])?;
        let stored = mean.with_points(rows.chunks(D).map(Vector::from_column_slice).collect());
        // An array of directions is no shape.
        (stored.area() > 0.5 * mean.area() && stored.area() < 2.0 * mean.area()).then_some(())?;
        let aligner = Aligner::new(stored.clone(), built.model.encoder.alignment());
        let aligned = |shape: &Boundary<D>| Bvh::new(shape.transformed(&aligner.align(shape).inverse()));
        let (surfaces, mut nearest_at) = (Vec::from_iter(shapes.iter().map(aligned)), [0; CASES]);
        for point in &stored.points {
            let gap = |case: usize| (surfaces[case].nearest(point, Hint::default()).point - point).norm();
            nearest_at[(0..CASES).min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap()] += 1;
        }
        let most = nearest_at.iter().max().unwrap();
        (CASES * most > 3 * stored.points.len()).then(|| format!("{name}: nearest at {nearest_at:?} points"))
    };
    stored(built, None).iter().filter_map(copied).collect()
}

/// Blobs with landmarks, each in a place, a size and a field of view of its own.
fn varied_scans<const D: usize>(random: &mut Random) -> Scans<D> {
    let scan = |blob: Boundary<D>| {
        let mut shape = blob.transformed(&Pose {
            shift: vector(random) * 0.2,
            ..Pose::scaling(random.random_range(0.9..1.1))
        });
        shape.anchors = (0..4).map(|k| shape.points[k * shape.points.len() / 4]).collect();
        let corner = Vector::repeat(random.random_range(2.8..3.3));
        let grid = Grid::around([-corner, corner], random.random_range(0.14..0.18), 0);
        let values = rasterise(&shape, &grid)
            .values
            .iter()
            .map(|&v| f32::from(v) + random.random_range(0.0..0.5))
            .collect();
        (shape, Image { grid, values })
    };
    Scans(blobs(&mut crate::shapes::random(1), CASES).into_iter().map(scan).collect())
}

fn no_number_is_copied<const D: usize>() {
    let scans = varied_scans::<D>(&mut random(0));
    let shapes: Vec<_> = scans.0.iter().map(|scan| scan.0.clone()).collect();
    let appearances: [AppearanceOptions; 2] = [
        ProfileOptions::default().into(),
        LearnedOptions { effort: 0.01, ..LearnedOptions::default() }.into(),
    ];
    let mut copies = Vec::new();
    let found = KINDS.map(|kind| (kind, Correspondence::Find));
    for (kind, correspondence) in found.into_iter().chain([(Kind::Pdm, Correspondence::Given)]) {
        let built =
            train(&shapes, kind, &Options { points: Some([80, 300][D - 2]), ..options::<D>(correspondence) });
        // Its file has all that the plain model's has.
        let built = augmented(&built, &shapes);
        let cases: Vec<_> =
            scans.0.iter().enumerate().map(|(case, scan)| numbers_of(&built, case, scan)).collect();
        let segmenters =
            appearances.map(|options| Some(Segmenter::train(&built, &scans, options, &Silent).unwrap()));
        for segmenter in segmenters.iter().chain([&None]) {
            let found = copied_numbers(&stored(&built, segmenter.as_ref()), &cases);
            copies.extend(found.into_iter().map(|copy| format!("{kind}, {copy}")));
        }
    }
    assert!(copies.is_empty(), "{copies:#?}");
}

#[test]
fn no_number_of_a_case_is_stored_in_2d() {
    no_number_is_copied::<2>();
}

#[test]
fn no_number_of_a_case_is_stored_in_3d() {
    no_number_is_copied::<3>();
}

/// A sheet with ripples of its own, which are too fine for a smooth warp.
fn rippled<const D: usize>(thickness: f64, random: &mut Random) -> Boundary<D> {
    let ball = ball::<D>([0.005, 0.08][D - 2]);
    let mut wave = || {
        (
            vector::<D>(random).normalize() * 0.3 + Vector::identity() * [1.5, 0.6][D - 2],
            random.random_range(0.0..6.3),
        )
    };
    let waves = [wave(), wave(), wave()];
    let place = |point: &Vector<D>| {
        let mut point =
            Vector::<D>::from_fn(|k, _| point[k] * if k == D - 1 { thickness } else { [50.0, 30.0][k] });
        let flat = Vector::<D>::from_fn(|k, _| if k == D - 1 { 0.0 } else { point[k] });
        point[D - 1] += waves.iter().map(|(way, phase)| 0.25 * (way.dot(&flat) + phase).sin()).sum::<f64>();
        point
    };
    ball.with_points(ball.points.iter().map(place).collect())
}

/// Thin sheets do not overlap, so their distance fields have no average, and the domain starts from a typical case.
fn no_shape_is_copied<const D: usize>() {
    let (mut random, mut copies) = (random(2), Vec::new());
    for thickness in [0.1, 15.0] {
        let shapes = Vec::from_iter((0..CASES).map(|_| rippled::<D>(thickness, &mut random)));
        for kind in KINDS {
            let options = Options {
                alignment: Alignment::None,
                points: Some([300, 1500][D - 2]),
                correspondence: Correspondence::Find,
            };
            let found = copied_shapes(&train(&shapes, kind, &options), &shapes);
            copies.extend(found.into_iter().map(|copy| format!("{kind}, {thickness} thick, {copy}")));
        }
    }
    assert!(copies.is_empty(), "{copies:#?}");
}

#[test]
fn no_stored_outline_follows_one_case() {
    no_shape_is_copied::<2>();
}

#[test]
fn no_stored_surface_follows_one_case() {
    no_shape_is_copied::<3>();
}

/// Cases that are mixed by a rotation about their mean have the same covariance, and none of them is an original.
#[test]
fn the_added_modes_tell_no_more_than_the_learned_ones() {
    let shapes = blobs::<2>(&mut random(0), 3);
    let built = train(&shapes, Kind::Hybrid, &options::<2>(Correspondence::Find));
    let mut mixed = built.clone();
    for (case, own) in mixed.encodings.iter_mut().enumerate() {
        let share = |other: usize| [2.0 / 3.0, 2.0 / 3.0, -1.0 / 3.0][(other + 3 - case) % 3];
        for (at, feature) in own.features.iter_mut().enumerate() {
            *feature = (0..3).map(|other| share(other) * built.encodings[other].features[at]).sum();
        }
    }
    mixed.model = built.model.rebuild(mixed.encodings.clone(), Vec::new(), 2).unwrap().model;
    let [own, other] = [built, mixed].map(|built| augmented(&built, &shapes).model.shape);
    for mode in 2..own.modes() {
        let [a, b] = [&own, &other].map(|model| model.basis().index_axis_move(Axis(0), mode));
        let cosine = (&a * &b).sum() / ((&a * &a).sum() * (&b * &b).sum()).sqrt();
        assert!(cosine.abs() > 0.999, "mode {mode}: {cosine}");
    }
}

#[test]
fn landmarks_that_only_one_case_has_are_not_stored() {
    let mut scans = varied_scans::<2>(&mut random(0));
    scans.0[1..].iter_mut().for_each(|scan| scan.0.anchors.truncate(3));
    let built = train(
        &Vec::from_iter(scans.0.iter().map(|scan| scan.0.clone())),
        Kind::Pdm,
        &options::<2>(Correspondence::Given),
    );
    assert_eq!(built.model.pose_statistics.unwrap().landmarks().len(), 3);
}
