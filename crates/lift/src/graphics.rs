//! The vertex and pixel stages: their launch state, interpolation and exports.

mod export;
mod interpolate;
mod launch;

pub(crate) use interpolate::Survey;
