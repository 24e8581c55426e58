//! Writes a baseline or a report whole, or leaves the file as it was.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::Context;

pub fn save(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let old = target.symlink_metadata().ok();
    // A device, a pipe or a read-only file is not ours to replace.
    if old.as_ref().is_some_and(|old| !old.is_file() || old.permissions().readonly()) {
        return fs::write(path, bytes);
    }
    match replace(&target, old, bytes) {
        // The file may be writable in a folder that is not, or be mounted into a container.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::PermissionDenied
                    | ErrorKind::ReadOnlyFilesystem
                    | ErrorKind::ResourceBusy
            ) =>
        {
            fs::write(path, bytes)
        }
        outcome => outcome,
    }
}

fn replace(target: &Path, old: Option<fs::Metadata>, bytes: &[u8]) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    // A temporary file's usual mode would keep other users from reading the report.
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    let file = draft.as_file_mut();
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
    file.write_all(bytes)?;
    // Network disks tell only now that they are full.
    file.sync_data()?;
    draft.persist(target)?;
    Ok(())
}
