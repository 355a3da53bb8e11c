//! Single files that the user names.

use std::path::Path;

use anyhow::{Context, Result};
use wavelift_capture::write_files;

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Writes files that lie in one folder: all of them, or none.
pub fn write(files: &[(&Path, &[u8])]) -> Result<()> {
    let name = |path: &Path| {
        let name = path.file_name().and_then(|name| name.to_str());
        name.map(str::to_owned).with_context(|| format!("{} is not a file name in UTF-8", path.display()))
    };
    let named = files.iter().map(|&(path, contents)| Ok((name(path)?, contents))).collect::<Result<Vec<_>>>()?;
    let folder = files[0].0.parent().filter(|folder| *folder != Path::new(""));
    Ok(write_files(folder.unwrap_or(Path::new(".")), &named)?)
}
