//! The library's side of `benchmarks/speed.py`: sets up the call that its argument describes, and times it.

mod features;
mod job;
mod kernels;
mod serving;

use shapefit::{Error, Result};

use job::Job;

fn main() -> Result<()> {
    let job = std::env::args().nth(1).and_then(|text| serde_json::from_str::<Job>(&text).ok());
    let job = job.ok_or_else(|| Error::invalid("run this through benchmarks/speed.py"))?;
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(Error::invalid)?;
    pool.install(|| match &job.answer {
        Some(file) => std::fs::write(file, kernels::run(&job)?).map_err(Error::invalid),
        None => features::run(&job),
    })
}
