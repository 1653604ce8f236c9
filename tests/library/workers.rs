//! Work can be stopped from outside.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::channel;

use rayon::prelude::*;
use shapefit::geometry::Vector;
use shapefit::image::contour_implicit;
use shapefit::io::write_atomic;
use shapefit::training::{Case, Kind, Options, Plan, build};
use shapefit::{Error, Progress, Result, Silent, Workers, alone, checkpoint};

fn spin() {
    while checkpoint().is_ok() {}
}

#[test]
fn threads_outlive_a_panic_and_end_when_told_to() {
    let go_on = || Ok::<(), &str>(());
    let (sum, workers) =
        Workers::new(2).unwrap().run(|| (1..=4).into_par_iter().sum::<i32>(), go_on).unwrap();
    assert_eq!(sum.unwrap(), 10);
    let (panic, workers) = workers.run(|| -> u8 { std::panic::resume_unwind(Box::new(7)) }, go_on).unwrap();
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&7));

    let (sender, receiver) = channel::<()>();
    let endless = move || (0..100).into_par_iter().for_each_with(sender, |_, _| spin());
    assert_eq!(workers.run(endless, || Err("enough")).err(), Some("enough"));
    // This returns only once every job has returned, and dropped its sender.
    assert!(receiver.recv().is_err());
}

#[test]
fn work_alone_stays_on_its_thread_and_stops() {
    let test = || {
        let own = std::thread::current().id();
        let all_here = || (0..1000).into_par_iter().all(|_| std::thread::current().id() == own);
        assert!(alone(all_here, || Ok::<(), ()>(())).unwrap().unwrap());
        let endless = || (0..100).into_par_iter().for_each(|_| spin());
        assert_eq!(alone(endless, || Err("enough")).err(), Some("enough"));
        checkpoint().unwrap();
    };
    std::thread::spawn(test).join().unwrap();
}

/// Counts the steps, and cancels after so many.
struct CancelAfter(usize, AtomicUsize);

impl Progress for CancelAfter {
    fn step(&self) -> Result<()> {
        if self.1.fetch_add(1, Ordering::Relaxed) < self.0 { Ok(()) } else { Err(Error::Cancelled) }
    }
}

#[test]
fn a_caller_cancels_a_build_at_any_step_and_gets_one_error() {
    let bounds = [Vector::<2>::repeat(-2.0), Vector::repeat(2.0)];
    let ellipse = |width: f64| contour_implicit(|p| (p.x / width).hypot(p.y) - 1.0, bounds, 0.05);
    let cases = Case::numbered("ellipse", [1.3, 1.5, 1.7, 1.9].map(ellipse));
    let plan = Plan::new(&cases, &Options::default(), &Silent).unwrap();
    let counter = CancelAfter(usize::MAX, 0.into());
    build(&cases, Kind::Pdm, &plan, &counter).unwrap();
    let steps = counter.1.into_inner();
    assert!(steps > cases.len());
    for step in 0..steps {
        let built = build(&cases, Kind::Pdm, &plan, &CancelAfter(step, 0.into()));
        assert!(matches!(built, Err(Error::Cancelled)), "at step {step}");
    }
}

#[test]
fn cancelled_work_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, (sender, receiver)) = (folder.path().join("result"), channel());
    let work = move || {
        spin();
        sender.send(write_atomic(path, "half-made"))
    };
    assert!(Workers::new(1).unwrap().run(work, || Err(())).is_err());
    assert!(matches!(receiver.recv().unwrap(), Err(Error::Cancelled)));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn an_item_that_runs_out_of_memory_beside_others_is_tried_again_alone() {
    let begun = AtomicUsize::new(0);
    let work = |item: usize| {
        let is_alone = begun.fetch_add(1, Ordering::Relaxed) >= 4;
        let bytes = if item == 3 || (item == 1 && !is_alone) { usize::MAX } else { 1 };
        shapefit::memory::claim(bytes).map(|_| item).map_err(|error| error.in_file("scan.nii"))
    };
    let results = shapefit::in_steps((0..4).into_par_iter(), &Silent, work).unwrap();
    assert!(matches!(&results[..], [Ok(0), Ok(1), Ok(2), Err(error)] if error.is_out_of_memory()));
}
