//! Compares how well the models segment images.

mod starts;

pub(crate) use starts::centre_of_mass;
