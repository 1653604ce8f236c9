//! Each case of one symmetric object beside its own mirror image, both on the model's points.

use rayon::prelude::*;

use super::Shapes;
use super::cohort::flattened;
use super::tangent::Tangent;
use crate::align::{mirror_plane, procrustes_mean, procrustes_pose, swap_pairs};
use crate::geometry::{Alignment, Boundary, Pose, Vector, centroid};
use crate::training::{Cases, Model, Representation, Scheme, for_each};
use crate::words::rounded;
use crate::{Error, Progress, Result, Setting, message};

/// A mean that lies further than this many radii from its own mirror image has no left and right. Those of mandibles
/// and of vertebrae lie under 0.02 from theirs.
const MOST_ASYMMETRY: f64 = 0.05;

/// The cases, and then their mirror images in the same order, all aligned together.
pub struct MirrorImages<const D: usize> {
    pub(super) shapes: Shapes<D>,
    /// The number of dimensions that the symmetric component has, over that of the asymmetric one.
    pub(super) dimensions: f64,
}

impl<const D: usize> MirrorImages<D> {
    /// Of landmarks, whose `scheme` says which change places (Klingenberg, Barluenga and Meyer 2002). Semilandmarks
    /// slide again against the symmetric mean, so that their spacing does not pass for asymmetry.
    ///
    /// # Errors
    /// If the scheme has no pairs, or is not that of these landmarks.
    pub fn of_landmarks(shapes: &Shapes<D>, scheme: &Scheme) -> Result<Self> {
        let (count, paired) = (shapes.mean.points.len(), scheme.pairs.len());
        if paired == 0 || 2 * paired > count || !scheme.fits(count, D) {
            return Err(Error::invalid("there must be pairs of these landmarks"));
        }
        let mirror = |points: &Vec<Vector<D>>| {
            let mut image = Pose::mirror().apply_all(points);
            swap_pairs(&mut image, &scheme.pairs);
            image
        };
        // As in geomorph, it is the Procrustes coordinates that are reflected.
        let tangent = Tangent::new(shapes);
        let mut own = Vec::from_iter((0..shapes.ids.len()).map(|case| tangent.points(case)));
        if scheme.semilandmarks() > 0 {
            let symmetric =
                procrustes_mean(&[&shapes.mean.points, &mirror(&shapes.mean.points)], Alignment::Similarity);
            let slider = scheme.slider(&symmetric)?.recentring(true);
            own = own.par_iter().map(|points| slider.slide(points)).collect::<Result<_>>()?;
        }
        let images = Vec::from_iter(own.iter().map(mirror));
        // A point on the midline moves within it in the symmetric component, and across it in the other.
        let (midline, motions) = (count - 2 * paired, if D == 2 { [2, 2] } else { [4, 3] });
        let [symmetric, asymmetric] = [((D - 1) * midline, motions[0]), (midline, motions[1])]
            .map(|(own, lost)| (D * paired + own).saturating_sub(lost).max(1) as f64);
        Self::new(shapes, [own, images].concat(), symmetric / asymmetric)
    }

    /// Of the `cases` of a dense `model`. Each is reflected in the plane of the mean's symmetry, and both it and its
    /// image are registered alike, so the model's own asymmetry cancels.
    pub(crate) fn of_boundaries(
        model: &Model<D>,
        cases: &dyn Cases<D>,
        shapes: &Shapes<D>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let plane = plane_of(&shapes.mean, progress)?;
        let both = for_each(cases, "Registering the mirror images", progress, |_, shape| {
            let pose = model.encoder.pose(shape)?;
            // Its landmarks are left behind, since their order does not hold in a mirror.
            let own = shape.with_points(shape.points.clone());
            let image = own.transformed(&pose.inverse().then(&plane).then(&pose));
            Ok((model.encoder.registered(&own)?, model.encoder.registered(&image)?))
        })?;
        let (mut own, images): (Vec<_>, Vec<_>) = both.into_iter().unzip();
        own.extend(images);
        Self::new(shapes, own, 1.0)
    }

    fn new(shapes: &Shapes<D>, sets: Vec<Vec<Vector<D>>>, dimensions: f64) -> Result<Self> {
        let mean = procrustes_mean(&Vec::from_iter(sets.iter().map(Vec::as_slice)), Alignment::Similarity);
        let mean = procrustes_pose(&mean, &shapes.mean.points, Alignment::Similarity).apply_all(&mean);
        let aligned = |set: Vec<Vector<D>>| {
            flattened(&procrustes_pose(&set, &mean, Alignment::Similarity).apply_all(&set))
        };
        let (ids, sizes) = ([&shapes.ids[..], &shapes.ids].concat(), shapes.sizes.repeat(2));
        Ok(Self {
            shapes: Shapes::new(&shapes.mean, ids, sets.into_par_iter().map(aligned).collect(), sizes)?,
            dimensions,
        })
    }
}

/// The reflection that takes a `mean` onto itself.
fn plane_of<const D: usize>(mean: &Boundary<D>, progress: &dyn Progress) -> Result<Pose<D>> {
    let (plane, gap) = mirror_plane(mean);
    let advice =
        "For a left and a right object, such as two hippocampi, give the columns `subject` and `side`";
    if gap > MOST_ASYMMETRY {
        let cause = format!("the mean shape lies {} radii from its mirror image", rounded(gap));
        return Err(Error::Invalid(message!(
            Setting::Symmetry,
            " finds no plane of symmetry: {cause}. {advice}"
        )));
    }
    let centres = Vec::from_iter(mean.parts().iter().map(|part| centroid(&part.points)));
    let stays = |own: &Vector<D>| {
        centres.iter().all(|other| (plane.apply(own) - other).norm() >= 0.5 * (plane.apply(own) - own).norm())
    };
    if !centres.iter().all(stays) {
        let cause = "needs each part to be its own mirror image, and some of these mirror each other";
        return Err(Error::Invalid(message!(
            Setting::Symmetry,
            " {cause}; build a model without ",
            Setting::Parts
        )));
    }
    let across = crate::geometry::Matrix::<D>::identity() - plane.linear;
    let normal = across.column(across.diagonal().imax()).normalize();
    let normal =
        Vec::from_iter(normal.iter().map(|x| format!("{:.2}", (100.0 * x).round() / 100.0 + 0.0))).join(", ");
    progress.remark(format!("The plane of symmetry has the normal ({normal}) in the model's frame."));
    Ok(plane)
}
