//! Tests of the public API.

mod encodings;
mod instructions;
mod llvm;
mod registers;
