//! How shaders reach the memory, images and samplers that only the GPU knows, and what they report as missing.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use wavelift::{DescriptorTable, MissReport, PageTable};

use crate::WaveliftBinding;
use crate::WaveliftErrorKind::Argument;
use crate::error::{Status, guard};
use crate::pointers::{array, given};

/// The size of a page.
pub const WAVELIFT_PAGE_BYTES: u64 = 16384;
const _: () = assert!(WAVELIFT_PAGE_BYTES == PageTable::PAGE_BYTES);

/// Guest pages by their buffer device addresses, and guest descriptors by their places in arrays.
#[derive(Debug, Default)]
pub struct WaveliftTables {
    pages: PageTable,
    descriptors: DescriptorTable,
}

/// What to do about the misses in a report. A function may be NULL.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WaveliftMissHandler {
    /// `sizeof(WaveliftMissHandler)`.
    pub size: usize,
    /// Returns the buffer device address of the guest page at `address`, or 0 to leave it unmapped.
    pub page: Option<unsafe extern "C" fn(context: *mut c_void, address: u64) -> u64>,
    /// Puts an image or a sampler in its array and returns its place there, or -1 for one that reads as zeros.
    pub descriptor: Option<unsafe extern "C" fn(context: *mut c_void, wanted: *const WaveliftBinding) -> i32>,
    /// Passed to both.
    pub context: *mut c_void,
}

unsafe impl crate::pointers::Growing for WaveliftMissHandler {}

/// Empty tables.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_tables_new() -> Box<WaveliftTables> {
    Box::default()
}

/// Frees tables.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_tables_free(tables: Option<Box<WaveliftTables>>) {
    drop(tables);
}

/// Maps whole pages at the guest's `address` to the buffer device address `device`, or with 0 unmaps them.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_tables_map(
    tables: Option<&mut WaveliftTables>,
    address: u64,
    bytes: u64,
    device: u64,
) -> Status {
    guard(|| {
        let pages = &mut given(tables, "tables")?.pages;
        if device == 0 { pages.unmap(address, bytes) } else { pages.map(address, bytes, device) }
            .map_err(|error| Argument.with(error))
    })
}

/// Forgets all images and samplers.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_tables_clear_descriptors(tables: &mut WaveliftTables) {
    tables.descriptors = DescriptorTable::default();
}

/// The contents for `WAVELIFT_PAGE_TABLE`, and their `count`. They live until the tables change.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_tables_pages(tables: &WaveliftTables, count: &mut MaybeUninit<usize>) -> *const u32 {
    count.write(tables.pages.words().len());
    tables.pages.words().as_ptr()
}

/// Likewise for `WAVELIFT_DESCRIPTOR_TABLE`.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_tables_descriptors(tables: &WaveliftTables, count: &mut MaybeUninit<usize>) -> *const u32 {
    count.write(tables.descriptors.words().len());
    tables.descriptors.words().as_ptr()
}

/// Adds to `tables` what `handler` gives for each miss in the `count` words of a `WAVELIFT_MISS_REPORT`.
///
/// It is an error if a wave ended at an indirect branch to code that the translation does not have.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_tables_handle_misses(
    tables: Option<&mut WaveliftTables>,
    report: *const u32,
    count: usize,
    handler: *const WaveliftMissHandler,
) -> Status {
    guard(|| unsafe {
        let WaveliftMissHandler { page, descriptor, context, .. } = crate::pointers::Growing::take(handler, "handler")?;
        let (tables, report) = (given(tables, "tables")?, MissReport(array(report, count)));
        for address in report.pages() {
            if let Some(device @ 1..) = page.map(|page| page(context, address)) {
                tables.pages.map(address, WAVELIFT_PAGE_BYTES, device).map_err(|error| Argument.with(error))?;
            }
        }
        for (wanted, descriptor) in report.descriptors().filter_map(|wanted| Some((wanted, descriptor?))) {
            let binding = WaveliftBinding { size: size_of::<WaveliftBinding>(), ..wanted.into() };
            tables.descriptors.insert(&wanted, descriptor(context, &binding).try_into().ok());
        }
        let lost =
            || crate::WaveliftErrorKind::Shader.with("an indirect branch left the translation: add to call_targets");
        if report.lost_branch() { Err(lost()) } else { Ok(()) }
    })
}
