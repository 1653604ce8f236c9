//! The `shapefit` command.

fn main() {}
