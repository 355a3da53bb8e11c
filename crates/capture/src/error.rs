use std::path::{Path, PathBuf};

/// Why a capture or a code object cannot be read, built or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: {cause}", path.display())]
    Json { path: PathBuf, cause: serde_json::Error },
    #[error("{} is not a capture, which is a folder with a capture.json that describes the code and its state", .0.display())]
    NotACapture(PathBuf),
    #[error("{} is not a regular file", .0.display())]
    NotAFile(PathBuf),
    #[error("the capture has version {0}, and only version 1 is supported")]
    Version(u64),
    #[error("the GPU {0:?} is not supported: wavelift takes RDNA2 code, for gfx1030 or gfx1013")]
    Arch(String),
    #[error("{what} is {value}, and the limit is {limit}")]
    Limit { what: String, value: u64, limit: u64 },
    #[error("{field}: {problem}")]
    Field { field: String, problem: &'static str },
    #[error("the file {0:?} is outside the capture's folder")]
    OutsideFolder(String),
    #[error(
        "the name {0:?} cannot be a file name: use up to 240 bytes, with no control character and none of /\\:*?\"<>|"
    )]
    BadName(String),
    #[error("two regions are named {0:?}")]
    DuplicateName(String),
    #[error("the regions {0:?} and {1:?} overlap")]
    Overlap(String, String),
    #[error("two outputs would be written to {0:?}: rename one")]
    Collision(String),
    #[error("bad code object: {0}")]
    CodeObject(String),
    #[error("there is no kernel {name:?}; the kernels are {known:?}")]
    NoKernel { name: String, known: Vec<String> },
    #[error("cannot launch {kernel:?}: {problem}")]
    Launch { kernel: String, problem: String },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn field(field: impl Into<String>, problem: &'static str) -> Self {
        Self::Field { field: field.into(), problem }
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::CodeObject(error.to_string())
    }
}
