//! What is noticed about cases, as values that a job can act on.

use std::fmt::{self, Display};

use crate::words::{counted, rounded, some_of};
use crate::{Label, Message, Setting, message};

/// Something that was noticed about a case or a set. Each job decides by its kind whether to mend it, to
/// stop, or to report it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Finding {
    /// The file could be read, but its header is odd or contradicts itself.
    OddFile(String),
    /// Specks were removed, cavities filled or a mesh repaired, as the text says.
    Cleaned(String),
    /// A pixel size was given for something that has a size of its own.
    SpacingIgnored,
    /// A pixel size was applied to a picture, and not to the points that go with it.
    SpacingOfPictureOnly,
    /// Labels were asked for, and the file has none.
    NoLabels,
    /// These labels were merged into one object.
    LabelsMerged(Vec<i64>),
    /// A mesh's labelled parts were read as one object.
    PartsMerged,
    /// The mask's only label is not the one that the model was built with.
    OtherLabel {
        /// The mask's.
        found: i64,
        /// The model's.
        usual: i64,
    },
    /// The mask lacks these labels, which are on the surface of other cases.
    LacksLabels(Vec<Label>),
    /// The case lacks the part with this label, as it may. A stand-in took its place in the shape model.
    AbsentPart(i64),
    /// The mask has only label 1, as one of a whole object has, where the model's cases also had these.
    OnlyLabelOne(Vec<Label>),
    /// This label, and not 0, was taken for the background.
    Background(i64),
    /// A line round the mask's picture was left out.
    Frame,
    /// The mask has two tones with greys between them, and was thresholded midway.
    GreyEdges,
    /// The voxels of this label were left out, since a `dataset.json` says to ignore them.
    Ignored(i64),
    /// The mask is cut off by its image's edge.
    CutOff,
    /// The mask is cut off by its image's edge, and was left out as a partial case.
    LeftOutAsCutOff,
    /// Most of a set's masks are cut off by their images' edges, so none is left out.
    MostlyCutOff,
    /// The mask is cut off at one end, where others of a set that is mostly cut off are at the opposite one.
    CutAtOppositeEnds,
    /// The mesh has a large opening, where most cases are closed, and was left out as a partial case.
    LeftOutAsOpen,
    /// The object fills every corner of its image, and so may be the background.
    FillsCorners,
    /// These landmarks, counted from 1, lie far from their shape.
    StrayLandmarks(Vec<usize>),
    /// The landmarks have none of the expected names, so they were matched by their order.
    OtherNames,
    /// Some of the landmarks were missing, and were estimated.
    Estimated,
    /// This curve, counted from 1, was traced the other way than usual, and was reversed.
    CurveReversed(usize),
    /// The landmarks were not used, since the model was built with another number.
    LandmarksUnused {
        /// The case's number.
        found: usize,
        /// The model's.
        usual: usize,
    },
    /// The shape has other pieces or holes than the model.
    OtherLayout {
        /// The part that has, if there are parts.
        label: Option<i64>,
        /// Its pieces and holes, in words.
        found: String,
        /// The model's.
        usual: String,
    },
    /// The shape has another number of handles than the model.
    OtherHandles {
        /// The model's number.
        usual: usize,
        /// That of each case.
        found: Vec<usize>,
    },
    /// The shape is so much larger or smaller than the others that it is probably in other units.
    OddScale {
        /// The median extent.
        usual: f64,
        /// That of each case.
        found: Vec<f64>,
    },
    /// The case has no image, though others have.
    NoImage,
    /// The case is marked `partial`, and was left out.
    Partial,
    /// The case was reflected, as its `mirror` says or since it is of the other hand.
    Reflected,
    /// The shape's mirror image is much more like the other cases than it is.
    OtherHand,
    /// The shapes are another object than the other cases.
    OtherKind {
        /// Some of the ids of those.
        others: String,
    },
    /// The model's version of the shapes is too far from them to stand for them.
    NotFollowed,
    /// The shape lies far from the others.
    Outlier,
    /// The shapes are too round to fix a rotation, so they keep the orientation that they came in.
    PoseUncertain,
    /// The cases fit about as well in another pose, and share no orientation that would decide.
    PoseAmbiguous,
    /// The model's points had to stretch far more than usual to follow the cases.
    DoubtfulCorrespondence,
    /// The cases are near-copies of each other, in sets, and nothing names those as one subject's.
    NearCopies,
    /// The target is of the other hand, so the templates were reflected.
    TemplatesReflected,
    /// The templates fit the target badly, or much worse than each other.
    PoorFit,
    /// The templates fit the target about as well in another pose, or do not agree on one.
    SeveralPoses,
    /// These landmarks lie past the target's rim, or where its surface is unlike the templates'.
    LandmarksUnsupported(Vec<String>),
    /// The other templates put this one's landmarks unusually far from where they are.
    OddTemplate,
    /// The case has a true shape and no result, which counts as no overlap.
    NoResult,
    /// The case has a result and no true shape, and was not measured.
    NoTruth,
    /// The result or the true shape lacks a label that the other has, which counts as no overlap.
    LabelOnOneSide,
    /// A decision or a step of the work, on which no job acts.
    Remark(Message),
}

/// A finding, and the cases that it is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// What was found.
    pub finding: Finding,
    /// The ids of the cases. With none, it is about the set as a whole.
    pub cases: Vec<String>,
}

impl Finding {
    /// The note that says this of the cases with these ids.
    pub fn about(self, cases: impl IntoIterator<Item: Display>) -> Note {
        Note { finding: self, cases: cases.into_iter().map(|id| id.to_string()).collect() }
    }

    /// The note that says this of a set as a whole.
    pub fn about_all(self) -> Note {
        Note { finding: self, cases: Vec::new() }
    }

    /// What it says of one case, as a clause.
    pub fn clause(&self) -> Message {
        match self {
            Self::OddFile(text) | Self::Cleaned(text) => text.as_str().into(),
            Self::SpacingIgnored => "`spacing` is for pictures only, and was ignored".into(),
            Self::SpacingOfPictureOnly => "`spacing` scales the picture only, and not the points".into(),
            Self::NoLabels => "there are no labels to pick from, so all of it is read".into(),
            Self::LabelsMerged(labels) => message!(
                format!("labels {} are merged into one object (", some_of(labels)),
                Setting::Labels,
                " picks some, and ",
                Setting::Parts,
                " keeps them apart)"
            ),
            Self::PartsMerged => message!(
                "its labelled parts are read as pieces of one object, with any walls between them; ",
                Setting::Parts,
                " tells them apart"
            ),
            Self::OtherLabel { found, usual } => message!(
                "its only label, {found}, was taken for the object, though the model's cases had label {usual}"
            ),
            Self::LacksLabels(labels) => {
                message!("label ", some_of(labels), " is missing, which other cases have")
            }
            Self::AbsentPart(label) => message!("label {label} is absent"),
            Self::OnlyLabelOne(labels) => message!(
                "the only label, 1, was taken for the whole object, though the model's cases also had label ",
                some_of(labels)
            ),
            Self::Background(label) => message!(
                "label {label} surrounds the rest, and is taken for the background (",
                Setting::Labels,
                " overrules this)"
            ),
            Self::Frame => "the picture has a frame, which is left out".into(),
            Self::GreyEdges => {
                "the mask has grey edges, and is thresholded midway between its two tones".into()
            }
            Self::Ignored(label) => message!("label {label} is left out, as dataset.json says to ignore it"),
            Self::LeftOutAsOpen => "it has a large opening".into(),
            Self::CutOff | Self::LeftOutAsCutOff | Self::MostlyCutOff => {
                "the mask is cut off by its image's edge".into()
            }
            Self::CutAtOppositeEnds => {
                "the mask is cut off at one end, and others at the opposite one".into()
            }
            Self::FillsCorners => message!(
                "the object fills every corner of the image; if it is the dark part, use ",
                Setting::Labels.to(0)
            ),
            Self::StrayLandmarks(numbers) => {
                let numbers = some_of(numbers);
                message!(
                    "landmarks lie far from the shape ({numbers}); check their units, and RAS against LPS"
                )
            }
            Self::OtherNames => {
                "the landmarks have none of the usual names, so they are matched by order".into()
            }
            Self::Estimated => "missing points were estimated".into(),
            Self::CurveReversed(number) => message!("curve {number} was traced backwards, and is reversed"),
            Self::LandmarksUnused { found, usual } => {
                message!("its {found} landmarks are not used, as the model was built with {usual}")
            }
            Self::OtherLayout { label, found, usual } => message!(
                label.map_or("it".to_owned(), |label| format!("label {label}")),
                " has {found}, but the model has {usual}; see ",
                Setting::Labels,
                " and ",
                Setting::Component
            ),
            Self::OtherHandles { usual, .. } => message!("it does not have the model's {usual} handles"),
            Self::OddScale { .. } => "it is probably in other units".into(),
            Self::NoImage => "it has no image".into(),
            Self::Partial => "it is marked `partial`".into(),
            Self::Reflected => "it was mirrored".into(),
            Self::OtherHand => "it is of the other hand".into(),
            Self::OtherKind { others } => message!("the object is of another kind than in {others}"),
            Self::NotFollowed => "the model does not follow the shape".into(),
            Self::Outlier => "it is an outlier".into(),
            Self::PoseUncertain => {
                "the shapes are too round to fix a rotation, so they keep the orientation that they came in"
                    .into()
            }
            Self::PoseAmbiguous => {
                "another pose fits about as well; landmarks, or one orientation for all cases, would decide"
                    .into()
            }
            Self::DoubtfulCorrespondence => {
                "the correspondence is doubtful, as the model's points had to stretch unusually".into()
            }
            Self::NearCopies => "it is a near-copy of another case".into(),
            Self::TemplatesReflected => "it is of the other hand, so the templates were reflected".into(),
            Self::PoorFit => "the templates fit it badly".into(),
            Self::SeveralPoses => "the templates fit it in more than one pose".into(),
            Self::LandmarksUnsupported(names) => {
                message!(
                    "the surface is missing or unlike the templates' at some landmarks (",
                    some_of(names),
                    ")"
                )
            }
            Self::OddTemplate => {
                "the other templates disagree with its landmarks; check their order and sides".into()
            }
            Self::NoResult => "there is no result, which counts as Dice 0".into(),
            Self::NoTruth => "the result has no true shape, and is not measured".into(),
            Self::LabelOnOneSide => {
                "a label is only in the result or only in the truth, which counts as Dice 0".into()
            }
            Self::Remark(message) => message.clone(),
        }
    }
}

impl Note {
    /// The note as a sentence.
    pub fn message(&self) -> Message {
        let (count, ids) = (counted(self.cases.len(), "case", "cases"), some_of(&self.cases));
        match (&self.finding, &self.cases[..]) {
            (Finding::Remark(sentence), []) => sentence.clone(),
            (Finding::OtherHandles { usual, found }, cases) => {
                let each =
                    some_of(cases.iter().zip(found).map(|(id, handles)| format!("{id} has {handles}")));
                message!("Holes through the shape (handles): the model has {usual}, but {each}.")
            }
            (Finding::OddScale { usual, found }, cases) => {
                let each = cases
                    .iter()
                    .zip(found)
                    .map(|(id, &extent)| format!("{id} is {} across", rounded(extent)));
                let (usual, each) = (rounded(*usual), some_of(each));
                message!("Check the units: most cases are about {usual} across, but {each}.")
            }
            (Finding::NoImage, _) => message!("There is no image for {count} ({ids}), so no image is used."),
            (Finding::Partial, _) => message!("Left out {count} marked `partial`: {ids}."),
            (Finding::NearCopies, _) => message!(
                "There are near-copies among {count} ({ids}). Each set of them counts as one subject (",
                Setting::Subject,
                " overrules this)."
            ),
            (Finding::LacksLabels(labels), cases) => {
                let verb = if cases.len() == 1 { "lacks" } else { "lack" };
                message!("{count} ({ids}) {verb} label ", some_of(labels), ", which others have.")
            }
            (Finding::AbsentPart(label), _) => message!(
                "Label {label} is absent from {count} ({ids}). Another case's stands in for it in the shape model, and \
                 so in their scores."
            ),
            (Finding::LeftOutAsCutOff, _) => message!(
                "Left out {count} as cut off by the image's edge: {ids}. To keep one that is whole, put no in a \
                 manifest's `partial` column."
            ),
            (Finding::MostlyCutOff, _) => message!("Most masks are cut off by their image's edge ({ids})."),
            (Finding::LeftOutAsOpen, _) => {
                message!("Left out {count} as partial, being open among closed shapes: {ids}.")
            }
            (Finding::Reflected, _) => message!("Mirrored {count} ({ids})."),
            (Finding::OtherHand, _) => message!("Of the other hand, but taken as they are: {ids}."),
            (Finding::Outlier, _) => message!("Outliers, worth a look: {ids}."),
            (finding, []) => finding.clause().capitalised() + ".".into(),
            (finding, [id]) => message!("{id}: ", finding.clause(), "."),
            (finding, _) => message!("In {count} ({ids}), ", finding.clause(), "."),
        }
    }
}

impl Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.message().fmt(f)
    }
}
