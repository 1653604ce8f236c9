//! Progressive landmarking by a simulated user, who knows the truth and has an unsteady hand.

mod kidneys;
mod session;
mod user;

pub use kidneys::{Dice, KidneyLandmarking, VOLUMES};
pub use session::{BY_HAND, Session, Shares, Subject, landmark};
pub use user::{TOLERANCE, User};
