//! What the HSA runtime and the command processor do to start a kernel, giving an ordinary capture.

use wavelift_isa::descriptor::ImageDescriptor;
use wavelift_isa::state::{ComputeState, ShaderState, Stage};

use super::{CodeObject, DEFAULT_STACK_BYTES, Kernel, LOAD_ADDRESS, Parameter, ParameterKind};
use crate::{Capture, Error, Memory, Region, Shader, Work};

const KERNARG_ADDRESS: u64 = 0x1_8000_0000;
const PACKET_ADDRESS: u64 = 0x1_9000_0000;
const BUFFER_ADDRESS: u64 = 0x2_0000_0000;
/// Buffers start at multiples of this, with at least as much unmapped between them.
const BUFFER_SPACING: u64 = 1 << 20;
/// The most lanes of a workgroup whose size is not given.
const USUAL_WORKGROUP: u32 = 256;
const PACKET_BYTES: usize = 64;

/// The value of one of a kernel's explicit parameters.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// The little-endian bytes of a scalar, a vector or a struct. Eight zeros are also a null pointer.
    Value(Vec<u8>),
    /// A pointer to a new region.
    Buffer {
        /// The region's name.
        name: String,
        /// Its contents.
        bytes: Vec<u8>,
    },
    /// An image, whose texels become a new region.
    Image {
        /// The region's name.
        name: String,
        /// The descriptor, whose base the launch sets.
        descriptor: ImageDescriptor,
        /// Its `hsa_ext_image_channel_type_t` and `hsa_ext_image_channel_order_t`.
        channels: [u32; 2],
        /// The texels, tightly packed.
        bytes: Vec<u8>,
    },
    /// A pointer to this many bytes of LDS.
    Local(u32),
}

/// How to run a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// The workgroups in x, y and z.
    pub groups: [u32; 3],
    /// The lanes of a workgroup in x, y and z.
    pub workgroup_size: [u16; 3],
    /// What OpenCL's `get_work_dim` gives.
    pub dimensions: u16,
    /// What OpenCL adds to global ids.
    pub global_offset: [u64; 3],
    /// LDS after the kernel's own, for HIP's `extern __shared__`.
    pub dynamic_lds_bytes: u32,
    /// Private memory a lane for a kernel with a dynamic stack.
    pub stack_bytes: u32,
    /// One for each explicit parameter.
    pub arguments: Vec<Argument>,
}

impl Launch {
    /// A launch with as many dimensions as the sizes use, no offset, no dynamic LDS and the default stack.
    pub fn new(groups: [u32; 3], workgroup_size: [u16; 3], arguments: Vec<Argument>) -> Self {
        let last_axis = (0..3).rfind(|&axis| groups[axis] > 1 || workgroup_size[axis] > 1).unwrap_or(0);
        Self {
            groups,
            workgroup_size,
            dimensions: last_axis as u16 + 1,
            global_offset: [0; 3],
            dynamic_lds_bytes: 0,
            stack_bytes: DEFAULT_STACK_BYTES,
            arguments,
        }
    }

    /// The value of a hidden argument. Those of runtime services (printf, the heap, queues) are null.
    fn hidden(&self, name: &str, dynamic_lds_bytes: u32) -> u64 {
        let axis = |suffix| ["x", "y", "z"].iter().position(|&axis| axis == suffix);
        match (name, name.rsplit_once('_').and_then(|(stem, suffix)| Some((stem, axis(suffix)?)))) {
            (_, Some(("block_count", axis))) => self.groups[axis].into(),
            (_, Some(("group_size", axis))) => self.workgroup_size[axis].into(),
            (_, Some(("global_offset", axis))) => self.global_offset[axis],
            ("grid_dims", _) => self.dimensions.into(),
            ("dynamic_lds_size", _) => dynamic_lds_bytes.into(),
            _ => 0,
        }
    }

    /// The lanes of the whole grid in each axis.
    fn grid(&self, kernel: &Kernel) -> Result<[u32; 3], String> {
        let size = self.workgroup_size;
        if let Some(required) = kernel.compute.workgroup_size.filter(|&required| required != size) {
            return Err(format!("it requires a workgroup of {required:?}, not {size:?}"));
        }
        if size.map(u64::from).iter().product::<u64>() > kernel.max_workgroup_lanes.into() {
            return Err(format!("it takes workgroups of up to {} lanes, not {size:?}", kernel.max_workgroup_lanes));
        }
        let lanes = |axis: usize| self.groups[axis].checked_mul(size[axis].into()).ok_or("the grid exceeds 32 bits");
        Ok([lanes(0)?, lanes(1)?, lanes(2)?])
    }
}

impl Kernel {
    /// The workgroup for a grid of these lanes: the required one, or else the largest that divides it.
    pub fn usual_workgroup(&self, grid: [u32; 3]) -> [u32; 3] {
        if let Some(required) = self.compute.workgroup_size {
            return required.map(u32::from);
        }
        let mut room = self.max_workgroup_lanes.min(USUAL_WORKGROUP);
        grid.map(|lanes| {
            let size = (1..=room).rfind(|&size| lanes.is_multiple_of(size)).unwrap_or(1);
            room /= size;
            size
        })
    }

    /// The shader with no launch. Its user SGPRs point into [`CodeObject::memory`].
    pub fn shader(&self) -> Shader {
        self.shader_with(self.state.clone())
    }

    fn shader_with(&self, state: ShaderState) -> Shader {
        let pointer = |address: u64| [address as u32, (address >> 32) as u32];
        // Swizzled by lane, with ADD_TID_ENABLE and no range check.
        let index_stride = state.wave_size.lanes().ilog2() - 3;
        let private = [0, 1 << 31, u32::MAX, 0xfac | 20 << 12 | index_stride << 21 | 1 << 23 | 1 << 24 | 2 << 28];
        // After the first two: the queue, the arguments, the dispatch id, the flat scratch base, the private size.
        let (packet, kernarg) = (pointer(PACKET_ADDRESS), pointer(KERNARG_ADDRESS));
        let offered: [&[u32]; 7] = [&private, &packet, &[0; 2], &kernarg, &[0; 2], &[0; 2], &[state.scratch_bytes]];
        let wanted = offered.into_iter().enumerate().filter(|(bit, _)| self.properties >> bit & 1 != 0);
        let mut user_sgprs: Vec<u32> = wanted.flat_map(|(_, words)| words).copied().collect();
        user_sgprs.resize(state.user_sgpr_count.into(), 0);
        Shader { address: self.address, state, user_sgprs }
    }

    /// An `hsa_kernel_dispatch_packet_t`.
    fn packet(&self, launch: &Launch, grid: [u32; 3], private_bytes: u32, lds_bytes: u32) -> Vec<u8> {
        const KERNEL_DISPATCH: u16 = 2;
        let ([x, y, z], [width, height, depth]) = (launch.workgroup_size, grid);
        let mut packet = [KERNEL_DISPATCH, launch.dimensions, x, y, z, 0].map(u16::to_le_bytes).concat();
        packet.extend([width, height, depth, private_bytes, lds_bytes].map(u32::to_le_bytes).concat());
        packet.extend([self.descriptor_address, KERNARG_ADDRESS, 0, 0].map(u64::to_le_bytes).concat());
        packet
    }
}

impl CodeObject {
    /// Memory for compiling any kernel with no launch: the image, and zeros for the arguments and the packet.
    pub fn memory(&self) -> Result<Memory, Error> {
        let kernarg_bytes = self.kernels.iter().map(|kernel| kernel.kernarg_bytes).max().unwrap_or(0);
        Memory::new(self.regions(kernarg_block(kernarg_bytes), vec![0; PACKET_BYTES]))
    }

    /// A capture that runs `kernel`. Its regions are `code`, `kernarg`, `packet` and those of the arguments.
    pub fn launch(&self, kernel: &Kernel, mut launch: Launch) -> Result<Capture, Error> {
        let refuse = |problem| Error::Launch { kernel: kernel.name.clone(), problem };
        let grid = launch.grid(kernel).map_err(refuse)?;
        let block = Block::fill(kernel, &mut launch).map_err(refuse)?;
        let (lds_bytes, scratch_bytes) = (block.lds_bytes, kernel.private_bytes(launch.stack_bytes));
        let compute = ComputeState { workgroup_size: Some(launch.workgroup_size), lds_bytes, ..kernel.compute };
        let state = ShaderState { scratch_bytes, stage: Stage::Compute(compute), ..kernel.state.clone() };
        let work = Work::Dispatch { shader: kernel.shader_with(state), groups: launch.groups };
        work.validate()?;
        let mut regions = self.regions(block.kernarg, kernel.packet(&launch, grid, scratch_bytes, lds_bytes));
        regions.extend(block.regions);
        Ok(Capture { memory: Memory::new(regions)?, work })
    }

    fn regions(&self, kernarg: Vec<u8>, packet: Vec<u8>) -> Vec<Region> {
        vec![
            Region::new("code", LOAD_ADDRESS, self.image.clone()),
            Region::new("kernarg", KERNARG_ADDRESS, kernarg),
            Region::new("packet", PACKET_ADDRESS, packet),
        ]
    }
}

/// Compilers widen their loads past the last argument, by up to 16 words.
fn kernarg_block(bytes: u32) -> Vec<u8> {
    vec![0; (bytes as usize).next_multiple_of(64) + 64]
}

/// The argument block, and what its pointers point at.
struct Block {
    kernarg: Vec<u8>,
    regions: Vec<Region>,
    lds_bytes: u32,
}

impl Block {
    fn fill(kernel: &Kernel, launch: &mut Launch) -> Result<Self, String> {
        let (wanted, given) = (kernel.explicit_parameters().count(), launch.arguments.len());
        if wanted != given {
            return Err(format!("it takes {wanted} arguments, not {given}"));
        }
        let lds_bytes = kernel.compute.lds_bytes.saturating_add(launch.dynamic_lds_bytes);
        let mut block = Self { kernarg: kernarg_block(kernel.kernarg_bytes), regions: Vec::new(), lds_bytes };
        for (index, (parameter, argument)) in kernel.explicit_parameters().zip(launch.arguments.drain(..)).enumerate() {
            let bytes =
                block.value(parameter, argument).map_err(|wanted| format!("argument {index} must be {wanted}"))?;
            block.put(parameter, &bytes);
        }
        for parameter in &kernel.parameters {
            if let ParameterKind::Hidden(name) = &parameter.kind {
                block.put(parameter, &launch.hidden(name, block.lds_bytes - kernel.compute.lds_bytes).to_le_bytes());
            }
        }
        Ok(block)
    }

    /// The bytes for a slot, or what the argument should have been.
    fn value(&mut self, parameter: &Parameter, argument: Argument) -> Result<Vec<u8>, String> {
        let size = parameter.size as usize;
        let address = match (&parameter.kind, argument) {
            // A vector of three takes the room of four.
            (ParameterKind::Value, Argument::Value(bytes)) if bytes.len() == size || 4 * bytes.len() == 3 * size => {
                return Ok(bytes);
            }
            (ParameterKind::Pointer, Argument::Value(bytes)) if bytes.len() == size => return Ok(bytes),
            (ParameterKind::Pointer | ParameterKind::Value, Argument::Buffer { name, bytes }) if size == 8 => {
                self.allocate(name, bytes)
            }
            (ParameterKind::Image, Argument::Image { name, descriptor, channels, bytes }) => {
                let descriptor_name = format!("{name}.descriptor");
                let (base, mut words) = (self.allocate(name, bytes), descriptor.0);
                (words[0], words[1]) = ((base >> 8) as u32, words[1] & !0xff | (base >> 40) as u32);
                // The device libraries read these after the descriptor.
                let words = words.into_iter().chain(channels).chain([descriptor.width(), 0]);
                self.allocate(descriptor_name, words.flat_map(u32::to_le_bytes).collect())
            }
            (ParameterKind::Local, Argument::Local(bytes)) => {
                let alignment = parameter.pointee_align.unwrap_or(1).max(4);
                let start = self.lds_bytes.checked_next_multiple_of(alignment).unwrap_or(u32::MAX);
                self.lds_bytes = start.saturating_add(bytes);
                start.into()
            }
            (ParameterKind::Pointer, _) => return Err("a buffer".to_owned()),
            (ParameterKind::Image, _) => return Err("an image".to_owned()),
            (ParameterKind::Local, _) => return Err("a size of local memory".to_owned()),
            _ => return Err(format!("a value of {size} bytes")),
        };
        Ok(address.to_le_bytes().to_vec())
    }

    fn allocate(&mut self, name: String, bytes: Vec<u8>) -> u64 {
        let after = |last: &Region| last.end().next_multiple_of(BUFFER_SPACING) + BUFFER_SPACING;
        let address = self.regions.last().map_or(BUFFER_ADDRESS, after);
        self.regions.push(Region::new(name, address, bytes));
        address
    }

    fn put(&mut self, parameter: &Parameter, bytes: &[u8]) {
        let slot = self.kernarg.iter_mut().skip(parameter.offset as usize).take(parameter.size as usize);
        slot.zip(bytes).for_each(|(to, &from)| *to = from);
    }
}
