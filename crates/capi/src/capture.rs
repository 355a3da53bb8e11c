//! Captures for bug reports.

use std::ffi::c_char;

use wavelift_capture::{Draw, Shader, Work};

use crate::WaveliftErrorKind::File;
use crate::error::{Outcome, Status, guard};
use crate::pointers::{Growing, text};
use crate::{WaveliftDraw, WaveliftState};

/// A dispatch, or a triangle list that is not indexed.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct WaveliftWork {
    pub size: usize,
    /// The compute or the vertex shader. Its reader serves the whole capture.
    pub draw: *const WaveliftDraw,
    pub state: *const WaveliftState,
    /// The pixel shader, or NULL for a dispatch.
    pub pixel_draw: *const WaveliftDraw,
    pub pixel_state: *const WaveliftState,
    /// For a dispatch.
    pub groups: [u32; 3],
    /// For a draw, as in `docs/captures.md`.
    pub width: u32,
    pub height: u32,
    pub vertices: u32,
    pub instances: u32,
    pub targets: u32,
    pub depth: u32,
}

unsafe impl Growing for WaveliftWork {}

unsafe fn shader(draw: *const WaveliftDraw, state: *const WaveliftState) -> Outcome<Shader> {
    let (draw, state) = unsafe { (WaveliftDraw::take(draw, "draw")?, WaveliftState::take(state, "state")?.get()?) };
    let mut user_sgprs = draw.get().user_sgprs.to_vec();
    user_sgprs.resize(state.user_sgpr_count.into(), 0);
    Ok(Shader { address: draw.entry, state, user_sgprs })
}

/// Writes a capture of `work` into `folder`, with only the memory that its shaders need.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_write_capture(work: *const WaveliftWork, folder: *const c_char) -> Status {
    guard(|| unsafe {
        let given @ WaveliftWork { groups, width, height, vertices, instances, targets, .. } =
            Growing::take(work, "work")?;
        let first = shader(given.draw, given.state)?;
        let work = if given.pixel_draw.is_null() {
            Work::Dispatch { shader: first, groups }
        } else {
            let draw = Draw { width, height, vertices, instances, targets, depth: given.depth != 0 };
            Work::Draw { vertex: first, pixel: shader(given.pixel_draw, given.pixel_state)?, draw }
        };
        let memory = WaveliftDraw::take(given.draw, "draw")?;
        wavelift_run::write_capture(&memory, &work, text(folder, "folder")?.as_ref()).map_err(|error| File.with(error))
    })
}
