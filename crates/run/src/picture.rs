//! Colour targets as PNG files.

use wavelift_capture::Targets;

/// A PNG of RGBA `pixels`, clamped to 0..1 with no curve. Alpha is left out, since targets often hold data there.
pub fn png(width: u32, height: u32, pixels: &[[f32; 4]]) -> Result<Vec<u8>, png::EncodingError> {
    let rgb = pixels.iter().flat_map(|&[r, g, b, _]| [r, g, b]).map(|value| (value * 255.0).round() as u8);
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&rgb.collect::<Vec<_>>())?;
    writer.finish()?;
    Ok(file)
}

/// `color0.png` onwards, for [`wavelift_capture::write_files`].
pub fn png_files(targets: &Targets) -> Result<Vec<(String, Vec<u8>)>, png::EncodingError> {
    let file = |index, pixels| Ok((format!("color{index}.png"), png(targets.width, targets.height, pixels)?));
    targets.colors.iter().enumerate().map(|(index, pixels)| file(index, pixels)).collect()
}

/// The first targets of two runs side by side, and beside them in red where any target differs.
pub fn difference([first, second]: &[Targets; 2]) -> Result<Vec<u8>, png::EncodingError> {
    let (width, count) = (first.width as usize, first.width as usize * first.height as usize);
    let color = |targets: &Targets, at: usize| targets.colors.first().map_or([0.0; 4], |color| color[at]);
    let distance = |at: usize| {
        let colors = first.colors.iter().zip(&second.colors).flat_map(|(a, b)| a[at].into_iter().zip(b[at]));
        let depths = first.depth.iter().zip(&second.depth).map(|(a, b)| (a[at], b[at]));
        let differing = colors.chain(depths).filter(|(a, b)| a != b && !(a.is_nan() && b.is_nan()));
        // `min` turns a NaN into 1.
        differing.map(|(a, b)| (a - b).abs().min(1.0)).fold(0.0, f32::max)
    };
    let pixel = |index: usize| {
        let at = index / (3 * width) * width + index % width;
        match index / width % 3 {
            0 => color(first, at),
            1 => color(second, at),
            _ => [distance(at).powf(0.25), 0.0, 0.0, 1.0],
        }
    };
    png(3 * first.width, first.height, &(0..3 * count).map(pixel).collect::<Vec<_>>())
}
