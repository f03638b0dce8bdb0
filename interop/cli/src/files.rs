//! Plain and xz-compressed files.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// The text of a file, decompressed if its name ends in `.xz`.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || -> Result<String> {
        let mut bytes = fs::read(path)?;
        if path.extension().is_some_and(|extension| extension == "xz") {
            bytes = liblzma::decode_all(bytes.as_slice())?;
        }
        Ok(String::from_utf8(bytes)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Writes compressed text, creating the directory if need be.
pub fn write_xz(directory: &Path, name: &str, text: &str) -> Result<()> {
    const PRESET: u32 = 6;
    let path = directory.join(name);
    let bytes = liblzma::encode_all(text.as_bytes(), PRESET)?;
    fs::create_dir_all(directory)
        .and_then(|()| fs::write(&path, bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}
