//! The `shapefit` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    shapefit_cli::main(std::env::args_os()).into()
}
