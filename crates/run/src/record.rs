//! Makes a capture of an emulator's dispatch or draw, with only the memory that its shaders need.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use wavelift::{Compiler, Draw, GuestMemory, Host, Options, Resolved};
use wavelift_capture::{Capture, Memory, Region, Shader, Work};

use crate::interp;

/// Writes a capture of `work` into `folder`. `guest` is only read.
///
/// Shaders that fail to translate or to run are captured as far as they got, since that is when a capture is wanted.
pub fn write_capture(guest: &dyn GuestMemory, work: &Work, folder: &Path) -> Result<(), wavelift_capture::Error> {
    let mut capture = Capture { memory: Memory::default(), work: work.clone() };
    capture.validate()?;
    let memory = RefCell::new(Memory::default());
    let mapping = |address, words: &mut [u32]| {
        memory.borrow_mut().map_from(guest, address, 4 * words.len() as u64);
        guest.read(address, words)
    };
    work.shaders().into_iter().for_each(|shader| _ = read_as_compiled(&mapping, shader));
    capture.memory = memory.into_inner();
    // Only a run shows which parts of a buffer are read, and where pointers lead.
    let _ = interp::run_mapping(&mut capture, guest);

    let mut regions: Vec<Region> = Vec::new();
    for page in capture.memory.regions() {
        let mut words = vec![0; page.bytes.len() / 4];
        guest.read(page.address, &mut words);
        let bytes = words.into_iter().flat_map(u32::to_le_bytes);
        match regions.last_mut() {
            Some(last) if last.end() == page.address => Arc::make_mut(&mut last.bytes).extend(bytes),
            _ => regions.push(Region::new(&page.name, page.address, bytes.collect())),
        }
    }
    Capture { memory: Memory::new(regions)?, ..capture }.save(folder)
}

fn read_as_compiled(memory: &dyn GuestMemory, shader: &Shader) -> Result<(), wavelift::Error> {
    let (entry, user_sgprs) = (shader.address, &shader.user_sgprs[..]);
    let translated =
        Compiler::new().translate(memory, entry, &shader.state, &Options { user_sgprs, ..Options::default() })?;
    translated.resolve(&Draw { entry, user_sgprs, memory }, &Host::default(), &mut Resolved::default())
}
