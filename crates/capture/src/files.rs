//! Reading and writing files whose names and sizes come from untrusted input.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::{Error, limits};

/// Checks that `name`, with an extension added, is a plain file name on every system.
pub fn check_file_stem(name: &str) -> Result<(), Error> {
    let forbidden = |c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c);
    if name.is_empty() || name.len() > 240 || name.contains(forbidden) {
        return Err(Error::BadName(name.to_owned()));
    }
    Ok(())
}

/// The size of a regular file. A pipe or a device could block, or never end.
pub(crate) fn file_size(path: &Path) -> Result<u64, Error> {
    let metadata = fs::metadata(path).map_err(Error::io(path))?;
    if metadata.is_file() { Ok(metadata.len()) } else { Err(Error::NotAFile(path.to_owned())) }
}

/// Reads a regular file of at most `limit` bytes.
pub fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    limits::check(format_args!("the size of {}", path.display()), file_size(path)?, limit)?;
    fs::read(path).map_err(Error::io(path))
}

/// Likewise, as text. A byte-order mark says which encoding it has.
pub fn read_text(path: &Path, limit: u64) -> Result<String, Error> {
    Ok(encoding_rs::UTF_8.decode(&read_file(path, limit)?).0.into_owned())
}

/// The real path of `name`, which must stay inside the canonical `folder` after links are followed.
pub(crate) fn contained(folder: &Path, name: &str) -> Result<PathBuf, Error> {
    let outside = || Error::OutsideFolder(name.to_owned());
    if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    let path = folder.join(name);
    let real = path.canonicalize().map_err(Error::io(&path))?;
    if real.starts_with(folder) { Ok(real) } else { Err(outside()) }
}

/// Writes `(file name, contents)` pairs into `folder`, which is created if need be.
///
/// All are written aside before any takes its place, so bad names or a full disk leave earlier files as they were.
/// A link in the folder is replaced, not followed.
pub fn write_files(folder: &Path, files: &[(String, impl AsRef<[u8]>)]) -> Result<(), Error> {
    let mut seen = HashSet::new();
    for (name, _) in files {
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, "none"));
        check_file_stem(stem).and(check_file_stem(extension))?;
        // Windows and macOS ignore case.
        if !seen.insert(name.to_lowercase()) {
            return Err(Error::Collision(name.clone()));
        }
        if fs::symlink_metadata(folder.join(name)).is_ok_and(|metadata| metadata.is_dir()) {
            return Err(Error::NotAFile(folder.join(name)));
        }
    }
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let aside = tempfile::tempdir_in(folder).map_err(Error::io(folder))?;
    for (name, contents) in files {
        fs::write(aside.path().join(name), contents).map_err(Error::io(&folder.join(name)))?;
    }
    files.iter().try_for_each(|(name, _)| {
        let path = folder.join(name);
        fs::rename(aside.path().join(name), &path).map_err(Error::io(&path))
    })
}
