//! Files as users have them, made here, and what must be read from them.

mod datasets;
mod fixtures;
mod images;
mod masks;
mod meshes;
mod nifti;
mod outputs;
mod parts;
mod points;
mod real_data;
