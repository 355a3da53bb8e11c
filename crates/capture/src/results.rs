use std::borrow::Cow;

use crate::{Draw, Memory};

/// What a draw rendered, with rows from the top. A dispatch has the default, which is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Targets {
    /// The width in pixels.
    pub width: u32,
    /// The height in pixels.
    pub height: u32,
    /// Each colour target, as RGBA.
    pub colors: Vec<Vec<[f32; 4]>>,
    /// The depth target.
    pub depth: Option<Vec<f32>>,
}

impl Targets {
    /// The targets before `draw`: colours of 0, and a depth of 1.
    pub fn cleared(draw: &Draw) -> Self {
        let pixels = draw.width as usize * draw.height as usize;
        Self {
            width: draw.width,
            height: draw.height,
            colors: (0..draw.targets).map(|_| vec![[0.0; 4]; pixels]).collect(),
            depth: draw.depth.then(|| vec![1.0; pixels]),
        }
    }
}

impl Memory {
    /// The files of a run's results, for [`crate::write_files`]: each region that was written, and each target.
    pub fn result_files(&self, targets: &Targets) -> Vec<(String, Cow<'_, [u8]>)> {
        let bytes = |floats: &[f32]| floats.iter().flat_map(|float| float.to_le_bytes()).collect();
        let written = self.regions().iter().filter(|region| region.written);
        let colors = targets.colors.iter().enumerate();
        written
            .map(|region| (format!("{}.bin", region.name), Cow::Borrowed(&region.bytes[..])))
            .chain(colors.map(|(index, color)| (format!("color{index}.bin"), bytes(color.as_flattened()))))
            .chain(targets.depth.iter().map(|depth| ("depth.bin".to_owned(), bytes(depth))))
            .collect()
    }
}
