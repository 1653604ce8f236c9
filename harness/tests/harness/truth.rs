//! Correspondence against the truth.

use shapefit::Silent;
use shapefit::dataset::{Data, ReadOptions, read_data};
use shapefit::training::{Cases, Correspondence, Kind, Options, Plan, build};
use shapefit_harness::synth::Contours;
use shapefit_harness::truth::{Family, Marked, Truth};

fn of_family<const D: usize>(family: Family, count: usize, kind: Option<Kind>) -> Truth {
    Truth::measure(&family.generate::<D>(count, 0), kind, &Silent).unwrap()
}

#[test]
fn no_outline_is_turned_and_each_mark_is_carried() {
    for family in Family::ALL {
        let truth = of_family::<2>(family, 24, Some(Kind::Pdm));
        assert!(truth.turned == 0 && truth.mean < 0.04 * truth.radius, "{family:?}: {truth:?}");
    }
}

#[test]
fn by_default_no_finger_is_matched_to_its_neighbour() {
    for family in [Family::Hand, Family::Fingers] {
        let truth = of_family::<2>(family, 24, None);
        // Even closed fingers have their middles a quarter of a radius apart.
        assert!(
            truth.mean <= 0.03 * truth.radius && truth.worst < 0.12 * truth.radius,
            "{family:?}: {truth:?}"
        );
    }
}

#[test]
fn bumps_that_are_noise_are_not_matched() {
    let cases = Contours { count: 30, ..Contours::default() }.generate(0);
    let options = Options { correspondence: Correspondence::Find, ..Options::default() };
    let plan = Plan::new(&cases, &options, &Silent).unwrap();
    let variance =
        |plan: &Plan| build(&cases, Kind::Pdm, plan, &Silent).unwrap().model.shape.total_variance();
    let own_points = Plan { given: Some(Contours::POINTS), trusted: true, ..plan };
    // Points that followed the bumps would slide further than the contours' own do.
    assert!(variance(&plan) / (plan.points as f64) < variance(&own_points) / Contours::POINTS as f64);
}

#[test]
#[ignore = "eight models of surfaces"]
fn surfaces_are_not_turned_and_each_mark_is_carried() {
    for family in Family::ALL {
        let truth = of_family::<3>(family, 12, Some(Kind::Pdm));
        // A hand is nearly its own mirror image, and the benchmark reports that one is turned over.
        if family == Family::Hand {
            assert!(truth.turned <= 1, "{truth:?}");
            continue;
        }
        assert!(truth.turned == 0 && truth.mean < 0.07 * truth.radius, "{family:?}: {truth:?}");
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_default_carries_the_landmarks_of_vertebrae() {
    let manifest = std::path::Path::new(&std::env::var_os("SHAPEFIT_DATA").unwrap()).join("vertebra/all.csv");
    let Data::Space(cases) = read_data(manifest, &ReadOptions::default(), &Silent).unwrap() else {
        panic!("not 3D")
    };
    let case =
        |at| Marked { shape: cases.shape(at).unwrap().into_owned(), marks: cases.landmarks(at).unwrap() };
    let truth = Truth::measure(&Vec::from_iter((0..cases.count()).map(case)), None, &Silent).unwrap();
    // Rounding moves this by 0.05 mm between processors. One plain warp gives 1.9 mm.
    assert!(truth.mean < 1.8, "{truth:?}");
}
