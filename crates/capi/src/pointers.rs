//! What C passes by pointer: objects, arrays, text, and structs that start with their size.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::WaveliftErrorKind::Argument;
use crate::error::Outcome;

/// The largest size that a later version of a struct may have.
const MAX_SIZE: usize = 4096;

#[inline]
pub fn given<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| Argument.with(format_args!("{name} is NULL")))
}

#[inline]
pub unsafe fn array<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    let text = unsafe { CStr::from_ptr(given(pointer.as_ref().map(|_| pointer), name)?) };
    text.to_str().map_err(|_| Argument.with(format_args!("{name} is not UTF-8")))
}

/// Gives the caller a new object, or NULL if making it fails.
#[inline]
pub fn hand_out<T>(out: Option<&mut MaybeUninit<*mut T>>, make: impl FnOnce() -> Outcome<T>) -> Outcome {
    let out = given(out, "the result's pointer")?.write(std::ptr::null_mut());
    *out = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// A struct whose first field is its size as the caller knows it.
///
/// # Safety
///
/// It must be `repr(C)`, start with a `usize`, and be valid with any bytes.
pub unsafe trait Growing: Copy {
    #[inline]
    unsafe fn size_at(pointer: *const Self, name: &str) -> Outcome<usize> {
        let size = *given(unsafe { pointer.cast::<usize>().as_ref() }, name)?;
        let is_valid = (size_of::<usize>()..=MAX_SIZE).contains(&size);
        if is_valid {
            Ok(size)
        } else {
            Err(Argument.with(format_args!("{name}->size is {size}, which is not its sizeof")))
        }
    }

    /// The caller's struct. Fields that it lacks are 0, and those that this version lacks must be.
    #[inline]
    unsafe fn take(pointer: *const Self, name: &str) -> Outcome<Self> {
        unsafe {
            let (size, mut value) = (Self::size_at(pointer, name)?, MaybeUninit::<Self>::zeroed());
            if size == size_of::<Self>() {
                return Ok(*pointer);
            } else if (size_of::<Self>()..size).any(|offset| *pointer.cast::<u8>().add(offset) != 0) {
                return Err(Argument.with(format_args!("{name} sets a field that this version of wavelift lacks")));
            }
            value.as_mut_ptr().cast::<u8>().copy_from(pointer.cast(), size.min(size_of::<Self>()));
            Ok(value.assume_init())
        }
    }

    unsafe fn take_optional(pointer: *const Self, name: &str) -> Outcome<Option<Self>> {
        (!pointer.is_null()).then(|| unsafe { Self::take(pointer, name) }).transpose()
    }

    /// Fills the caller's struct, as far as it goes, and keeps its size.
    #[inline]
    unsafe fn write(self, pointer: *mut Self, name: &str) -> Outcome {
        unsafe {
            let (size, bytes) = (Self::size_at(pointer, name)?, pointer.cast::<u8>());
            bytes.write_bytes(0, size);
            bytes.copy_from((&raw const self).cast(), size.min(size_of::<Self>()));
            pointer.cast::<usize>().write(size);
        }
        Ok(())
    }
}
