//! What a shader needs from a draw.
//!
//! [`Resources`] is built once for a shader. It has a *slot* for each descriptor that the CPU can compute, and a flat
//! list of steps that computes them. [`Resources::resolve`] runs those for a draw and fills a [`Resolved`], whose
//! [`Key`] holds all that lowering may know of the descriptors. Lowering then says in [`Bindings`] where each is
//! bound. The shader decodes any other descriptor itself, and reaches memory through the [`PageTable`].

mod bindings;
mod bounds;
mod buffer;
mod pages;
mod resolve;
mod steps;
mod table;

pub use bindings::{Binding, Bindings, DescriptorType, Layout, Resource};
pub use buffer::{Buffer, BufferLimits};
pub(crate) use buffer::{BufferKey, Route};
pub use pages::{MissReport, PageError, PageTable};
pub use resolve::{Draw, Image, Key, ResolveError, Resolved, Sampler};
pub use table::{Resources, Usage};
