//! Errors as values, and the guard that stops a panic.

use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavelift::{Cause, ResolveError};

/// What kind of failure an error is.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveliftErrorKind {
    /// The call is wrong.
    Argument = 1,
    /// The guest's code or state is not a valid shader, or is past a limit.
    Shader = 2,
    /// The resources of a draw cannot be found.
    Resolve = 3,
    /// The shader was translated for other user SGPRs. Translate it again with this draw's.
    Stale = 4,
    /// The host lacks something.
    Host = 5,
    /// A file cannot be read or written.
    File = 6,
    /// A bug in wavelift.
    Internal = 7,
}

/// A failure.
#[derive(Debug)]
pub struct WaveliftError {
    kind: WaveliftErrorKind,
    address: u64,
    message: CString,
}

pub(crate) type Outcome<T = ()> = Result<T, Box<WaveliftError>>;
/// NULL for success.
pub(crate) type Status = *mut WaveliftError;

impl WaveliftErrorKind {
    #[cold]
    pub(crate) fn with(self, message: impl Display) -> Box<WaveliftError> {
        let message = CString::new(message.to_string().replace('\0', "\\0")).unwrap_or_default();
        Box::new(WaveliftError { kind: self, address: 0, message })
    }
}

impl From<wavelift::Error> for Box<WaveliftError> {
    fn from(error: wavelift::Error) -> Self {
        let kind = match error.cause {
            Cause::Resolve(ResolveError::Stale { .. }) => WaveliftErrorKind::Stale,
            Cause::Resolve(_) => WaveliftErrorKind::Resolve,
            Cause::MissingFeature(_) | Cause::Lower(_) => WaveliftErrorKind::Host,
            _ => WaveliftErrorKind::Shader,
        };
        Self::new(WaveliftError { address: error.address, ..*kind.with(&error) })
    }
}

#[inline]
pub(crate) fn guard(call: impl FnOnce() -> Outcome) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(WaveliftErrorKind::Internal.with(format_args!("a bug in wavelift: {}", text.unwrap_or("it panicked"))))
    });
    outcome.err().map_or(std::ptr::null_mut(), Box::into_raw)
}

/// The kind of `error`, which is not NULL.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_error_kind(error: &WaveliftError) -> WaveliftErrorKind {
    error.kind
}

/// The guest address of the instruction to blame, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_error_address(error: &WaveliftError) -> u64 {
    error.address
}

/// The address, words, disassembly and cause, in UTF-8. It lives as long as `error`.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_error_message(error: &WaveliftError) -> *const c_char {
    error.message.as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_error_free(error: Option<Box<WaveliftError>>) {
    drop(error);
}
