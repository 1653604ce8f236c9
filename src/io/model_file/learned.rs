//! The learned appearance's part of the model file. All that a network was trained with is stored beside it,
//! so that a later release may choose its sites and stencils differently.

use serde::{Deserialize, Serialize};

use super::archive::{Fault, Reader, Writer};
use crate::appearance::learned::{self, CODE, Learned, Level, Sites};
use crate::geometry::{Boundary, Matrix, Neighbours, Vector};
use crate::image::Stencil;
use crate::io::units::STEPS;
use crate::network::{LINKS, Layer, Links, Multiscale, Network, Rows, SCALES};
use crate::segment::{
    Calibration, Classifier, Contacts, DETECTOR_OUTPUTS, Detector, FailureWeights, FixedScale, LastStep,
    Networks, Row,
};

const LEVELS: [&str; 2] = ["segmenter/coarse", "segmenter/fine"];
const DETECTOR: &str = "segmenter/finder";
const CLASSIFIER: &str = "segmenter/voxels";
/// A detector that is finer than this would scan for hours.
const PRECISIONS: std::ops::RangeInclusive<f64> = 0.1..=1.0;
const MISFIT: &str = "the model is damaged: its networks do not fit it";

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    coarse: LevelHeader,
    fine: LevelHeader,
    #[serde(rename = "finder")]
    detector: DetectorHeader,
    /// Version 1 has this in place of the classifier.
    #[serde(rename = "swell", skip_serializing_if = "Option::is_none")]
    dilation: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    voxels: Option<ClassifierHeader>,
    #[serde(default = "FailureWeights::of_version_1")]
    failure_weights: FailureWeights,
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<Row>,
    pub calibration: Calibration,
}

#[derive(Serialize, Deserialize)]
struct LevelHeader {
    step: f64,
    round: bool,
    layers: usize,
    links: usize,
}

#[derive(Serialize, Deserialize)]
struct DetectorHeader {
    radii: Vec<f64>,
    sizes: [f64; 2],
    precision: Option<f64>,
    layers: usize,
}

#[derive(Serialize, Deserialize)]
struct ClassifierHeader {
    voxel: Vec<f64>,
    finest: f64,
    scales: Vec<Option<FixedScale>>,
    round: bool,
    blocks: [usize; SCALES],
    layers: usize,
}

pub(super) fn header<const D: usize>(networks: &Networks<D>, calibration: &Calibration) -> Header {
    let Networks {
        learned,
        detector: Detector { radii, sizes, precision, network, .. },
        last_step,
        weights,
        row,
        ..
    } = networks;
    let [coarse, fine] = learned.levels.each_ref().map(|Level { step, round, network, .. }| LevelHeader {
        step: *step,
        round: *round,
        layers: network.layers.len(),
        links: network.links.len(),
    });
    let detector = DetectorHeader {
        radii: radii.clone(),
        sizes: *sizes,
        precision: Some(*precision),
        layers: network.layers.len(),
    };
    let (dilation, voxels) = match last_step {
        LastStep::Dilation(steps, _) => (Some(*steps), None),
        LastStep::Voxels(Classifier {
            voxel,
            finest,
            scales,
            round,
            network: Multiscale { layers, blocks },
        }) => {
            let (voxel, scales) = (voxel.iter().copied().collect(), scales.clone());
            (
                None,
                Some(ClassifierHeader {
                    voxel,
                    finest: *finest,
                    scales,
                    round: *round,
                    blocks: *blocks,
                    layers: layers.len(),
                }),
            )
        }
    };
    Header {
        coarse,
        fine,
        detector,
        dilation,
        voxels,
        failure_weights: *weights,
        row: row.clone(),
        calibration: calibration.clone(),
    }
}

pub(super) fn write<const D: usize>(
    file: &mut Writer,
    Networks { learned, detector, last_step, .. }: &Networks<D>,
) -> Result<(), Fault> {
    if let LastStep::Voxels(classifier) = last_step {
        write_layers(file, CLASSIFIER, &classifier.network.layers)?;
    }
    for (name, Level { sites, stencils, network, .. }) in LEVELS.iter().zip(&learned.levels) {
        let count = sites.vertices.len();
        file.array(&format!("{name}/sites"), &[count, 1], &sites.vertices)?;
        file.array(&format!("{name}/codes"), &[count, CODE], &sites.codes)?;
        file.vectors(&format!("{name}/tangents"), &sites.tangents)?;
        file.vectors(&format!("{name}/cones"), &stencils[0].offsets())?;
        file.vectors(&format!("{name}/ball"), &stencils[1].offsets())?;
        write_network(file, name, network)?;
    }
    let rotations: Vec<f64> = detector.rotations.iter().flatten().copied().collect();
    file.array(&format!("{DETECTOR}/turns"), &[detector.rotations.len(), D * D], &rotations)?;
    file.vectors(&format!("{DETECTOR}/stencil"), &detector.stencil.offsets())?;
    write_network(file, DETECTOR, &detector.network)
}

fn write_layers(file: &mut Writer, name: &str, layers: &[Layer]) -> Result<(), Fault> {
    for (k, Layer(weights)) in layers.iter().enumerate() {
        file.array(&format!("{name}/layer{k}"), &[weights.count(), weights.width], &weights.values)?;
    }
    Ok(())
}

fn write_network(file: &mut Writer, name: &str, network: &Network) -> Result<(), Fault> {
    write_layers(file, name, &network.layers)?;
    for (k, Links(links)) in network.links.iter().enumerate() {
        file.array(&format!("{name}/links{k}"), &[links.len(), LINKS], links.as_flattened())?;
    }
    Ok(())
}

pub(super) fn read<const D: usize>(
    file: &mut Reader,
    header: &Header,
    mean: &Boundary<D>,
    channels: usize,
) -> Result<Networks<D>, Fault> {
    let levels = [
        read_level(file, LEVELS[0], &header.coarse, mean)?,
        read_level(file, LEVELS[1], &header.fine, mean)?,
    ];
    let DetectorHeader { radii, sizes, precision, layers } = &header.detector;
    let detector = Detector {
        stencil: Stencil::new(&vectors(file, &format!("{DETECTOR}/stencil"))?),
        rotations: file
            .rows(&format!("{DETECTOR}/turns"), D * D)?
            .chunks_exact(D * D)
            .map(Matrix::from_column_slice)
            .collect(),
        radii: radii.clone(),
        sizes: *sizes,
        precision: precision.unwrap_or(1.0),
        network: read_network(file, DETECTOR, *layers, 0)?,
    };
    let poses_fit =
        !detector.rotations.is_empty() && !radii.is_empty() && radii.iter().all(|&radius| radius > 0.0);
    let parts = mean.part_labels().len().max(1);
    let is_possible = PRECISIONS.contains(&detector.precision)
        && header.calibration.is_possible(parts)
        && header.row.iter().all(Row::is_possible::<D>);
    if !poses_fit || !is_possible || !detector.network.fits(detector.stencil.len(), DETECTOR_OUTPUTS, 0) {
        return Err(MISFIT.into());
    }
    let last_step = match (&header.voxels, header.dilation) {
        (Some(own), _) if own.scales.len() == channels => LastStep::Voxels(read_classifier(file, own, mean)?),
        (None, Some(steps)) if steps.abs() < 1.0 => {
            LastStep::Dilation(steps, Contacts::new(mean, levels[learned::FINE].step))
        }
        _ => return Err(MISFIT.into()),
    };
    let learned = Learned { levels, mean: mean.clone(), neighbours: Neighbours::new(mean) };
    Ok(Networks::new(learned, detector, last_step, header.failure_weights, header.row.clone()))
}

fn read_classifier<const D: usize>(
    file: &mut Reader,
    header: &ClassifierHeader,
    mean: &Boundary<D>,
) -> Result<Classifier<D>, Fault> {
    let ClassifierHeader { voxel, finest, scales, round, blocks, layers } = header;
    let voxel = <[f64; D]>::try_from(&voxel[..]).map_err(|_| MISFIT)?.into();
    let network = Multiscale { layers: read_layers(file, CLASSIFIER, *layers)?, blocks: *blocks };
    let classifier = Classifier { voxel, finest: *finest, scales: scales.clone(), round: *round, network };
    let steps_fit = header.voxel.iter().chain([finest]).all(|step| STEPS.contains(step));
    if steps_fit && classifier.fits(mean) { Ok(classifier) } else { Err(MISFIT.into()) }
}

fn read_level<const D: usize>(
    file: &mut Reader,
    name: &str,
    header: &LevelHeader,
    mean: &Boundary<D>,
) -> Result<Level<D>, Fault> {
    let vertices: Vec<u32> = file.rows(&format!("{name}/sites"), 1)?;
    let count = vertices.len();
    let codes: Vec<f32> = file.array(&format!("{name}/codes"), &[count, CODE])?;
    let sites = Sites { vertices, codes, tangents: vectors(file, &format!("{name}/tangents"))? };
    let stencils = [
        Stencil::new(&vectors(file, &format!("{name}/cones"))?),
        Stencil::new(&vectors(file, &format!("{name}/ball"))?),
    ];
    let network = read_network(file, name, header.layers, header.links)?;
    let sites_fit = count > 0
        && sites.tangents.len() == count
        && sites.codes.iter().all(|code| code.is_finite())
        && sites.vertices.iter().all(|&v| (v as usize) < mean.points.len());
    match sites_fit
        && STEPS.contains(&header.step)
        && stencils[0].len() > 0
        && network.fits(Level::features(&stencils), learned::OUTPUTS, count)
    {
        true => Ok(Level { step: header.step, round: header.round, sites, stencils, network }),
        false => Err(MISFIT.into()),
    }
}

fn read_layers(file: &mut Reader, name: &str, layers: usize) -> Result<Vec<Layer>, Fault> {
    let layer = |k: usize| match file.any_array::<f32>(&format!("{name}/layer{k}"))? {
        (shape, values)
            if shape.len() == 2
                && shape[0] > 1
                && shape[1] > 0
                && values.iter().all(|value| value.is_finite()) =>
        {
            Ok(Layer(Rows { width: shape[1], values }))
        }
        _ => Err(MISFIT.into()),
    };
    (0..layers).map(layer).collect()
}

fn read_network(file: &mut Reader, name: &str, layers: usize, links: usize) -> Result<Network, Fault> {
    let layers = read_layers(file, name, layers)?;
    let links =
        (0..links).map(|k| Ok(Links(file.rows(&format!("{name}/links{k}"), LINKS)?.as_chunks().0.to_vec())));
    Ok(Network { layers, links: links.collect::<Result<_, Fault>>()? })
}

fn vectors<const D: usize>(file: &mut Reader, name: &str) -> Result<Vec<Vector<D>>, Fault> {
    Ok(file.rows(name, D)?.chunks_exact(D).map(Vector::from_column_slice).collect())
}
