//! A compute dispatch.

use wavelift_capture::{Memory, Targets};

use super::loops::LoopWatch;
use super::{Compiled, Error, Outcome};
use crate::vulkan::{Device, within};

pub fn dispatch(
    device: &Device,
    _memory: &mut Memory,
    compiled: &Compiled,
    groups: [u32; 3],
) -> Result<Outcome, Error> {
    let limits = &device.properties.core.limits;
    let size = compiled.module.reflection.local_size.unwrap_or([1; 3]);
    within("the workgroup's size", size.iter().product::<u32>(), limits.max_compute_work_group_invocations)?;
    for (extent, limit) in size.into_iter().zip(limits.max_compute_work_group_size) {
        within("the workgroup's size on an axis", extent, limit)?;
    }
    let watch = LoopWatch::new(device)?;
    let words = watch.instrument(&compiled.module.spirv)?;
    let bindings: Vec<_> = watch.binding().into_iter().collect();
    let time = device.arguments(&bindings, &[])?.compute_pipeline(&compiled.stage(&words))?.dispatch(groups)?;
    watch.check()?;
    Ok(Outcome { targets: Targets::default(), time })
}
