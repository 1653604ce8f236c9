//! The single algorithms that have a peer. Each gives the bytes of its answer, as `benchmarks/kernels.py`
//! reads them.

use shapefit::align::{procrustes_mean, procrustes_pose};
use shapefit::geometry::{Alignment, Boundary, Bvh, Matrix, Pose, Vector, distances};
use shapefit::image::{Grid, Image, contour_mask, distance_transform, isosurface, signed_distance};
use shapefit::io::{Content, read_file};
use shapefit::model::Pca;
use shapefit::{Error, Result};

use crate::features;
use crate::job::{Job, Stored};
use crate::serving::serve;

pub fn run(job: &Job) -> Result<Vec<u8>> {
    let inputs = &job.inputs;
    Ok(match job.call.as_str() {
        "distance_transform" => {
            let mask = image(job, u8::from_le_bytes)?;
            field_bytes(&serve(|| Ok(distance_transform(&mask)))?)
        }
        "signed_distance" => {
            let mask = image(job, u8::from_le_bytes)?;
            field_bytes(&serve(|| Ok(signed_distance(&mask)))?)
        }
        "contour_mask" => {
            let mask = image(job, u8::from_le_bytes)?;
            mesh_summary(&serve(|| Ok(contour_mask(&mask)))?)
        }
        "isosurface" => {
            let field = image(job, f32::from_le_bytes)?;
            mesh_summary(&serve(|| Ok(isosurface(&field)))?)
        }
        "distances" => {
            let (a, b) = (mesh(&inputs[..2])?, mesh(&inputs[2..])?);
            let apart = serve(|| Ok(distances(&a, &b)))?;
            bytes([apart.hausdorff, apart.mean_distance])
        }
        "measure" => bytes([features::measure(job)?.distances.hausdorff]),
        "procrustes" => {
            let points = vectors(&inputs[0])?;
            let sets: Vec<_> = points.chunks(inputs[0].shape[1]).collect();
            let aligned = serve(|| {
                let mean = procrustes_mean(&sets, Alignment::Similarity);
                let align = |set| procrustes_pose(set, &mean, Alignment::Similarity).apply_all(set);
                Ok(Vec::from_iter(sets.iter().copied().map(align)))
            })?;
            bytes(aligned.iter().flatten().flatten().copied())
        }
        "rays" => {
            let (target, origins, normals) =
                (mesh(&inputs[..2])?, vectors(&inputs[2])?, vectors(&inputs[3])?);
            // The peer's rays have no end either.
            let [low, high] = target.bounds();
            let reach = 2.0 * (high - low).norm();
            let hits = serve(|| {
                let surface = Bvh::new(target.clone());
                let cast = |(origin, normal)| surface.cast(origin, normal, reach, None).unwrap_or(f64::NAN);
                Ok(Vec::from_iter(origins.iter().zip(&normals).map(cast)))
            })?;
            bytes(hits)
        }
        "pca" => {
            let values = inputs[0].values(f64::from_le_bytes)?;
            let cases: Vec<_> = values.chunks(inputs[0].shape[1]).collect();
            let pca = serve(|| Pca::new(&cases, 0.0))?;
            bytes(pca.variances().iter().copied().chain(pca.project(cases[0], pca.variances().len())))
        }
        "read" => {
            let Content::Image(raster) = serve(|| read_file(&inputs[0].file))? else {
                return Err(Error::invalid("it is no image"));
            };
            let grid = raster.grid::<3>();
            let last = grid.position(grid.count() - 1);
            bytes([raster.sum(), grid.count() as f64, last.x, last.y, last.z])
        }
        _ => return Err(job.unknown()),
    })
}

fn image<T, const N: usize>(job: &Job, decode: fn([u8; N]) -> T) -> Result<Image<T, 3>> {
    let spacing = job.spacing.as_deref().map_or(Vector::<3>::repeat(1.0), Vector::<3>::from_column_slice);
    let to_world = Pose { linear: Matrix::<3>::from_diagonal(&spacing), ..Pose::identity() };
    let lengths = job.inputs[0].lengths();
    let grid = Grid { size: [lengths[0], lengths[1], lengths[2]], to_world };
    Ok(Image { grid, values: job.inputs[0].values(decode)? })
}

fn vectors(array: &Stored) -> Result<Vec<Vector<3>>> {
    Ok(array.values(f64::from_le_bytes)?.chunks(3).map(Vector::<3>::from_column_slice).collect())
}

/// From its points and its triangles.
fn mesh(arrays: &[Stored]) -> Result<Boundary<3>> {
    Ok(Boundary::new(vectors(&arrays[0])?, arrays[1].values(u32::from_le_bytes)?.as_chunks().0.to_vec()))
}

fn bytes(numbers: impl IntoIterator<Item = f64>) -> Vec<u8> {
    numbers.into_iter().flat_map(f64::to_le_bytes).collect()
}

fn field_bytes(field: &Image<f32, 3>) -> Vec<u8> {
    field.values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn mesh_summary(mesh: &Boundary<3>) -> Vec<u8> {
    bytes([mesh.points.len() as f64, mesh.size()])
}
