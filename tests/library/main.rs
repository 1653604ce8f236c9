//! Properties of the library's algorithms, on shapes made in code.

mod alignment;
mod completion;
mod correspondence;
mod failure_weights;
mod fitter;
mod geometry;
mod image;
mod invariance;
mod isosurface;
mod landmarking;
mod learned;
mod linear;
mod models;
mod null_rates;
mod own_appearance;
mod planes;
mod privacy;
mod real_data;
mod scans;
mod search;
mod shapes;
mod stats;
mod storage;
mod strategies;
mod workers;
