//! The command from end to end, on inputs made here.

mod comparing;
mod inspecting;
mod modelling;
mod scratch;
mod usage;
