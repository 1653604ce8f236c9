//! Queries, distances and remeshing, against brute force and closed forms.

use proptest::collection::vec;
use shapefit::geometry::{Boundary, Bvh, Hint, Pose, Vector, distances, remesh};
use shapefit::image::{Image, contour_implicit, contour_mask};

use crate::shapes::*;
use crate::strategies::*;

/// The distance to a simplex: to its plane if the foot lies inside, and else to its nearest side.
fn distance_to<const D: usize>(point: &Vector<D>, corners: &[Vector<D>]) -> f64 {
    let (a, gap) = (corners[0], point - corners[0]);
    match *corners {
        [_, b] => (gap - (b - a) * (gap.dot(&(b - a)) / (b - a).norm_squared()).clamp(0.0, 1.0)).norm(),
        [_, b, c] => {
            let edges = nalgebra::SMatrix::<f64, D, 2>::from_columns(&[b - a, c - a]);
            let foot = (edges.transpose() * edges).try_inverse().unwrap() * (edges.transpose() * gap);
            match foot.min() >= 0.0 && foot.sum() <= 1.0 {
                true => (gap - edges * foot).norm(),
                false => [[a, b], [b, c], [c, a]]
                    .iter()
                    .map(|side| distance_to(point, side))
                    .fold(f64::MAX, f64::min),
            }
        }
        _ => unreachable!(),
    }
}

fn brute_distance<const D: usize>(point: &Vector<D>, to: &Boundary<D>) -> f64 {
    to.cells.iter().map(|cell| distance_to(point, &to.corners(cell))).fold(f64::MAX, f64::min)
}

fn nearest_matches_brute_force<const D: usize>((mask, offsets): (Image<u8, D>, Vec<Vector<D>>)) {
    let surface = Bvh::new(contour_mask(&mask));
    let mut hint = Hint::default();
    for offset in offsets {
        let point = surface.boundary().points[0] + offset;
        let place = surface.nearest(&point, hint);
        assert_close((place.point - point).norm(), brute_distance(&point, surface.boundary()), 1e-9, offset);
        hint = place.hint;
    }
}

/// Rays aimed exactly at vertices and edges are the ones that slip through an ordinary test.
fn rays_never_leak<const D: usize>((blob, pose): (Blob, Pose<D>)) {
    for pose in [Pose::identity(), pose] {
        let shape = blob.on(&coarse_ball::<D>()).transformed(&pose);
        let surface = Bvh::new(shape.clone());
        let middles = shape.cells.iter().map(|cell| 0.5 * (shape.corners(cell)[0] + shape.corners(cell)[1]));
        let axes = (0..D).map(|axis| pose.shift + Vector::from_fn(|k, _| f64::from(k == axis)));
        for aim in shape.points.iter().copied().chain(middles).chain(axes) {
            let direction = (aim - pose.shift).normalize();
            let along = surface.cast(&pose.shift, &direction, f64::INFINITY, None).expect("a ray leaked");
            let hit = pose.shift + direction * along;
            assert!((surface.nearest(&hit, Hint::default()).point - hit).norm() < 1e-7 * pose.scale());
        }
    }
}

fn distances_match_brute_force<const D: usize>((a, b, pose): (Blob, Blob, Pose<D>)) {
    let (a, b) = (a.on(&ball::<D>(0.7)), b.on(&ball(0.6)).transformed(&pose));
    let directed = |from: &Boundary<D>, to: &Boundary<D>| {
        let places = Bvh::new(from.clone()).samples(20_000).into_iter().map(|place| place.point);
        let mut all: Vec<f64> = places.map(|point| brute_distance(&point, to)).collect();
        all.sort_by(f64::total_cmp);
        let corners = from.points.iter().map(|point| brute_distance(point, to));
        [corners.fold(all[19_999], f64::max), all[19_000], all.iter().sum::<f64>() / 20_000.0]
    };
    let (there, back, found) = (directed(&a, &b), directed(&b, &a), distances(&a, &b));
    // No sample can lie beyond the true largest distance.
    assert!(found.hausdorff >= there[0].max(back[0]) - 1e-9);
    assert_close(found.hausdorff, there[0].max(back[0]), 0.01, "Hausdorff");
    assert_close(found.hd95, there[1].max(back[1]), 0.02, "95th percentile");
    assert_close(found.mean_distance, 0.5 * (there[2] + back[2]), 0.01, "mean");
    assert_eq!(found, distances(&b, &a));
}

/// In space, cells of this size are measured at their centres and corners alone.
fn middling_cells_are_integrated_well<const D: usize>(points: usize) {
    let mut random = random(points as u64);
    let fine = ball::<D>(if D == 2 { 0.003 } else { 0.07 });
    let [a, b] = [0, 1].map(|_| remesh(&Blob::random(&mut random).on(&fine), points).unwrap());
    let directed = |from: &Boundary<D>, to: &Boundary<D>| {
        let (places, to) = (Bvh::new(from.clone()).samples(100_000), Bvh::new(to.clone()));
        let gap = |point: Vector<D>| (to.nearest(&point, Hint::default()).point - point).norm();
        let mut all: Vec<f64> = places.iter().map(|place| gap(place.point)).collect();
        all.sort_by(f64::total_cmp);
        [all[95_000], all.iter().sum::<f64>() / 100_000.0]
    };
    let (there, back, found) = (directed(&a, &b), directed(&b, &a), distances(&a, &b));
    assert_close(found.hd95, there[0].max(back[0]), 0.02, "95th percentile");
    assert_close(found.mean_distance, 0.5 * (there[1] + back[1]), 0.005, "mean");
}

#[test]
fn meshes_of_a_models_size_match_dense_samples() {
    for points in [400, 700, 1000] {
        middling_cells_are_integrated_well::<2>(points);
        middling_cells_are_integrated_well::<3>(points);
    }
}

#[test]
fn closest_points_match_brute_force() {
    check(12, (any_dense_mask(9), vec(any_vector(12.0), 1..100)), nearest_matches_brute_force::<2>);
    check(12, (any_dense_mask(9), vec(any_vector(12.0), 1..100)), nearest_matches_brute_force::<3>);
}

#[test]
fn rays_never_leak_through_a_closed_boundary() {
    check(12, (any_blob(), any_similarity()), rays_never_leak::<2>);
    check(12, (any_blob(), any_similarity()), rays_never_leak::<3>);
}

#[test]
fn boundary_distances_match_brute_force() {
    check(12, (any_blob(), any_blob(), any_rigid_within(0.2)), distances_match_brute_force::<2>);
    check(12, (any_blob(), any_blob(), any_rigid_within(0.2)), distances_match_brute_force::<3>);
}

#[test]
fn the_largest_distance_is_found_between_vertices() {
    let outline = |points: &[[f64; 2]]| Boundary::outline(points.iter().map(|&p| p.into()).collect());
    let square = outline(&[[0.0, 0.0], [4.0, 0.0], [4.0, 4.0], [0.0, 4.0]]);
    // The middle of the top is 4/√5 from the sides of the notch; the notch's tip is 0 from the bottom.
    let notched = outline(&[[0.0, 0.0], [4.0, 0.0], [4.0, 4.0], [2.0, 1e-9], [0.0, 4.0]]);
    assert_close(distances(&square, &notched).hausdorff, 4.0 / 5f64.sqrt(), 1e-8, "notch");
    assert!(distances(&square, &square).hausdorff < 1e-12);
}

#[test]
fn remeshing_keeps_topology_and_gives_exactly_the_points_asked_for() {
    let torus = |p: &Vector<3>| (p.xy().norm() - 1.0).hypot(p.z) - 0.35;
    let fine = contour_implicit(torus, [Vector::repeat(-1.5), Vector::repeat(1.5)], 0.07);
    for count in [60, 500, 3 * fine.points.len()] {
        let coarse = remesh(&fine, count).unwrap();
        assert!(coarse.is_closed_manifold());
        assert_eq!((coarse.points.len(), coarse.handles()), (count, 1));
        assert!(distances(&fine, &coarse).mean_distance < 8.0 / count as f64, "{count}");
    }
    assert!(remesh(&fine, 6).unwrap_err().to_string().contains("too few"));
}

fn remeshing_favours_curvature<const D: usize>(count: usize) {
    // A rod with round ends: they curve twice as much as its side in 3D, and alone in 2D.
    let rod = |p: &Vector<D>| {
        Vector::<D>::from_fn(|k, _| if k == 0 { (p[0].abs() - 4.0).max(0.0) } else { p[k] }).norm() - 1.0
    };
    let fine = contour_implicit(rod, [Vector::repeat(-5.0), Vector::repeat(5.0)], 0.13);
    let at_ends = |points: Vec<Vector<D>>| {
        points.iter().filter(|p| p[0].abs() > 4.0).count() as f64 / points.len() as f64
    };
    let even = at_ends(Bvh::new(fine.clone()).samples(5000).iter().map(|place| place.point).collect());
    assert!(at_ends(remesh(&fine, count).unwrap().points) > 1.12 * even);
}

#[test]
fn remeshing_puts_more_points_where_the_boundary_curves() {
    remeshing_favours_curvature::<2>(60);
    remeshing_favours_curvature::<3>(1500);
}

#[test]
fn fine_meshes_are_measured_truly_from_a_draw_of_their_cells() {
    let bounds = [Vector::<3>::repeat(-2.0), Vector::repeat(2.0)];
    let ball = |x: f64, radius: f64| {
        shapefit::image::contour_implicit(|p| (p - Vector::<3>::x() * x).norm() - radius, bounds, 0.03)
    };
    // From the inner ball the distance is 1.5 − |p|, whose mean over a sphere has a closed form.
    let (inner, outer) = (ball(0.2, 1.0), ball(0.0, 1.5));
    let expected = 0.5 * (1.5 - (1.0 + 0.04 / 3.0) + (1.5 + 0.04 / 4.5) - 1.0);
    let found = distances(&inner, &outer);
    assert_close(found.mean_distance, expected, 0.006, "mean, within three standard errors");
    assert_close(found.hausdorff, 0.7, 0.001, "Hausdorff");

    // One vertex stands out, among cells that are hardly ever drawn.
    let mut spiked = outer.clone();
    spiked.points[12_345] *= 2.0;
    let tip = spiked.points[12_345];
    assert_close(distances(&inner, &spiked).hausdorff, brute_distance(&tip, &inner), 1e-9, "spike");

    // So does a speck far away, which must count for just its own area.
    let mut speck = coarse_ball::<3>().transformed(&Pose::scaling(0.004));
    speck.points.iter_mut().for_each(|point| point.x += 10_000.0);
    let gain = 0.5 * speck.area() / inner.area() * (10_000.0 - 2.0);
    let specked = distances(&Boundary::join([inner.clone(), speck]), &outer);
    assert_close(specked.mean_distance - found.mean_distance, gain, 0.05, "speck");

    let pose = similarity::<3>(&mut random(1));
    let moved = distances(&inner.transformed(&pose), &outer.transformed(&pose));
    assert_close(moved.mean_distance, pose.scale() * found.mean_distance, 1e-9, "posed");
}
