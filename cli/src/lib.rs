//! The `shapefit` command. It parses arguments and reports; the library and the harness do the work.
//!
//! It is a library so that the Python package can install it too.

mod commands;
mod options;
mod terminal;

pub mod studio;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::Parser;
use shapefit::{Error, Result};

use commands::Command;
use terminal::{Outcome, Terminal};

/// It reuses memory and asks for huge pages, which saves up to a third of the time on large inputs.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Statistical shape models from masks, meshes, outlines or landmarks, in 2D and 3D.
#[derive(Parser)]
#[command(name = "shapefit", version, after_help = "To see it work with no files of your own: shapefit demo")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    /// Use this many threads [default: one a core]
    #[arg(long, global = true, display_order = 100, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The seed of whatever the command draws at random
    #[arg(long, global = true, display_order = 100, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Show no progress and no notes
    #[arg(long, short, global = true, display_order = 100)]
    quiet: bool,
}

fn run(cli: &Cli, terminal: &Terminal) -> Result<Outcome> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.map_or(0, NonZeroUsize::get)).build();
    let pool = pool.map_err(|cause| Error::invalid(format!("cannot start the threads: {cause}")))?;
    pool.install(|| cli.command.run(cli.seed, terminal))
}

/// Runs the command line `args`, whose first is the program's name, and gives the exit status.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = Cli::parse_from(args);
    let terminal = Terminal::new(cli.quiet);
    terminal.finish(run(&cli, &terminal), cli.json)
}
