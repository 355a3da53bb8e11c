//! Steps through one invocation of any Vulkan SPIR-V module.
//!
//! [`instrument`] returns a module that records into a storage buffer, and a [`Map`]. Fill the buffer from
//! [`Request::buffer`], run the shader, and pass the buffer to [`Map::decode`] for named, typed steps.
//!
//! ```no_run
//! # fn run(_: &[u32], _: &mut [u32]) {}
//! use wavelift_trace::{Options, Request, instrument, words_from_bytes};
//!
//! let module = words_from_bytes(&std::fs::read("shader.spv")?)?;
//! let traced = instrument(&module, &Options { set: 1, binding: 0, results: false })?;
//! let mut buffer = Request::pixel(320, 240).buffer(1 << 16);
//! run(&traced.words, &mut buffer);
//! print!("{}", traced.map.decode(&buffer)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Modules are read in either byte order and written in the host's. They are checked only as far as the transforms
//! need: a malformed one gives an error or an equally malformed result, in time that is linear in its size.

mod buffer;
mod decode;
mod edit;
mod error;
mod flatten;
mod inputs;
mod instrument;
pub mod map;
mod mirror;
mod module;
mod prefix;
mod trace;
mod types;
mod watch;

pub use buffer::{HEADER_WORDS, Request};
pub use error::{DecodeError, Error};
pub use instrument::{Instrumented, Options, free_binding, instrument};
pub use map::{Kind, Map};
pub use mirror::{Mirror, Mirrored, mirror_inputs};
pub use module::words_from_bytes;
pub use prefix::prefix_names;
pub use trace::{Location, Step, Trace, Value};
pub use watch::{LOOPS_INTACT, watch_loops};
