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
