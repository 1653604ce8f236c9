use std::f64::consts::TAU;

use nalgebra::Rotation2;
use rand::RngExt;
use shapefit::geometry::{Boundary, Bvh, Hint, Pose, Vector};
use shapefit::image::{Grid, Image, rasterise};
use shapefit::landmarking::{ImageKind, Marks, Outline, Settings, Stack, Start, propose, stitch};

use crate::shapes::*;

fn marks() -> Marks {
    let lines = [-10.0, 0.0, 10.0].map(|z| [[-8.0, 0.0, z], [8.0, 0.0, z]]).into();
    Marks { lines, axis: Some([[0.0, 3.0, -20.0], [0.0, -1.0, 20.0]]) }
}

/// A shape with no symmetry and a radius of about 20, from the angle `first` and either `way` round.
fn egg(count: usize, first: f64, way: f64) -> Outline {
    Outline::new((0..count).map(|i| {
        let angle = first + way * TAU * i as f64 / count as f64;
        let radius = 20.0 + 4.0 * (2.0 * angle).cos() + 3.0 * (3.0 * angle + 1.0).cos();
        [radius * angle.cos(), radius * angle.sin()]
    }))
}

fn moved(outline: &Outline, angle: f64, scale: f64, shift: [f64; 2]) -> Outline {
    let pose = Pose { linear: Rotation2::new(angle).into_inner() * scale, shift: shift.into() };
    Outline { keys: outline.keys.clone(), ..Outline::new(pose.apply_all(&polygon(outline).points)) }
}

fn polygon(outline: &Outline) -> Boundary<2> {
    Boundary::outline(outline.points.iter().map(|&point| point.into()).collect())
}

fn apart(a: &Outline, b: &Outline) -> f64 {
    assert_eq!((a.points.len(), &a.keys), (b.points.len(), &b.keys));
    largest_gap(&polygon(a), &polygon(b))
}

fn off(outline: &Outline, truth: &Outline) -> f64 {
    let truth = Bvh::new(polygon(truth));
    let gap = |point: &Vector<2>| (truth.nearest(point, Hint::default()).point - point).norm();
    polygon(outline).points.iter().map(gap).fold(0.0, f64::max)
}

fn picture(truth: &Outline, seed: u64) -> Image<f32, 2> {
    let mut image = rasterise(&polygon(truth), &Grid::around([-80.0, 80.0].map(Vector::repeat), 1.0, 0))
        .map(|&inside| 100.0 * f32::from(inside));
    let mut random = random(seed);
    image.values.iter_mut().for_each(|value| *value += 40.0 * random.random::<f32>());
    image
}

#[test]
fn the_frame_turns_with_the_case_whatever_the_order_of_the_lines() {
    for seed in 0..40 {
        let pose = rigid::<3>(&mut random(seed));
        let place = |ends: [[f64; 3]; 2]| ends.map(|end| pose.apply(&end.into()).into());
        let mut lines: Vec<_> = marks().lines.into_iter().map(place).collect();
        lines.swap(0, seed as usize % 3);
        let plane = Marks { lines, axis: marks().axis.map(place) }.orientation().unwrap().slice(2, 3);
        assert!((plane.to_world([3.0, 4.0]) - pose.apply(&[3.0, 4.0, 10.0].into())).norm() < 1e-9);
        assert!((plane.normal() - pose.linear.column(2)).norm() < 1e-9);
    }
}

#[test]
fn marks_that_fix_no_frame_say_why() {
    let refusal = |edit: fn(&mut Marks)| {
        let mut marks = marks();
        edit(&mut marks);
        marks.orientation().unwrap_err().to_string()
    };
    assert!(refusal(|marks| marks.lines.truncate(1)).contains("at least two"));
    assert!(refusal(|marks| marks.lines = vec![marks.lines[0]; 3]).contains("in one line"));
    assert!(refusal(|marks| marks.lines = vec![[[0.0; 3]; 2]; 3]).contains("in one line"));
    assert!(refusal(|marks| marks.lines[1] = [[0.0, -9.0, 0.0], [0.0, 9.0, 0.0]]).contains("no one plane"));
    assert!(refusal(|marks| marks.lines[2].reverse()).contains("line 3 runs against"));
    assert!(refusal(|marks| marks.axis = None).contains("not marked"));
    assert!(refusal(|marks| marks.axis = Some([[0.0; 3], [0.0, 5.0, 0.0]])).contains("one place"));
    assert!(
        refusal(|marks| marks.axis = Some([[-9.0, 0.0, 0.0], [9.0, 0.0, 1.0]])).contains("along the axis")
    );
    assert!(refusal(|marks| marks.lines[0][0][0] = f64::NAN).contains("coordinate"));

    let mut bent = marks();
    bent.lines[1] = [[-8.0, 1.5, 0.0], [8.0, 1.5, 0.0]];
    assert_close(bent.reference().unwrap().residual, 0.5f64.sqrt(), 1e-9, "the residual");
}

#[test]
fn redistributing_keeps_the_keys_and_evens_out_the_rest() {
    let circle = Outline::new([0, 30, 75, 120, 150, 200, 240, 280, 320].map(|degrees| {
        let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
        [cos, sin]
    }));
    let even = Outline { keys: vec![3, 0], ..circle.clone() }.redistributed(12).unwrap();
    let wanted = Outline::new((0..12).map(|i| (TAU * f64::from(i) / 12.0).sin_cos()).map(|(y, x)| [x, y]));
    assert!(apart(&even, &Outline { keys: vec![0, 4], ..wanted }) < 0.015);
    assert!((Vector::from(even.points[4]) - Vector::from(circle.points[3])).norm() < 1e-9);

    let mut doubled = circle.clone();
    doubled.points.insert(2, [circle.points[2][0] - 0.01, circle.points[2][1] - 0.005]);
    doubled.points.push(circle.points[0]);
    assert!(apart(&doubled.redistributed(30).unwrap(), &circle.redistributed(30).unwrap()) < 0.02);
}

#[test]
fn outlines_correspond_however_they_were_clicked() {
    for ground in [ImageKind::Slice, ImageKind::Picture] {
        let like = egg(30, 0.0, 1.0).conformed(16, None, ground).unwrap();
        assert!(like.points[0][0] < -20.0 && like.points[1][1] < like.points[0][1]);
        assert!(apart(&egg(23, 2.0, -1.0).conformed(16, Some(&like), ground).unwrap(), &like) < 0.3);
        assert!(apart(&like.conformed(16, Some(&like), ground).unwrap(), &like) < 0.3);

        // Both have keys at 0°, 90° and 120°.
        let like = Outline { keys: vec![0, 6, 8], ..egg(24, 0.0, 1.0) }.conformed(16, None, ground).unwrap();
        let other = Outline { keys: vec![6, 9, 18], ..egg(36, 0.5 * TAU, -1.0) };
        assert!(apart(&other.conformed(16, Some(&like), ground).unwrap(), &like) < 0.3);
        assert_eq!(like.points[0][0] < -15.0, ground == ImageKind::Slice, "slices all start on one seam");
        let refusal = egg(20, 0.0, 1.0).conformed(16, Some(&like), ground).unwrap_err().to_string();
        assert!(refusal.contains("0 key points"), "{refusal}");
    }
    let like = egg(30, 0.0, 1.0).conformed(16, None, ImageKind::Picture).unwrap();
    let turned =
        moved(&egg(25, 1.0, -1.0), 2.0, 1.0, [9.0, 9.0]).conformed(16, Some(&like), ImageKind::Picture);
    assert!(apart(&turned.unwrap(), &moved(&like, 2.0, 1.0, [9.0, 9.0])) < 1.0);
}

#[test]
fn key_points_on_a_round_object_pair_off_in_their_order() {
    let disc = |turns: f64, way: f64| {
        let angles = (0..12).map(|i| TAU * (turns + way * f64::from(i) / 12.0));
        Outline {
            keys: vec![8, 2],
            ..Outline::new(angles.map(|angle| [20.0 * angle.cos(), 20.0 * angle.sin()]))
        }
    };
    let first = |outline: &Outline| Vector::from(outline.points[outline.keys[0]]);
    // A volume's marks have turned its slices already, so there half a turn is a slip.
    for (ground, all_turns) in
        [(ImageKind::Picture, &[0.1, 0.3, 0.5, 0.7][..]), (ImageKind::Slice, &[0.1, 0.3, 0.7])]
    {
        let like = disc(0.0, 1.0).conformed(16, None, ground).unwrap();
        for (&turns, way) in all_turns.iter().flat_map(|turns| [(turns, 1.0), (turns, -1.0)]) {
            let own = disc(turns + (1.0 - way) * 8.0 / 12.0, way);
            for count in [16, 23] {
                let paired = own.conformed(count, Some(&like), ground).unwrap();
                assert_eq!(paired.keys, like.with_count(count).unwrap().keys);
                assert!((first(&paired) - first(&own)).norm() < 1e-9, "{ground:?}, {turns} turns");
                assert!((first(&like.with_count(count).unwrap()) - first(&disc(0.0, 1.0))).norm() < 1e-9);
            }
        }
    }
}

#[test]
fn what_is_no_outline_is_refused() {
    let bow = Outline::new([[0.0, 0.0], [9.0, 5.0], [9.0, 0.0], [0.0, 7.0]]);
    let line = Outline::new([[0.0, 0.0], [1.0, 1.0], [2.0, 2.0]]);
    let stray_key = Outline { keys: vec![9], ..egg(9, 0.0, 1.0) };
    let [none, dot, huge] =
        [vec![], vec![[1.0; 2]; 5], vec![[1e300; 2]; 5]].map(|points: Vec<[f64; 2]>| Outline::new(points));
    for outline in [bow, line, stray_key, none, dot, huge] {
        assert!(outline.conformed(12, None, ImageKind::Slice).is_err(), "{outline:?}");
    }
    assert!([0, 2, usize::MAX].iter().all(|&count| egg(9, 0.0, 1.0).redistributed(count).is_err()));
}

#[test]
fn a_profile_runs_outwards_either_way_round() {
    let grid = Grid::<2>::around([-40.0, 40.0].map(Vector::repeat), 0.5, 0);
    let image = Image::from_fn(grid, |point| 3.0 * point.x as f32);
    for way in [1.0, -1.0] {
        let diamond = Outline::new([[9.0, 0.0], [0.0, 9.0 * way], [-9.0, 0.0], [0.0, -9.0 * way]]);
        let profile = diamond.profile(&image, 0, 5.0).unwrap();
        assert_eq!([profile.positions[0], profile.positions[80]], [[4.0, 0.0], [14.0, 0.0]]);
        assert!((profile.intensity[40] - 27.0).abs() < 1e-3);
        assert!(profile.gradient.iter().all(|slope| (slope - 3.0).abs() < 1e-3));
    }
}

#[test]
fn rings_of_any_counts_become_one_closed_surface() {
    for counts in [&[3][..], &[4, 10, 16, 16, 18, 7, 3], &[40, 3, 41], &[20, 31, 40, 40, 37, 40, 29, 20]] {
        let ring = |(slice, &count): (usize, &usize)| {
            let z = 2.0 * (slice + 1) as f64 / (counts.len() + 1) as f64 - 1.0;
            let point = |i: usize| Rotation2::new(TAU * i as f64 / count as f64) * Vector::<2>::x();
            (0..count).map(|i| (point(i) * (1.0 - z * z).sqrt()).push(z)).collect()
        };
        let rings: Vec<_> = counts.iter().enumerate().map(ring).collect();
        let surface = stitch(&rings, [-Vector::<3>::z(), Vector::<3>::z()]).unwrap();
        assert!(surface.is_closed_manifold() && surface.handles() == 0 && surface.size() > 0.0);
        assert_eq!(surface.points.len(), counts.iter().sum::<usize>() + 2);
        if counts.len() == 8 {
            assert_close(surface.size(), 2.0 * TAU / 3.0, 0.05, "a ball's volume");
        }
    }
}

#[test]
fn a_picture_s_object_is_found_anywhere_and_followed_outside_the_span() {
    let keyed = Outline { keys: vec![0, 30], ..egg(90, 0.0, 1.0) };
    let truths =
        [(0.0, 1.0, [-30.0, 10.0]), (0.6, 1.1, [0.0, -20.0])].map(|(a, s, to)| moved(&keyed, a, s, to));
    let like = truths[0].conformed(24, None, ImageKind::Picture).unwrap();
    let outlines = truths.each_ref().map(|truth| [truth.conformed(24, Some(&like), ImageKind::Picture).ok()]);
    let images = [0, 1].map(|case| [picture(&truths[case], case as u64)]);
    let others = [0, 1].map(|case| Stack { images: &images[case], outlines: &outlines[case] });

    let mut wider = keyed.clone();
    wider.points.iter_mut().for_each(|point| point[1] *= 1.2);
    let truth = moved(&wider, 2.0, 1.2, [35.0, 40.0]);
    let propose_on = |image, start: &Start| {
        let case = Stack { images: &[image], outlines: &[None] };
        propose(&others, case, 0, &Settings::tapered(1, 24), ImageKind::Picture, start)
    };
    let rough = Outline::new(moved(&wider, 2.0, 1.1, [37.0, 38.0]).points.into_iter().step_by(10));
    for start in [Start::Mean, Start::Outline(rough)] {
        let found = propose_on(picture(&truth, 2), &start).unwrap();
        assert!(off(&found, &truth) < 1.5, "{}", off(&found, &truth));
        let gap = apart(&found, &truth.conformed(24, Some(&like), ImageKind::Picture).unwrap());
        // Nothing in the image marks the keys, so points may slide, but by less than the step between two.
        assert!(gap < polygon(&truth).area() / 24.0, "{gap} from {start:?}");
    }
    assert!(propose_on(picture(&truth, 2).map(|_| 7.0), &Start::Mean).is_err());
}

#[test]
fn a_slice_learns_from_its_group_or_its_neighbour() {
    let truths = [1.0, 1.15, 1.25].map(|scale| moved(&egg(90, 0.0, 1.0), 0.0, scale, [8.0 * scale, 0.0]));
    let images = [0, 1, 2].map(|slice| picture(&truths[slice], slice as u64));
    let outlines = [truths[0].conformed(12, None, ImageKind::Slice).ok(), None, None];
    let on = |slice: usize, groups, start| {
        let settings = Settings { points: vec![12, 20, 16], groups };
        let found = propose(
            &[],
            Stack { images: &images, outlines: &outlines },
            slice,
            &settings,
            ImageKind::Slice,
            &start,
        )?;
        assert!(found.points.len() == settings.points[slice] && off(&found, &truths[slice]) < 1.5);
        Ok::<_, shapefit::Error>(())
    };
    on(1, vec![], Start::Neighbour).unwrap();
    on(2, vec![vec![0, 2]], Start::Mean).unwrap();
    assert!(on(2, vec![], Start::Mean).unwrap_err().to_string().contains("nothing to learn"));
    assert!(on(2, vec![vec![0, 2]], Start::Neighbour).unwrap_err().to_string().contains("neither"));
    assert!(on(2, vec![vec![0, 3]], Start::Mean).unwrap_err().to_string().contains("no slice 4"));
}
