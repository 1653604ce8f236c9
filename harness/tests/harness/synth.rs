use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use shapefit::geometry::Vector;
use shapefit::image::{dice, rasterise};
use shapefit_harness::synth::{Contours, Deformation, Kidney, KidneyVolumes, Subdivision, kidneys};

#[test]
fn contours_follow_the_seed() {
    let recipe = Contours::default();
    let contours = recipe.generate(1);
    assert_eq!(contours.len(), 200);
    assert!(contours.iter().all(|case| case.shape.points.len() == 64 && case.shape.size() > 0.0));
    assert_eq!(contours, recipe.generate(1));
    assert_ne!(contours, recipe.generate(2));
}

#[test]
fn a_first_point_gets_all_four_deformations() {
    let contours = Contours { count: 4000, ..Contours::default() }.generate(0);
    let offset = |point: Vector<2>| (point - Vector::from([1.3, 0.0])).norm_squared();
    let variance = contours.iter().map(|case| offset(case.shape.points[0])).sum::<f64>() / 4000.0;
    let expected: f64 = [0.15f64, 0.075, 0.0375, 0.01875].iter().map(|a| 2.0 * a * a / 3.0).sum();
    assert!((variance / expected - 1.0).abs() < 0.05, "{variance} against {expected}");
}

#[test]
fn radial_deformation_keeps_a_first_point_on_its_ray() {
    let contours = Contours { deformation: Deformation::Radial, ..Contours::default() }.generate(0);
    assert!(contours.iter().all(|case| case.shape.points[0].y == 0.0 && case.shape.points[0].x != 1.3));
}

#[test]
fn midpoint_subdivision_keeps_the_octagon_and_four_point_rounds_it() {
    let area = |subdivision| {
        let contours = Contours { subdivision, ..Contours::default() }.generate(0);
        contours.iter().map(|case| case.shape.size()).sum::<f64>() / 200.0
    };
    assert!((area(Subdivision::Midpoint) / (1.3 * 8f64.sqrt()) - 1.0).abs() < 0.02);
    assert!((area(Subdivision::FourPoint) / (1.3 * std::f64::consts::PI) - 1.0).abs() < 0.02);
}

#[test]
fn kidneys_are_closed_life_sized_and_do_not_correspond() {
    let cases = kidneys(4, 0);
    for case in &cases {
        assert!(case.shape.is_closed_manifold());
        assert_eq!(case.shape.pieces().len(), 1);
        assert!((90e3..230e3).contains(&case.shape.size()), "{} mm³", case.shape.size());
    }
    assert_ne!(cases[0].shape.points.len(), cases[1].shape.points.len());
}

#[test]
fn a_kidney_scales_with_its_axes() {
    let stretched = Kidney { scales: [1.1, 0.9, 1.2].into(), ..Kidney::default() };
    let ratio = stretched.surface(2.0).size() / Kidney::default().surface(2.0).size();
    assert!((ratio - 1.1 * 0.9 * 1.2).abs() < 0.005, "{ratio}");
}

#[test]
fn landmarks_lie_on_the_kidney_and_close_it() {
    let kidney = Kidney::random(&mut ChaCha8Rng::seed_from_u64(3));
    let (mesh, typical) = (kidney.landmarks(), Kidney::default().landmarks());
    assert!(mesh.points.len() == 224 && mesh.is_closed_manifold() && mesh.cells == typical.cells);
    assert!(mesh.points.iter().all(|point| kidney.field()(point).abs() < 0.005));
    let filled = mesh.size() / kidney.surface(2.0).size();
    assert!((0.92..1.0).contains(&filled), "{filled}");
}

#[test]
fn the_volumes_have_the_dissertations_sizes_and_noise() {
    let scans = KidneyVolumes { noise: 100.0, ..KidneyVolumes::default() }.generate(0).unwrap().0;
    let voxels = |case: usize| scans[case].mask.values.iter().map(|&v| f64::from(v)).sum::<f64>();
    assert_eq!((scans.len(), scans[0].image.grid.size), (19, [128; 3]));
    assert!((voxels(9) / voxels(0) - 1.15).abs() < 0.005 && (voxels(12) / voxels(0) - 0.85).abs() < 0.005);
    let noise = scans[0].image.values.iter().zip(&scans[0].mask.values);
    let noise: f64 =
        noise.map(|(&value, &inside)| (f64::from(value) - 184.0 * f64::from(inside)).powi(2)).sum();
    let ratio = voxels(0) * 184.0 * 184.0 / noise;
    assert!((ratio - 0.70).abs() < 0.02, "{ratio}");
}

#[test]
fn varied_volumes_keep_their_landmarks_on_their_masks() {
    let recipe = KidneyVolumes { noise: 0.0, rotation: 60.0, bending: 8.0, missing_edges: 0.25 };
    let scans = recipe.generate(1).unwrap().0;
    let scan = &scans[0];
    assert!(dice(&rasterise(&scan.shape, &scan.mask.grid), &scan.mask) > 0.96);
    assert!(scans.iter().any(|scan| (scan.shape.points[210] - scan.shape.points[0]).normalize().z < 0.9));
    let bright = scan.image.values.iter().filter(|&&value| value > 0.0).count();
    assert!((0.2..0.4).contains(&(bright as f64 / scan.image.values.len() as f64)));
    for noise in [-1.0, f64::NAN] {
        assert!(KidneyVolumes { noise, ..recipe }.generate(0).is_err());
    }
}
