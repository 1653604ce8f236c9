//! A simulated user must be spared the corrections that the project says.

use shapefit::dataset::Data;
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::{Grid, Plane, contour_mask, rasterise};
use shapefit::landmarking::{ImageKind, Marks, Outline, Settings};
use shapefit::training::{Case, Cases, Options, Plan};
use shapefit::{Notes, Silent};
use shapefit_harness::landmarking::{KidneyLandmarking, Shares, Subject, User, VOLUMES, landmark};

use crate::accuracy::read;

#[test]
fn ideal_clicks_lie_on_the_kidney_in_any_rotation() {
    for kidney in VOLUMES.kidneys(3) {
        let (marks, field) = (kidney.marks(), kidney.field());
        let frame = marks.orientation().unwrap();
        assert!(marks.reference().unwrap().residual < 1e-6);
        assert!(Vector::from(frame.x).dot(&kidney.pose.linear.column(0)) > 0.99);
        assert!(Vector::from(frame.y).dot(&kidney.pose.linear.column(1)) > 0.99);
        let plane = frame.slice(1, 12);
        let clicks = kidney.outline_on(&plane).points.into_iter().map(|point| plane.to_world(point));
        assert!(clicks.chain(frame.ends.map(Vector::from)).all(|point| field(&point).abs() < 1e-4));
    }
}

#[test]
fn the_fourth_kidney_needs_few_corrections_and_is_segmented() {
    let work = KidneyLandmarking::run(&VOLUMES, 4, 1, &Silent).unwrap();
    let (shares, dice) = (work.session.mean(), work.segment_from_marks(3).unwrap());
    assert!(shares.from_three >= 0.9 && shares.no_search < 0.9, "{shares:?}");
    assert!(dice.end >= 0.95, "{dice:?}");
}

#[test]
#[ignore = "takes ten seconds"]
fn nine_in_ten_proposed_points_are_right_and_the_model_segments() {
    let work = KidneyLandmarking::run(&VOLUMES, 19, 0, &Silent).unwrap();
    let (shares, dice) =
        (work.session.mean(), [16, 17, 18].map(|case| work.segment_from_marks(case).unwrap()));
    println!("{shares:?}\n{dice:?}");
    assert!(shares.progressive >= 0.9 && shares.from_three >= 0.9, "{shares:?}");
    assert!(dice.iter().all(|dice| dice.end >= 0.95), "{dice:?}");
}

/// The largest piece, with its points in order.
fn traced(boundary: &Boundary<2>) -> Outline {
    let piece = boundary.pieces().into_iter().max_by(|a, b| a.size().total_cmp(&b.size())).unwrap();
    let next = |&vertex: &u32| piece.cells.iter().find(|cell| cell[0] == vertex).map(|cell| cell[1]);
    let order = std::iter::successors(Some(0), next).take(piece.points.len());
    Outline::new(order.map(|vertex| piece.points[vertex as usize]))
}

/// With no key points they are evenly spaced, and that must be all that keeps them from counting as landmarks.
fn assert_match_up<const D: usize>(shapes: impl Iterator<Item = Boundary<D>>) {
    let notes = Notes::new(&Silent);
    let plan = Plan::new(&Case::numbered("case", shapes), &Options::default(), &notes).unwrap();
    let heard = format!("{:?}", notes.heard());
    assert!(plan.given.is_some() || (D == 2 && heard.contains("only spaced evenly")), "{heard}");
}

fn pictures(name: &str, count: usize) -> Shares {
    let Data::Plane(cases) = read(&format!("{name}/train.csv")) else { panic!("not 2D") };
    let subject = |case| Subject {
        images: vec![cases.image(case).unwrap().into_owned()],
        truths: vec![traced(&cases.shape(case).unwrap())],
    };
    let subjects: Vec<_> = (0..count).map(subject).collect();
    let settings = Settings::default_for(ImageKind::Picture);
    let session =
        landmark(&subjects, &settings, ImageKind::Picture, &mut User::new(1.0, 0), &Silent).unwrap();
    let polygon = |case: &Vec<Outline>| Boundary::outline(case[0].points.iter().map(|&p| p.into()).collect());
    assert_match_up(session.outlines.iter().map(polygon));
    session.mean()
}

fn hippocampi(count: usize) -> Shares {
    let Data::Space(cases) = read("hippocampus/train.csv") else { panic!("not 3D") };
    let settings = Settings::tapered(8, 16);
    let subject = |case| {
        let (shape, image) = (cases.shape(case).unwrap(), cases.image(case).unwrap());
        // The axis joins the middles of the front and the back 2 mm, and the lines run from right to left.
        let ends = shape.bounds().map(|corner| {
            let tip: Vec<_> = shape.points.iter().filter(|point| (point.y - corner.y).abs() < 2.0).collect();
            tip.iter().copied().sum::<Vector<3>>() / tip.len() as f64
        });
        let line = |share| [-8.0, 8.0].map(|x| (ends[0].lerp(&ends[1], share) + Vector::<3>::x() * x).into());
        let marks = Marks { lines: [0.25, 0.75].map(line).into(), axis: Some(ends.map(Into::into)) };
        let frame = marks.orientation().unwrap();
        let mask = rasterise(&shape, &image.grid).map(|&inside| f32::from(inside));
        let truth = |plane: Plane| {
            let section = plane.sample(&mask, &Grid::around([-25.0, 25.0].map(Vector::repeat), 0.25, 0));
            traced(&contour_mask(&section.map(|&value| u8::from(value > 0.5))))
        };
        let truths = (0..settings.slices()).map(|slice| truth(frame.slice(slice, settings.slices())));
        (Subject { images: frame.reslice(&image, settings.slices()), truths: truths.collect() }, frame)
    };
    let (subjects, frames): (Vec<_>, Vec<_>) = (0..count).map(subject).unzip();
    let session = landmark(&subjects, &settings, ImageKind::Slice, &mut User::new(1.0, 0), &Silent).unwrap();
    assert_match_up(frames.iter().zip(&session.outlines).map(|(frame, case)| frame.surface(case).unwrap()));
    session.mean()
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn proposals_help_on_real_images() {
    for (name, shares, least) in [
        ("ventricle", pictures("ventricle", 30), 0.68),
        ("fetal-head", pictures("fetal-head", 15), 0.78),
        ("hippocampus", hippocampi(30), 0.92),
    ] {
        println!("{name}: {shares:.3?}");
        assert!(shares.progressive >= least && shares.from_three > shares.no_search, "{name}");
    }
}
