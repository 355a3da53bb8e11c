//! Where a module expects its resources.

use serde::{Deserialize, Serialize};

use super::{BufferKey, Key, Resources, SamplerUse, View};

/// The part of a pipeline layout that the caller gives to one shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    /// The descriptor set.
    pub set: u32,
    /// The first binding. The others follow it without gaps.
    pub first_binding: u32,
    /// Where the shader's push constants start, a multiple of 4.
    pub push_offset: u32,
    /// The most bytes that it may push. The rest of its constants go in a buffer.
    pub push_bytes: u32,
    /// Whether a shader that uses the page table or the descriptor table writes a [`MissReport`](super::MissReport).
    pub report_misses: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self { set: 0, first_binding: 0, push_offset: 0, push_bytes: 128, report_misses: true }
    }
}

/// What goes in a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    /// This element of [`Resolved::buffers`](super::Resolved::buffers).
    Buffer(u32),
    /// A view of this element of [`Resolved::images`](super::Resolved::images).
    Image(u32, View),
    /// This element of [`Resolved::samplers`](super::Resolved::samplers).
    Sampler(u32, SamplerUse),
    /// The words of [`Resolved::constants`](super::Resolved::constants) after those that are pushed, padded to a
    /// multiple of 16 bytes.
    Constants,
    /// The words of a [`PageTable`](super::PageTable).
    PageTable,
    /// The words of a [`DescriptorTable`](super::DescriptorTable).
    DescriptorTable,
    /// An array of any length, with the views of this kind that the descriptor table gives places for.
    Images(View),
    /// Likewise for samplers.
    Samplers,
    /// The words of a [`MissReport`](super::MissReport), which start as zeros.
    MissReport,
    /// The 64 KiB of the global data share.
    Gds,
}

/// A `VkDescriptorType`, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
#[serde(rename_all = "kebab-case")]
pub enum DescriptorType {
    Sampler = 0,
    SampledImage = 2,
    StorageImage = 3,
    UniformBuffer = 6,
    StorageBuffer = 7,
}

/// One binding of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Binding {
    /// Its number in the layout's set.
    pub binding: u32,
    /// Its type.
    pub ty: DescriptorType,
    /// What goes in it.
    pub resource: Resource,
}

/// The bindings and push constants of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bindings {
    /// The layout that it was made for.
    pub layout: Layout,
    /// The bindings, in order. A resource that the module does not use has none.
    pub list: Vec<Binding>,
    /// The length of [`Resolved::constants`](super::Resolved::constants).
    pub constant_words: u32,
    /// How many of those, from the first, are pushed at the layout's offset.
    pub pushed_words: u32,
    /// Whether the module writes through the page table.
    pub writes_pages: bool,
}

impl Bindings {
    /// Starts an empty list. `starts` gets the place of each buffer's words in the constants block.
    pub(crate) fn reset(&mut self, layout: &Layout, resources: &Resources, key: &Key, starts: &mut Vec<u32>) {
        self.layout = *layout;
        self.list.clear();
        self.writes_pages = false;
        self.constant_words = resources.constants.len() as u32;
        starts.clear();
        for &bits in &key.words[..resources.buffers.len()] {
            starts.push(self.constant_words);
            self.constant_words += BufferKey(bits).constant_words();
        }
        self.pushed_words = self.constant_words.min(layout.push_bytes / 4);
    }

    /// The index in `list` of `resource` as `ty`, which is added if it is new.
    pub(crate) fn bind(&mut self, resource: Resource, ty: DescriptorType) -> u32 {
        let known = self.list.iter().position(|known| known.resource == resource && known.ty == ty);
        known.unwrap_or_else(|| {
            let binding = self.layout.first_binding.wrapping_add(self.list.len() as u32);
            self.list.push(Binding { binding, ty, resource });
            self.list.len() - 1
        }) as u32
    }

    /// The binding of `resource`.
    pub fn find(&self, resource: Resource) -> Option<&Binding> {
        self.list.iter().find(|known| known.resource == resource)
    }
}
