//! Progressive landmarking by a simulated user, who knows the truth and has an unsteady hand.

mod kidneys;
mod session;
mod user;

pub use kidneys::{Dice, KidneyLandmarking, VOLUMES};
pub(crate) use session::BY_HAND;
pub use session::{Session, Shares, Subject, landmark};
pub use user::User;
