//! Captures and code objects, through the public API.

mod captures;
mod code_objects;
mod memory;
