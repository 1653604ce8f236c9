//! An appearance of one's own goes through every stage of the segmenter.

use shapefit::align::Observation;
use shapefit::geometry::{Boundary, Pose, Vector, distances};
use shapefit::image::{Image, dice, rasterise};
use shapefit::io::model_bytes;
use shapefit::search::{Appearance, Refinement, SearchOptions, View};
use shapefit::segment::{Segmenter, Status};
use shapefit::training::{Correspondence, Kind};
use shapefit::{Result, Silent};

use crate::scans::Scans;
use crate::shapes::*;

/// Voxels above one half are the object.
#[derive(Clone, Copy, Default)]
struct Bright {
    stays_in_span: bool,
    quality: Option<f64>,
}

struct BrightView<'a, const D: usize>(&'a Image<f32, D>);

impl<const D: usize> Appearance<D> for Bright {
    fn look<'a>(&'a self, image: &'a Image<f32, D>, _: &Boundary<D>) -> Result<Vec<Box<dyn View<D> + 'a>>> {
        Ok(vec![Box::new(BrightView(image))])
    }

    fn locate(&self, image: &Image<f32, D>, usual: &Boundary<D>) -> Option<Pose<D>> {
        let centroid = |points: &[Vector<D>]| points.iter().sum::<Vector<D>>() / points.len() as f64;
        let bright = (0..image.values.len()).filter(|&at| image.values[at] > 0.5);
        let bright = Vec::from_iter(bright.map(|at| image.grid.position(at)));
        (!bright.is_empty())
            .then(|| Pose { shift: centroid(&bright) - centroid(&usual.points), ..Pose::identity() })
    }

    fn refinement(&self) -> Option<Refinement> {
        (!self.stays_in_span).then(Refinement::default)
    }

    fn quality(&self, _: &Image<f32, D>, _: &Boundary<D>) -> Option<f64> {
        self.quality
    }
}

impl<const D: usize> View<D> for BrightView<'_, D> {
    fn resolution(&self) -> f64 {
        self.0.grid.to_world.scale()
    }

    fn observe(&self, shape: &Boundary<D>) -> Vec<Observation<D>> {
        let (grid, step) = (self.0.grid, 0.25 * self.resolution());
        let (to_index, strides) = (grid.to_world.inverse(), grid.strides());
        let is_bright = |point: Vector<D>| {
            let index = to_index.apply(&point);
            let at = (0..D).map(|k| (index[k].round() as usize).min(grid.size[k] - 1) * strides[k]);
            self.0.values[at.sum::<usize>()] > 0.5
        };
        let observe = |(vertex, normal): (usize, Vector<D>)| {
            let along = |steps: f64| shape.points[vertex] + normal * steps * step;
            let bright = (-16..16).filter(|&k| is_bright(along(f64::from(k) + 0.5))).count();
            let weight = f64::from(bright > 0 && bright < 32).max(0.01);
            Observation::of_vertex(vertex, along(bright as f64 - 16.0), Some(normal), weight)
        };
        shape.normals().into_iter().enumerate().map(observe).collect()
    }
}

fn goes_through_every_stage<const D: usize>() {
    let scans = Scans::<D>::new(&mut random(0), 4);
    let shapes = Vec::from_iter(scans.0.iter().map(|scan| scan.0.clone()));
    let built = train(&shapes, Kind::Pdm, &options::<D>(Correspondence::Find));
    // The object lies far from its usual place, and has a bump that the model has never seen.
    let mut truth = shapes[0].clone();
    let (top, shift) = (truth.points[0], Vector::<D>::from_fn(|k, _| f64::from(k == 0)));
    for (point, normal) in truth.points.iter_mut().zip(shapes[0].normals()) {
        *point += normal * 0.25 * (-(*point - top).norm_squared() / 0.4).exp() + shift;
    }
    let mask = rasterise(&truth, &scans.0[0].1.grid);
    let segment = |appearance: Bright, image: &Image<f32, D>| {
        let segmenter = Segmenter::with_appearance(&built, &scans, appearance, &Silent).unwrap();
        assert!(
            model_bytes(&built.model, Some(&segmenter)).unwrap_err().to_string().contains("cannot be saved")
        );
        segmenter.segment(&built.model, image, segmenter.start(&built.model, image), SearchOptions::default())
    };
    let image = mask.map(|&inside| f32::from(inside));
    let found = segment(Bright::default(), &image).unwrap();
    assert!(found.status == Status::Ok && dice(&found.mask, &mask) > 0.95, "{}", dice(&found.mask, &mask));

    let in_span = segment(Bright { stays_in_span: true, quality: Some(0.2) }, &image).unwrap();
    assert_eq!(in_span.boundary, in_span.trace.last().unwrap().shape);
    assert_eq!((in_span.quality, in_span.status), (0.2, Status::Doubtful));
    let [refined, unrefined] =
        [&found, &in_span].map(|found| distances(&found.boundary, &truth).mean_distance);
    assert!(refined < unrefined, "{refined} {unrefined}");

    let blank = segment(Bright::default(), &image.map(|_| 0.0));
    assert!(blank.map_or(true, |found| found.status == Status::Doubtful));
}

#[test]
fn it_is_located_searched_refined_and_judged() {
    goes_through_every_stage::<2>();
    goes_through_every_stage::<3>();
}
