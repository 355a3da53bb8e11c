//! What a shader needs from a draw.
//!
//! [`Resources`] is built once for a shader. It has a *slot* for each descriptor that the CPU can compute, and a flat
//! list of steps that computes them. [`Resources::resolve`] runs those for a draw and fills a [`Resolved`], whose
//! [`Key`] holds all that lowering may know of the descriptors. Lowering then says in [`Bindings`] where each is
//! bound. The shader decodes any other descriptor itself, and reaches memory through the [`PageTable`], and images
//! and samplers through the [`DescriptorTable`].

mod bindings;
mod bounds;
mod buffer;
mod descriptors;
mod image;
mod misses;
mod pages;
mod resolve;
mod steps;
mod table;

pub use bindings::{Binding, Bindings, DescriptorType, Layout, Resource};
pub(crate) use bounds::Bound;
pub use buffer::{Buffer, BufferLimits};
pub(crate) use buffer::{BufferKey, MAX_RANGE, Route};
pub use descriptors::{DescriptorTable, Wanted};
pub(crate) use image::ImageKey;
pub use image::{Image, Sampler, SamplerUse, View, ViewRole};
pub use misses::MissReport;
pub use pages::{PageError, PageTable};
pub use resolve::{Draw, Key, ResolveError, Resolved};
pub use table::{Resources, Usage};
