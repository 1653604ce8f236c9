//! The studio's server, and its folder of landmarking work. The page is in `web/page`, and all geometry and search are the library's.

mod assets;
mod bench;
mod landmarks;
mod memo;
mod modes;
mod opening;
mod reply;
mod routes;
mod searches;
mod server;
mod session;
mod slices;
mod stamps;
mod studies;
mod tracker;
mod truth;
mod viewpoints;
mod work;

pub(crate) use opening::{Opening, Reading};
pub(crate) use server::Server;
pub use work::{CaseWork, Exported, Revision, SliceWork, Tally, WorkFolder, WorkSettings};
