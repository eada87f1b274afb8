//! Writes tar and zip files that have no owner and no time of their own.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::Result;

/// The start of 2000. GNU tar warns of a time of zero.
const FIXED_TIME: u64 = 946_684_800;

pub struct Entry<'a> {
    pub path: String,
    pub bytes: Cow<'a, [u8]>,
    mode: u32,
}

impl<'a> Entry<'a> {
    pub fn text(path: impl Into<String>, text: &str) -> Entry<'a> {
        Entry { path: path.into(), bytes: Cow::Owned(text.into()), mode: 0o644 }
    }

    pub fn program(path: impl Into<String>, bytes: &'a [u8]) -> Entry<'a> {
        Entry { path: path.into(), bytes: Cow::Borrowed(bytes), mode: 0o755 }
    }
}

/// Every entry goes into one folder called `top`.
pub fn write_tar(path: &Path, top: &str, entries: &[Entry<'_>]) -> Result<()> {
    let mut builder = tar::Builder::new(GzEncoder::new(File::create(path)?, Compression::default()));
    for entry in entries {
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(entry.bytes.len() as u64);
        header.set_mode(entry.mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(FIXED_TIME);
        builder.append_data(&mut header, format!("{top}/{}", entry.path), &*entry.bytes)?;
    }
    builder.into_inner()?.finish()?;
    Ok(())
}

pub fn write_zip(path: &Path, entries: &[Entry<'_>]) -> Result<()> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .last_modified_time(DateTime::default());
    let mut writer = ZipWriter::new(File::create(path)?);
    for entry in entries {
        writer.start_file(&entry.path, options.unix_permissions(entry.mode))?;
        writer.write_all(&entry.bytes)?;
    }
    writer.finish()?;
    Ok(())
}
