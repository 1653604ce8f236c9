//! Compiles the heavy generic code here, once for each dimension.
//!
//! A crate that calls a generic function compiles its own copy, unless the function is `#[inline(never)]` and
//! this crate has that instance already. So the harness, the command, Python and the tests share one copy of all
//! that is so marked and that these entry points reach.

use crate::appearance::AppearanceOptions;
use crate::io::{Dataset, Entry};
use crate::segment::Segmenter;
use crate::training::{Built, Cases, Encoder, Model, Plan};
use crate::{geometry, image, io, stats, training};

fn entry_points<const D: usize>() -> Vec<*const ()> {
    let train = |built: &Built<D>, cases: &dyn Cases<D>, options: AppearanceOptions| {
        Segmenter::train(built, cases, options, &crate::Silent)
    };
    let save = |model: &Model<D>, segmenter: Option<&Segmenter<D>>, path: &str| {
        io::save_model(model, segmenter, path)
    };
    vec![
        geometry::distances::<D> as _,
        image::distance_transform::<D> as _,
        image::preview::<D> as _,
        Plan::new::<D> as _,
        training::build_auto::<D> as _,
        Built::<D>::quality as _,
        Model::<D>::fit as _,
        Entry::complete::<D> as _,
        io::export::<D> as _,
        train as fn(_, _, _) -> _ as _,
        Segmenter::<D>::start::<Encoder<D>> as _,
        Segmenter::<D>::segment::<Encoder<D>> as _,
        stats::specificity::<D, Encoder<D>> as _,
        stats::Cohort::<D>::new as _,
        stats::test::<D> as _,
        Entry::shape::<D> as _,
        Entry::image::<D> as _,
        Dataset::<D>::check_images as _,
        Dataset::<D>::shape as _,
        Dataset::<D>::image as _,
        save as fn(_, _, _) -> _ as _,
    ]
}

#[used]
static INSTANCES: [fn() -> Vec<*const ()>; 2] = [entry_points::<2>, entry_points::<3>];
