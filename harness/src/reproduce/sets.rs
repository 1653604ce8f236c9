//! The public data sets, and their credits.

pub(super) struct RealSet {
    /// Its folder within the data folder.
    pub folder: &'static str,
    pub unit: Option<&'static str>,
    pub credit: &'static str,
}

pub(super) const HIPPOCAMPUS: RealSet = RealSet {
    folder: "hippocampus",
    unit: Some("mm"),
    credit: "Medical Segmentation Decathlon task 4, Vanderbilt University Medical Center; Simpson et al. \
             2019, arXiv:1902.09063; CC BY-SA 4.0",
};

pub(super) const MOUSE_VERTEBRA: RealSet = RealSet {
    folder: "mouse-vertebra",
    unit: None,
    credit: "R package shapes; Dryden and Mardia 2016; data from O'Higgins and Johnson; GPL-2",
};

pub(super) const MANDIBLE: RealSet = RealSet {
    folder: "mandible",
    unit: Some("mm"),
    credit: "OpenKBP; Babier et al. 2021, Medical Physics 48:5549; MIT, as its repository states",
};

pub(super) const VERTEBRA: RealSet = RealSet {
    folder: "vertebra",
    unit: Some("mm"),
    credit: "VerSe; Sekuboyina et al. 2021; meshes by Dennis Madsen; CC BY-SA 4.0",
};

pub(super) const VENTRICLE: RealSet = RealSet {
    folder: "ventricle",
    unit: Some("pixels"),
    credit: "Sunnybrook Cardiac Data; Radau et al. 2009; CC0",
};

pub(super) const FETAL_HEAD: RealSet = RealSet {
    folder: "fetal-head",
    unit: Some("mm"),
    credit: "HC18; van den Heuvel et al. 2018, doi:10.5281/zenodo.1327317; CC BY 4.0",
};

pub(super) const HEAD_NECK: RealSet = RealSet { folder: "head-neck", ..MANDIBLE };

pub(super) const MOUSE_BRAIN: RealSet = RealSet {
    folder: "mouse-brain",
    unit: Some("mm"),
    credit: "the FVB_NCrl atlas of dancebean/mouse-brain-atlas; Ma et al. 2014, PLoS ONE 9:e86576; Wells et al. 2015, \
             NeuroImage 111:369; GPL-3",
};
