//! Public data sets, in the folder that `SHAPEFIT_DATA` names.

use std::path::PathBuf;

use shapefit::Silent;
use shapefit::align::procrustes_pose;
use shapefit::dataset::{Data, ReadOptions, read_data};
use shapefit::geometry::{Alignment, Boundary, Bvh, Distances, Hint, Vector, distances};
use shapefit::stats::{self, Cohort, Groups, Question, Values, Variable};
use shapefit::training::{Built, Case, Cases, Kind, Options, Plan, build, build_auto, folded_share};

use crate::shapes::*;

pub fn path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("SHAPEFIT_DATA").expect("SHAPEFIT_DATA is not set")).join(name)
}

fn shapes<const D: usize>(cases: &dyn Cases<D>) -> Vec<Boundary<D>> {
    (0..cases.count()).map(|index| cases.shape(index).unwrap().into_owned()).collect()
}

fn plane(name: &str) -> Vec<Boundary<2>> {
    let Data::Plane(cases) = read_data(path(name), &ReadOptions::default(), &Silent).unwrap() else {
        panic!("not 2D")
    };
    shapes(&cases)
}

fn space(name: &str, parts: bool) -> Vec<Boundary<3>> {
    let options = ReadOptions { parts, ..ReadOptions::default() };
    let Data::Space(cases) = read_data(path(name), &options, &Silent).unwrap() else { panic!("not 3D") };
    shapes(&cases)
}

fn agrees_with_r<const D: usize>(name: &str, shapes: Vec<Boundary<D>>) {
    let table = |part: &str| -> Vec<Vec<f64>> {
        let mut reader =
            csv::Reader::from_path(path(&format!("procrustes/expected/{name}_{part}.csv"))).unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    };
    let built = train(&shapes, Kind::Pdm, &Options::default());
    let (model, specimens) = (&built.model.shape, table("specimens"));
    let size = specimens.iter().map(|row| row[1]).sum::<f64>() / specimens.len() as f64;
    // Half a unit in the fourth significant figure, at the least.
    const FOUR_FIGURES: f64 = 5e-5;
    for (row, variance) in table("pca").iter().zip(model.variances()) {
        assert_close(
            100.0 * variance / model.total_variance(),
            row[2],
            FOUR_FIGURES,
            (name, "share", row[0]),
        );
        assert_close(variance.sqrt() / size, row[3], FOUR_FIGURES, (name, "sd", row[0]));
    }
    let reference = shapefit::training::Representation::layout(&built.model.encoder);
    for (row, encoding) in specimens.iter().zip(&built.encodings) {
        let tangent = encoding
            .features
            .iter()
            .zip(reference.points.iter().flatten())
            .map(|(x, mean)| (x - mean).powi(2));
        assert_close(
            (tangent.sum::<f64>().sqrt() / size).asin(),
            row[2],
            FOUR_FIGURES,
            (name, "distance", row[0]),
        );
        assert_close(encoding.pose.scale() * size, row[1], FOUR_FIGURES, (name, "size", row[0]));
    }
    let mean = Boundary::landmarks(table("mean").iter().map(|row| Vector::from_column_slice(row)).collect());
    let ours =
        reference.transformed(&procrustes_pose(&reference.points, &mean.points, Alignment::Similarity));
    assert!(largest_gap(&ours, &mean) < 1e-5, "{name}");
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn procrustes_and_pca_agree_with_r_to_four_figures() {
    for name in ["gorf", "gorm", "digit3"] {
        agrees_with_r(name, plane(&format!("procrustes/{name}.csv")));
    }
    agrees_with_r("macaques", space("procrustes/macaques.csv", false));
    agrees_with_r("mice_outlines", plane("mouse-vertebra/all.csv"));
}

/// Whether an edge passes through a cell that it shares no vertex with.
fn cuts_itself<const D: usize>(shape: &Boundary<D>) -> bool {
    let edges = shape.cells.iter().flat_map(|cell| (0..D).map(|k| [cell[k], cell[(k + 1) % D]]));
    edges.filter(|[a, b]| a < b).any(|ends| {
        let [from, to] = ends.map(|v| shape.points[v as usize]);
        shape.cells.iter().filter(|cell| !ends.iter().any(|end| cell.contains(end))).any(|cell| {
            let corners = shape.corners(cell);
            let columns: [_; D] =
                std::array::from_fn(|k| if k == 0 { from - to } else { corners[k] - corners[0] });
            shapefit::geometry::Matrix::from_columns(&columns).try_inverse().is_some_and(|inverse| {
                let shares = inverse * (from - corners[0]);
                shares.min() > 0.0 && shares[0] < 1.0 && shares.sum() - shares[0] < 1.0
            })
        })
    })
}

fn by_default<const D: usize>(shapes: &[Boundary<D>]) -> Built<D> {
    let cases = Case::numbered("case", shapes.to_vec());
    build_auto(&cases, &Plan::new(&cases, &Options::default(), &Silent).unwrap(), &Silent).unwrap()
}

/// The default model, which must neither cut itself nor fold, and its mean floor on `test`.
fn sound<const D: usize>(name: &str, shapes: &[Boundary<D>], test: &[Boundary<D>]) -> (Built<D>, Distances) {
    let built = by_default(shapes);
    let (model, count) = (&built.model, test.len() as f64);
    let mut floor = Distances::default();
    for shape in test {
        let error = distances(shape, &model.floor(&model.encode(shape).unwrap()));
        floor.hausdorff += error.hausdorff / count;
        floor.mean_distance += error.mean_distance / count;
    }
    let (mean, folded) = (model.shape.mean(), folded_share(&model.shape));
    let size = mean.size() * shapes.len() as f64 / shapes.iter().map(Boundary::size).sum::<f64>();
    println!(
        "{name}: {} of {} points, {floor:.3?}, size {size:.3}, folded {folded:.4}",
        model.encoder.kind(),
        mean.points.len()
    );
    assert!(!cuts_itself(mean) && folded < 0.005 && (size - 1.0).abs() < 0.1, "{name}");
    (built, floor)
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_default_follows_thin_bone() {
    let (_, floor) =
        sound("mandible", &space("mandible/train.csv", false), &space("mandible/test.csv", false));
    assert!(floor.hausdorff <= 4.0);
    let outlines = plane("mouse-vertebra/all.csv");
    // Their points correspond, and so are modelled as they are. Those of unequal counts do not.
    let own = by_default(&outlines).model;
    assert!(own.encoder.kind() == Kind::Pdm && own.shape.mean().points.len() == 60);
    let mut unmarked = outlines.clone();
    let Boundary { points, cells, .. } = &mut unmarked[0];
    let [from, to] = cells[0];
    points.push(points[from as usize].lerp(&points[to as usize], 0.5));
    cells[0] = [from, 60];
    cells.push([60, to]);
    assert_eq!(sound("mouse", &unmarked, &outlines).0.model.encoder.kind(), Kind::Hybrid);
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_mean_vertebra_has_its_canal_and_processes_with_or_without_landmarks() {
    let anchored = space("vertebra/all.csv", false);
    let plain: Vec<_> = anchored.iter().map(|shape| shape.with_points(shape.points.clone())).collect();
    for (name, shapes) in [("vertebra", &anchored), ("vertebra, no landmarks", &plain)] {
        let (built, floor) = sound(name, shapes, shapes);
        let mean = built.model.shape.mean();
        assert!(floor.mean_distance <= 0.4 && mean.handles() == 1 && mean.pieces().len() == 1, "{name}");
        // Landmarks mark the tips of the processes, which are over 10 mm long.
        let surface = Bvh::new(mean.clone());
        for k in 0..anchored[0].anchors.len() {
            let aligned = anchored
                .iter()
                .zip(&built.encodings)
                .map(|(shape, e)| e.pose.inverse().apply(&shape.anchors[k]));
            let tip = aligned.sum::<Vector<3>>() / anchored.len() as f64;
            assert!(
                (surface.nearest(&tip, Hint::default()).point - tip).norm() < 2.5,
                "{name}: landmark {k}"
            );
        }
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_two_parts_of_the_hippocampus_meet() {
    // The area of the first part that lies within half a voxel of the second.
    let contact = |shape: &Boundary<3>| {
        let [front, back] = <[_; 2]>::try_from(shape.parts()).unwrap().map(Bvh::new);
        let touches = |place: &&shapefit::geometry::SurfacePoint<3>| {
            (back.nearest(&place.point, Hint::default()).point - place.point).norm() < 0.5
        };
        front.samples(3000).iter().filter(touches).count() as f64 * front.area() / 3000.0
    };
    let shapes = space("hippocampus/train.csv", true);
    let model = by_default(&shapes).model;
    let (ours, theirs) =
        (contact(model.shape.mean()), shapes.iter().map(contact).sum::<f64>() / shapes.len() as f64);
    println!("hippocampus: {}, contact {ours:.1} mm², the cases' {theirs:.1}", model.encoder.kind());
    assert_eq!(model.shape.mean().part_labels(), [1, 2]);
    assert!(ours > 0.7 * theirs);
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn large_and_small_mice_differ_in_shape() {
    let Data::Plane(cases) =
        read_data(path("mouse-vertebra/all.csv"), &ReadOptions::default(), &Silent).unwrap()
    else {
        panic!("not 2D")
    };
    let groups = Groups::new((0..cases.count()).map(|case| cases.entry(case).columns.get("group")));
    let by =
        Variable { name: "group".into(), values: Values::Groups(groups.only(&["large", "small"]).unwrap()) };
    let plan = Plan::new(&cases, &Options::default(), &Silent).unwrap();
    for kind in KINDS {
        let cohort =
            Cohort::new(&build(&cases, kind, &plan, &Silent).unwrap().model, &cases, &Silent).unwrap();
        let shape = stats::test(&cohort.shapes, &Question::new(by.clone()), &Silent).unwrap().shape;
        println!("{kind}: F {:.1}, R² {:.3}, p {}", shape.f, shape.r_squared, shape.p);
        assert!(shape.p < 0.001, "{kind}");
    }
}
