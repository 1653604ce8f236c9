//! Files as users have them, made here, and what must be read from them.

mod channels;
mod converting;
mod corruption;
mod cuts;
mod datasets;
mod dicom;
mod fixtures;
mod images;
mod labels;
mod landmark_sets;
mod landmarks;
mod layouts;
mod masks;
mod meshes;
mod nifti;
mod open;
mod outputs;
mod parts;
mod pictures;
mod points;
mod real_data;
mod scores;
mod surfaces;
mod volumes;
