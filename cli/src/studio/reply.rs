use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::part_colour;

/// The names of a shape's parts, by their labels.
pub type PartNames = BTreeMap<i64, String>;

/// A JSON object, some of whose fields are long arrays of floats. `web/page/api.js` reads it.
pub struct Reply {
    value: Value,
    arrays: Vec<(&'static str, Vec<f32>)>,
}

/// The page has three coordinates for every point.
pub fn in_space<const D: usize>(point: &Vector<D>) -> [f64; 3] {
    std::array::from_fn(|k| point.get(k).copied().unwrap_or(0.0))
}

impl Reply {
    pub fn of(object: impl Serialize) -> Self {
        Self { value: json!(object), arrays: Vec::new() }
    }

    pub fn with_floats(mut self, name: &'static str, values: Vec<f32>) -> Self {
        self.arrays.push((name, values));
        self
    }

    pub fn with(self, name: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        self.with_floats(name, values.into_iter().map(|value| value as f32).collect())
    }

    pub fn with_points<const D: usize>(self, name: &'static str, points: &[Vector<D>]) -> Self {
        self.with(name, points.iter().flat_map(in_space))
    }

    /// A shape, with the place of each point's part among its `parts`. Some of those have `names`.
    pub fn with_mesh<const D: usize>(mut self, shape: &Boundary<D>, names: &PartNames) -> Self {
        let labels = shape.part_labels();
        let part = |(place, label): (usize, &i64)| {
            let name = names.get(label).map_or(format!("label {label}"), |name| format!("{label} {name}"));
            let [red, green, blue] = part_colour(place);
            json!({ "name": name, "colour": format!("#{red:02x}{green:02x}{blue:02x}") })
        };
        self.value["parts"] = labels.iter().enumerate().map(part).collect();
        self.value["is_open"] = shape.is_open().into();
        self.with_points("points", &shape.points)
            .with("places", shape.labels.iter().map(|label| labels.partition_point(|own| own < label) as f64))
            .with_points("normals", &shape.normals())
            .with("cells", shape.cells.iter().flatten().map(|&vertex| vertex.into()))
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let lengths: Vec<_> = self.arrays.iter().map(|(name, values)| (name, values.len())).collect();
        let mut header = json!({ "value": self.value, "arrays": lengths }).to_string().into_bytes();
        // The page reads the floats in place, so they must start at a multiple of four.
        header.resize(header.len().next_multiple_of(4), b' ');
        let mut bytes = [&(header.len() as u32).to_le_bytes()[..], &header].concat();
        for (_, values) in &self.arrays {
            bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        }
        bytes
    }
}
