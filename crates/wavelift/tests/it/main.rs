//! The library as an emulator uses it.

mod steps;
