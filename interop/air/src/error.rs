//! Why a document or an AIR was refused.

use std::fmt;

/// Why a document or an AIR was refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The document breaks the format.
    Malformed(String),
    /// The AIR is well formed, but the format or the peer cannot express it.
    Unsupported(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(reason) => write!(f, "malformed AIR: {reason}"),
            Self::Unsupported(reason) => write!(f, "unsupported AIR: {reason}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// Returns the named kind of [`Error`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}

pub(crate) use require;
