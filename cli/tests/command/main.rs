//! The command from end to end, on inputs made here.

mod comparing;
mod completing;
mod files;
mod frozen;
mod hands;
mod inspecting;
mod kinds;
mod landmarking;
#[cfg(target_os = "linux")]
mod memory;
mod modelling;
mod morphometrics;
mod organs;
mod outputs;
mod parts;
mod poses;
mod reviewing;
mod scratch;
mod segmenting;
mod selecting;
mod stats;
mod studio;
mod transferring;
mod usage;
