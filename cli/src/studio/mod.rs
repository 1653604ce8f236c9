//! The studio's server. The page is in `web/page`, and all geometry and search are the library's.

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
mod tracker;

pub use opening::{Opening, Reading};
pub use server::Server;
