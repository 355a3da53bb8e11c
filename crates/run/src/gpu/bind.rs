//! Binds what the reflections list, runs the work, and takes back what it wrote.
//!
//! Shaders report the descriptors that they computed and did not find. Those are added, and the work runs again.

use std::collections::HashMap;

use wavelift::descriptor::SamplerDescriptor;
use wavelift::{DescriptorTable, MissReport, Resource, SamplerUse, View, Wanted};
use wavelift_capture::Memory;
use wavelift_isa::memory::GDS_BYTES;

use super::memory::Mirror;
use super::textures::{Handle, Images, sampler};
use super::{Compiled, Error};
use crate::vulkan::{Arguments, Binding, Buffer, Descriptor, Device, vk, within};

/// How often the work may run while it finds descriptors.
const ROUNDS: u32 = 64;

fn buffer_of<'d>(device: &'d Device, words: &[u32]) -> Result<Buffer<'d>, Error> {
    let mut bytes: Vec<_> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    bytes.resize(bytes.len().next_multiple_of(16), 0);
    Ok(device.buffer(&bytes)?)
}

/// The image or the sampler that a binding of `shader` holds.
fn named(shader: &Compiled, resource: Resource) -> Option<Wanted> {
    match resource {
        Resource::Image(index, view) => Some(Wanted::Image(shader.resolved.images[index as usize].descriptor, view)),
        Resource::Sampler(index, uses) => {
            Some(Wanted::Sampler(shader.resolved.samplers[index as usize].descriptor, uses))
        }
        _ => None,
    }
}

/// The array that `wanted` goes in.
fn array_of(wanted: &Wanted) -> Resource {
    match *wanted {
        Wanted::Image(_, view) => Resource::Images(View { level: 0, ..view }),
        Wanted::Sampler(..) => Resource::Samplers,
    }
}

/// Calls `work` with all that `shaders` bind, and with `extra`. Afterwards `memory` holds what they wrote.
pub fn with_arguments<T>(
    device: &Device,
    memory: &mut Memory,
    shaders: &[Compiled],
    extra: &[Binding<'_>],
    mut work: impl FnMut(&Arguments<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let resources = || shaders.iter().flat_map(|shader| shader.bindings().list.iter().map(move |one| (shader, one)));
    let mut wanted: Vec<_> = resources().filter_map(|(shader, binding)| named(shader, binding.resource)).collect();
    let first_found = wanted.len();
    for _ in 0..ROUNDS {
        let samplers = wanted.iter().filter(|one| matches!(one, Wanted::Sampler(..))).count() as u64;
        within("the number of samplers", samplers + 1, device.properties.core.limits.max_sampler_allocation_count)?;
        let (mirror, images) = (Mirror::new(device, memory, shaders)?, Images::new(device, memory, &wanted)?);
        let handles = wanted.iter().map(|one| images.handle(device, one)).collect::<Result<Vec<_>, _>>()?;
        let (mut table, mut arrays) = (DescriptorTable::default(), HashMap::<_, Vec<_>>::new());
        for (wanted, handle) in wanted.iter().zip(&handles).skip(first_found) {
            let array = arrays.entry(array_of(wanted)).or_default();
            table.insert(wanted, (!matches!(handle, Handle::Null)).then_some(array.len() as u32));
            array.push(handle.descriptor());
        }
        let mut buffers = HashMap::new();
        for (shader, binding) in resources() {
            let words = match binding.resource {
                _ if buffers.contains_key(&shader.owner(binding.resource)) => continue,
                Resource::Constants => shader.resolved.constants[shader.bindings().pushed_words as usize..].to_vec(),
                Resource::PageTable => mirror.page_table()?.words().to_vec(),
                Resource::DescriptorTable => table.words().to_vec(),
                Resource::MissReport => vec![0; MissReport::WORDS],
                Resource::Gds => vec![0; GDS_BYTES as usize / 4],
                _ => continue,
            };
            buffers.insert(shader.owner(binding.resource), buffer_of(device, &words)?);
        }
        let spare = sampler(device, SamplerDescriptor([0; 4]), SamplerUse::default())?;
        let (mut bindings, mut handles, mut pushed) = (extra.to_vec(), handles.iter(), Vec::new());
        for (shader, binding) in resources() {
            let descriptors = match binding.resource {
                Resource::Buffer(index) => {
                    let buffer = &shader.resolved.buffers[index as usize];
                    vec![mirror.descriptor(buffer.address, buffer.size)]
                }
                Resource::Image(..) | Resource::Sampler(..) => {
                    handles.next().map(Handle::descriptor).into_iter().collect()
                }
                array if let Some(descriptors) = arrays.get(&array) => descriptors.clone(),
                Resource::Images(_) => vec![Descriptor::Null],
                Resource::Samplers => vec![spare.descriptor()],
                other => {
                    let buffer = &buffers[&shader.owner(other)];
                    vec![Descriptor::Buffer(buffer, 0, buffer.size())]
                }
            };
            let (set, kind) = (shader.bindings().layout.set, vk::DescriptorType::from_raw(binding.ty as i32));
            bindings.push(Binding { set, binding: binding.binding, kind, descriptors });
        }
        for shader in shaders {
            pushed.resize(shader.bindings().layout.push_offset as usize / 4, 0);
            pushed.extend_from_slice(&shader.resolved.constants[..shader.bindings().pushed_words as usize]);
        }
        let result = work(&device.arguments(&bindings, &pushed)?)?;

        let report = buffers.get(&(Resource::MissReport, 0)).map(Buffer::read).transpose()?.unwrap_or_default();
        let report: Vec<_> = report.as_chunks().0.iter().map(|&bytes| u32::from_ne_bytes(bytes)).collect();
        let known = wanted.len();
        wanted.extend(MissReport(&report).descriptors());
        if wanted.len() > known {
            continue;
        } else if MissReport(&report).lost_branch() {
            return Err(Error::LostBranch);
        }
        let mut results = memory.clone();
        mirror.read_back(memory, &mut results)?;
        images.read_back(memory, &mut results)?;
        *memory = results;
        shaders.iter().for_each(|shader| shader.mark_written(memory));
        return Ok(result);
    }
    Err(Error::Descriptors(ROUNDS))
}
