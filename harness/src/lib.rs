//! Compares statistical shape models on identical data.
