//! Data sets: finding cases, cleaning them, pairing them with images, and what was found about them.
//!
//! A [`Listing`] names each case as an [`Entry`]. [`Data::read`] reads them all and checks them against each
//! other, and [`read_shape`] reads one on its own.

mod absent;
mod anchors;
mod background;
mod cases;
mod census;
mod channels;
mod codes;
mod contour;
mod cuts;
mod domains;
pub(crate) mod draft;
mod entry;
mod findings;
mod folder;
mod frame;
mod given;
mod joining;
mod legend;
mod listing;
mod manifest;
pub(crate) mod mask;
mod member;
mod names;
mod notes;
mod open;
mod options;
mod organs;
mod partial;
pub(crate) mod parts;
mod point_lists;
mod reference;
mod results;
pub(crate) mod scan;
pub(crate) mod selecting;
mod sequences;
pub(crate) mod shape;
mod specimens;
mod stand_ins;
mod templates;
mod tones;
mod variables;

pub use crate::training::Reflect;
pub(crate) use absent::check_labels;
pub use cases::{Data, Dataset, read_data};
pub use channels::{Channels, read_channels, read_channels_like};
pub use entry::Entry;
pub use findings::{ByPart, Findings};
pub use given::Given;
pub use listing::Listing;
pub use options::{PointsAs, ReadOptions};
pub use partial::read_partial;
pub use parts::by_part;
pub use reference::Reference;
pub use results::holds_cases;
pub(crate) use results::pair_by_id;
pub use scan::{place_on_image, read_image};
pub use shape::{Shape, read_shape, shape_of};
pub(crate) use templates::{agree_on_landmarks, read_surface};
pub use variables::{ColumnAs, read_variable};
pub(crate) use variables::{other_columns, read_subjects};
