//! Work can be stopped from outside.

use std::sync::mpsc::channel;

use rayon::prelude::*;
use shapefit::{Workers, alone, checkpoint};

fn spin() {
    loop {
        checkpoint();
    }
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
    // This returns only once every job has unwound, and dropped its sender.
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
        checkpoint();
    };
    std::thread::spawn(test).join().unwrap();
}
