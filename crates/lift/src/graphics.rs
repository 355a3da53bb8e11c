//! The vertex and pixel stages: their launch state, interpolation and exports.

mod derivative;
mod export;
mod interpolate;
mod launch;
mod residue;
mod survey;

pub(crate) use derivative::IN_PLACE;
pub(crate) use residue::forget_residue;
pub(crate) use survey::Survey;
