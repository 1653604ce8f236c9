//! The library's one error.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use crate::words::some_of;
use crate::{Label, Message, Note, Setting, message};

/// The result of anything that bad input can stop.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. To act on an error, match on its [`causes`](Self::causes).
///
/// ```
/// use shapefit::{Error, Model};
///
/// let error = Model::load("no such.shapefit").unwrap_err();
/// assert!(matches!(error.causes()[..], [Error::Unreadable(cause)] if cause.kind() == std::io::ErrorKind::NotFound));
/// assert_eq!(error.to_string(), "no such.shapefit: there is no such file");
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The data or the options cannot be used, for a reason that has no variant of its own.
    Invalid(Message),
    /// The cases can be read, but what was found about them would make the result wrong.
    Refused {
        /// What was found, and in which cases.
        note: Box<Note>,
        /// The cases, the cause and the remedy, in words.
        reason: Message,
    },
    /// The system cannot read a file.
    Unreadable(io::Error),
    /// The system cannot write a file.
    Unwritable(io::Error),
    /// An output would replace a file that it must not. Nothing was written.
    InTheWay(Obstacle),
    /// A mask or a mesh lacks labels that were asked for.
    MissingLabel {
        /// Those that it lacks.
        wanted: Vec<Label>,
        /// Those that it has, each with its name if it has one.
        present: Vec<String>,
    },
    /// A shape is 2D and the model 3D, or the other way round.
    Dimension {
        /// The shape's.
        found: usize,
        /// The model's.
        model: usize,
    },
    /// The model has learned from no images.
    CannotSegment,
    /// A save was refused, since what it was based on has been changed from elsewhere. Nothing was written.
    Stale(String),
    /// The work was cancelled, by its [`Progress`](crate::Progress) or its [`Workers`](crate::Workers).
    /// Nothing was written.
    Cancelled,
    /// An error in a file.
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// An error in a case, a specimen or a part.
    Within {
        /// Which one.
        place: String,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// Several faults, found in one pass so that they can all be mended at once.
    Several(Vec<Error>),
    /// There is too little memory for an input that is within the limits. With less work beside it, it may fit.
    OutOfMemory {
        /// What the step that was refused would have taken.
        bytes: usize,
    },
}

/// Why an output may not replace a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// It is a folder.
    Folder,
    /// The run reads it.
    Input,
    /// It is read-only.
    ReadOnly,
    /// The folder's record does not show that this job wrote it.
    Foreign,
    /// This job wrote it, but it has been changed since.
    Changed,
    /// It is the result of this other input, which has the same name.
    OtherCase(PathBuf),
}

impl Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const REMEDY: &str = "move it away, or choose another output";
        match self {
            Self::Folder => write!(f, "cannot be written: it is a folder"),
            Self::Input => write!(f, "is an input, and would be overwritten; choose another output"),
            Self::ReadOnly => write!(f, "cannot be written: it is read-only"),
            Self::Foreign => {
                write!(f, "would be overwritten, but there is no record that this job wrote it; {REMEDY}")
            }
            Self::Changed => {
                write!(f, "would be overwritten, but it has been changed since shapefit wrote it; {REMEDY}")
            }
            Self::OtherCase(other) => write!(
                f,
                "would be overwritten, but it is the result of {}; give each case its own id in a manifest, \
                 or choose another output",
                other.display()
            ),
        }
    }
}

impl Error {
    /// An [`Error::Invalid`] that names no option.
    pub fn invalid(cause: impl Display) -> Self {
        Self::Invalid(cause.to_string().into())
    }

    /// The same, in a file.
    pub fn file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::invalid(cause).in_file(path)
    }

    /// Says in which file the error lies, unless it says so already.
    pub fn in_file(self, path: impl AsRef<Path>) -> Self {
        self.wrapped(&|cause| Self::File { path: path.as_ref().to_owned(), cause })
    }

    /// Says in which case, specimen or part the error lies, unless it names a file.
    pub fn within(self, place: impl Display) -> Self {
        self.wrapped(&|cause| Self::Within { place: place.to_string(), cause })
    }

    fn wrapped(self, wrap: &dyn Fn(Box<Self>) -> Self) -> Self {
        match self {
            Self::File { .. } | Self::Stale(_) | Self::Cancelled => self,
            Self::Several(errors) => {
                Self::Several(errors.into_iter().map(|error| error.wrapped(wrap)).collect())
            }
            cause => wrap(Box::new(cause)),
        }
    }

    /// Each fault, without the file or the case that it lies in.
    pub fn causes(&self) -> Vec<&Self> {
        match self {
            Self::File { cause, .. } | Self::Within { cause, .. } => cause.causes(),
            Self::Several(errors) => errors.iter().flat_map(Self::causes).collect(),
            cause => vec![cause],
        }
    }

    /// Whether any of its causes is [`Error::OutOfMemory`].
    pub fn is_out_of_memory(&self) -> bool {
        self.causes().iter().any(|cause| matches!(cause, Self::OutOfMemory { .. }))
    }

    /// The error in words that are meant for the user.
    pub fn message(&self) -> Message {
        match self {
            Self::Invalid(message) | Self::Refused { reason: message, .. } => message.clone(),
            Self::Unreadable(cause) if cause.kind() == io::ErrorKind::NotFound => {
                "there is no such file".into()
            }
            Self::Unreadable(cause) => message!("cannot be read: {cause}"),
            Self::Unwritable(cause) => message!("cannot be written: {cause}"),
            Self::InTheWay(obstacle) => obstacle.to_string().into(),
            Self::MissingLabel { wanted, present } => {
                message!("it has no label ", some_of(wanted), "; its labels are ", some_of(present))
            }
            Self::Dimension { found, model } => message!("it is {found}D, and the model is {model}D"),
            Self::CannotSegment => message!(
                "this model has learned from no images, so it cannot segment; build it from shapes that all \
                 have one, without ",
                Setting::Appearance.to("none")
            ),
            Self::Stale(what) => what.as_str().into(),
            Self::Cancelled => "cancelled".into(),
            Self::OutOfMemory { bytes } => {
                let megabytes = bytes.div_ceil(1_000_000);
                message!("there is not enough memory for it: it needs another {megabytes} MB")
            }
            Self::File { path, cause } => message!(path.display().to_string(), ": ", cause.message()),
            Self::Within { place, cause } => message!("{place}: ", cause.message()),
            Self::Several(errors) => {
                let each = Message::join(errors.iter().map(Self::message), "\n  ");
                message!(errors.len().to_string(), " problems:\n  ", each)
            }
        }
    }

    /// Every value, or else every error. If any was cancelled, that is the only error.
    pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let (mut values, mut errors) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(value) => values.push(value),
                Err(Self::Cancelled) => return Err(Self::Cancelled),
                Err(Self::Several(several)) => errors.extend(several),
                Err(error) => errors.push(error),
            }
        }
        match errors.len() {
            0 => Ok(values),
            1 => Err(errors.remove(0)),
            _ => Err(Self::Several(errors)),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.message().fmt(f)
    }
}

impl std::error::Error for Error {}
