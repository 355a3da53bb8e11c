//! Compiles many inputs on all cores, and carries on past those that fail.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};
use rayon::prelude::*;
use walkdir::WalkDir;
use wavelift::{Cause, Compiler};
use wavelift_capture::{Capture, Error as InputError};
use wavelift_isa::DecodeError;
use wavelift_lift::Cause as LiftCause;

use super::Arguments;
use crate::input::is_code_object;
use crate::note;

/// How many failures of one cause are shown again at the end.
const EXAMPLES: usize = 5;

pub fn is_folder_of_inputs(path: &Path) -> bool {
    path.is_dir() && !path.join(Capture::FILE_NAME).exists()
}

pub fn main(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let inputs = find(&arguments.paths)?;
    let (total, done) = (inputs.len(), AtomicUsize::new(0));
    let compile = |compiler: &mut Compiler, (path, folder): (&PathBuf, PathBuf)| {
        let result = arguments.compile(compiler, path, &arguments.out.join(folder));
        let outcome = result.as_ref().map_or_else(|error| format!("failed: {error:#}"), |lines| lines.join("; "));
        note(format_args!("[{}/{total}] {}: {outcome}", done.fetch_add(1, Ordering::Relaxed) + 1, path.display()));
        result.err().map(|error| (cause(&error), format!("{}: {error:#}", path.display())))
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.unwrap_or(0).into()).build()?;
    let work = inputs.par_iter().zip(output_folders(&inputs, &arguments.paths)?);
    let failures: Vec<_> = pool.install(|| work.map_init(Compiler::new, compile).flatten().collect());
    writeln!(out, "compiled {} of {total} inputs into {}", total - failures.len(), arguments.out.display())?;
    if !failures.is_empty() {
        bail!("{} of {total} inputs failed{}", failures.len(), by_cause(failures));
    }
    Ok(())
}

/// The inputs, each once. What cannot be read stays among them, to fail in its turn.
fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut inputs = Vec::new();
    for path in paths {
        if !is_folder_of_inputs(path) {
            inputs.push(path.clone());
            continue;
        }
        let mut walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() && !is_folder_of_inputs(entry.path()) => {
                    walk.skip_current_dir();
                    inputs.push(entry.into_path());
                }
                Ok(entry) => inputs.extend(is_code_object(entry.path()).then(|| entry.into_path())),
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => inputs.extend(error.path().map(Path::to_owned)),
            }
        }
    }
    if inputs.is_empty() {
        bail!("there is no {} and no code object in {}", Capture::FILE_NAME, paths[0].display());
    }
    let mut seen = HashSet::new();
    inputs.retain(|input| seen.insert(input.clone()));
    Ok(inputs)
}

/// For each input a different relative path: its own, below the folder that holds all that were `given`.
fn output_folders(inputs: &[PathBuf], given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let names = |path: &PathBuf| -> Result<Vec<_>> {
        let path = std::path::absolute(path)?;
        let path = if path.ends_with(Capture::FILE_NAME) { path.parent().unwrap_or(&path) } else { &path };
        Ok(path.components().filter_map(|part| Path::new(&part).file_name().map(ToOwned::to_owned)).collect())
    };
    let (first, mut shared) = (names(&given[0])?, usize::MAX);
    for path in given {
        let own = names(path)?;
        let above = own.len().saturating_sub(usize::from(!is_folder_of_inputs(path)));
        shared = shared.min(own[..above].iter().zip(&first).take_while(|(a, b)| a == b).count());
    }
    let mut taken = HashSet::new();
    let folder = |input: &PathBuf| {
        let mut folder: PathBuf = names(input)?.into_iter().skip(shared).collect();
        if !input.is_dir() && !input.ends_with(Capture::FILE_NAME) {
            folder.set_extension("");
        }
        // Windows and macOS ignore case.
        let (stem, mut count) = (folder.clone(), 1);
        while !taken.insert(folder.as_os_str().to_ascii_lowercase()) {
            count += 1;
            folder = stem.with_added_extension(count.to_string());
        }
        Ok(folder)
    };
    inputs.iter().map(folder).collect()
}

/// What failures of one kind have in common.
fn cause(error: &anyhow::Error) -> String {
    match (error.downcast_ref::<wavelift::Error>(), error.downcast_ref()) {
        (Some(wavelift::Error { cause: Cause::Translate(LiftCause::Decode(error)), .. }), _) => match error {
            DecodeError::Unknown(_) => "a word is not an RDNA2 instruction".to_owned(),
            DecodeError::OtherGeneration(_, generation) => format!("this looks like code for {generation}"),
            error => error.to_string(),
        },
        (Some(error), _) => error.cause.to_string(),
        (_, Some(InputError::Io { cause, .. })) => cause.to_string(),
        (_, Some(InputError::Json { .. } | InputError::NotACapture(_))) => "not a valid capture".to_owned(),
        (_, Some(InputError::Limit { what, limit, .. })) => format!("{what} is above {limit}"),
        _ => error.root_cause().to_string(),
    }
}

/// A paragraph for each cause, the commonest first.
fn by_cause(failures: Vec<(String, String)>) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    failures.into_iter().for_each(|(cause, message)| groups.entry(cause).or_default().push(message));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, messages)| std::cmp::Reverse(messages.len()));
    let mut text = String::new();
    for (cause, messages) in groups {
        text += &format!("\n\n{} x {cause}", messages.len());
        messages.iter().take(EXAMPLES).for_each(|message| text += &format!("\n    {message}"));
        if messages.len() > EXAMPLES {
            text += &format!("\n    and {} more", messages.len() - EXAMPLES);
        }
    }
    text
}
