//! An appearance of our own, which needs no training: the object is brighter than its surroundings.

use shapefit::Result;
use shapefit::align::Observation;
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::Image;
use shapefit::search::{Appearance, View};

/// How many samples each way an edge is sought.
const REACH: i32 = 4;

/// Finds where the brightness falls most along each outward normal.
pub struct Edges;

impl Appearance<2> for Edges {
    fn look<'a>(
        &'a self,
        image: &'a Image<f32, 2>,
        _start: &Boundary<2>,
    ) -> Result<Vec<Box<dyn View<2> + 'a>>> {
        let view = |pixels: f64| {
            Box::new(EdgeView { image, step: pixels * image.grid.to_world.scale() }) as Box<dyn View<2>>
        };
        Ok([4.0, 2.0, 1.0].map(view).into())
    }
}

struct EdgeView<'a> {
    image: &'a Image<f32, 2>,
    step: f64,
}

impl View<2> for EdgeView<'_> {
    fn resolution(&self) -> f64 {
        self.step
    }

    fn observe(&self, shape: &Boundary<2>) -> Vec<Observation<2>> {
        let (to_index, [width, height]) = (self.image.grid.to_world.inverse(), self.image.grid.size);
        let brightness = |point: Vector<2>| {
            let [x, y] = to_index.apply(&point).map(|index| index.round() as usize).into();
            self.image.values[x.min(width - 1) + y.min(height - 1) * width]
        };
        let observe = |(vertex, normal): (usize, Vector<2>)| {
            let at = |steps: f64| shape.points[vertex] + normal * steps * self.step;
            let fall = |steps: f64| [0.5, 1.5].map(|d| brightness(at(steps - d)) - brightness(at(steps + d)));
            let falls = (-REACH..=REACH).map(f64::from).map(|steps| (steps, fall(steps).iter().sum::<f32>()));
            let (steps, _) = falls.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            // With the normal, the point may slide along the edge.
            Observation::of_vertex(vertex, at(steps), Some(normal), 1.0)
        };
        shape.normals().into_iter().enumerate().map(observe).collect()
    }
}
