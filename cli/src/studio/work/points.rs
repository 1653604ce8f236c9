//! One slice's points as an ordinary landmark file.

use super::WorkFolder;
use shapefit::dataset::{Entry, place_on_image};
use shapefit::geometry::{Pose, Vector, ends_at_start};
use shapefit::io::{Content, Specimen, points_bytes, read_bytes};
use shapefit::landmarking::Outline;
use shapefit::{Error, Result};

/// The start of a key point's name.
const KEY: &str = "key";

impl WorkFolder {
    /// The bytes of a landmark file called `name`, which ends in `.csv`, `.mrk.json` or `.particles`.
    ///
    /// A CSV file holds the 2D points, and the others their 3D places in the image's world. Key points are
    /// named `key 5` and so on, in the formats that have names.
    pub fn write_points(&self, id: &str, slice: usize, outline: &Outline, name: &str) -> Result<Vec<u8>> {
        outline.check()?;
        let (entry, plane) = (&self.entries()[self.index(id)?], self.case(id)?.slice(slice)?.plane);
        let is_flat = name.to_lowercase().ends_with(".csv");
        let place = |&point: &[f64; 2]| match plane {
            Some(_) if is_flat => Vector::from(point).push(0.0),
            Some(plane) => reflect(entry, plane.to_world(point)),
            None => reflect(entry, Vector::from(point).push(0.0)),
        };
        let called = |at: usize| match outline.keys.contains(&at) {
            true => format!("{KEY} {}", at + 1),
            false => (at + 1).to_string(),
        };
        let mut specimen = Specimen::of_points(&Vec::from_iter(outline.points.iter().map(place)));
        specimen.dimension = if is_flat { 2 } else { 3 };
        specimen.names = (0..outline.points.len()).map(called).collect();
        points_bytes(name.as_ref(), &[specimen])
    }

    /// The outline in the bytes of a landmark file called `name`, of any format that shapefit reads. Nothing
    /// is saved.
    ///
    /// # Errors
    /// If it holds anything but one list of points, or they are 3D and nearer to another slice than to this.
    pub fn read_points(&self, id: &str, slice: usize, name: &str, bytes: &[u8]) -> Result<Outline> {
        let (entry, work) = (&self.entries()[self.index(id)?], self.case(id)?);
        let plane = work.slice(slice)?.plane;
        let mut specimen = match read_bytes(name, bytes)? {
            Content::Points(mut all) if all.len() == 1 && all[0].pieces.first() == all[0].pieces.last() => {
                all.remove(0)
            }
            _ => return Err(Error::file(name, "it must hold one list of points")),
        };
        if plane.is_none() {
            place_on_image(entry, &mut specimen)?;
        } else if specimen.is_on_picture() {
            return Err(Error::file(
                name,
                "its points are a picture's pixels, which a volume's slice does not have",
            ));
        }
        if ends_at_start(&specimen.points) {
            specimen.points.pop();
        }
        let gap = work.orientation.map_or(0.0, |frame| frame.gap(work.slices.len()));
        let flatten = |(point, number): (&Vector<3>, usize)| {
            let world = reflect(entry, *point);
            match plane {
                Some(_) if specimen.dimension == 2 => Ok(point.xy().into()),
                Some(plane) if plane.height(&world).abs() < 0.5 * gap => Ok(plane.to_plane(&world)),
                None if world.z == 0.0 => Ok(world.xy().into()),
                _ => Err(Error::file(name, format!("point {number} does not lie on this slice"))),
            }
        };
        let is_key =
            |&at: &usize| specimen.names.get(at).is_some_and(|name| name.to_lowercase().starts_with(KEY));
        let outline = Outline {
            points: specimen.points.iter().zip(1..).map(flatten).collect::<Result<_>>()?,
            keys: (0..specimen.points.len()).filter(is_key).collect(),
        };
        outline.check().map(|()| outline).map_err(|error| error.in_file(name))
    }
}

/// Between the world of a case's files and the one in which it is landmarked, either way.
fn reflect(entry: &Entry, point: Vector<3>) -> Vector<3> {
    if entry.mirror { Pose::mirror().apply(&point) } else { point }
}
