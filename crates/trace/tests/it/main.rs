//! Tests that need no device. Those that run instrumented modules are with the Vulkan runner.

mod decode;
mod malformed;
mod tools;
mod transforms;
mod valid;
