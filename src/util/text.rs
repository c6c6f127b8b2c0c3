//! Text files: reading them whatever their byte order mark and line ends, and writing atomically.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::util::error::bad_input;

/// Bytes that are neither UTF-8 nor UTF-16.
#[derive(Debug, PartialEq, Eq)]
pub struct NotUnicode {
    pub line: usize,
}

impl NotUnicode {
    pub fn in_file(&self, path: &Path) -> anyhow::Error {
        let (path, line) = (path.display(), self.line);
        bad_input!("{path}:{line}: this line is not UTF-8; save the file as UTF-8")
    }
}

/// The text exactly as saved.
pub fn utf8(bytes: &[u8]) -> Result<&str, NotUnicode> {
    std::str::from_utf8(bytes).map_err(|error| NotUnicode {
        line: 1 + bytes[..error.valid_up_to()]
            .iter()
            .filter(|&&byte| byte == b'\n')
            .count(),
    })
}

/// The text without its byte order mark, and with `\n` for `\r\n`. Without a mark it must be UTF-8.
pub fn decode(bytes: &[u8]) -> Result<String, NotUnicode> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n")),
        (_, _, true) => Err(utf8(bytes).err().unwrap_or(NotUnicode { line: 1 })),
    }
}

/// Reads a file that the user named, refusing one of more than `limit` bytes.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    use std::io::Read;
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| bad_input!("cannot read {}: {error}; check the path", path.display()))?;
    if bytes.len() as u64 > limit {
        let limit = bytesize::ByteSize(limit);
        return Err(bad_input!(
            "{} is over the limit of {limit}; use a smaller file",
            path.display()
        ));
    }
    Ok(bytes)
}

/// The number of the line that has `byte`, counting from 1.
pub fn line_of(text: &str, byte: usize) -> usize {
    1 + text
        .bytes()
        .take(byte)
        .filter(|&byte| byte == b'\n')
        .count()
}

pub fn read(path: &Path, limit: u64) -> Result<String> {
    decode(&read_bytes(path, limit)?).map_err(|error| error.in_file(path))
}

/// Replaces `path` in one step, so that a crash leaves the old file or the new one.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents, |_| Ok(()))
}

/// Like [`write_atomically`], but flushes the contents to disk first, to survive a power failure.
pub fn write_durably(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents, std::fs::File::sync_data)
}

fn replace(
    path: &Path,
    contents: &[u8],
    sync: fn(&std::fs::File) -> std::io::Result<()>,
) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(std::fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(contents)?;
        sync(file.as_file())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The temporary files and folders at most `depth` levels below `folder`, by their names.
pub fn temporary_files(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let is_temporary = |name: &str| {
        name.strip_prefix(".tmp")
            .is_some_and(|rest| rest.len() == 6 && rest.bytes().all(|c| c.is_ascii_alphanumeric()))
    };
    let entries = walkdir::WalkDir::new(folder).min_depth(1).max_depth(depth);
    (entries.into_iter().flatten())
        .filter(|entry| entry.file_name().to_str().is_some_and(is_temporary))
        .map(walkdir::DirEntry::into_path)
        .collect()
}

/// Removes what a killed process left of its atomic writes. Nothing else may be writing in `folder`.
pub fn remove_unfinished_writes(folder: &Path) {
    for file in temporary_files(folder, usize::MAX) {
        // Such a file does no harm, so neither does a failure to remove it.
        let _ = std::fs::remove_file(file);
    }
}

/// "1 seed", "2 seeds".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// "a", "a and b", "a, b and c".
pub fn listed(items: &[impl AsRef<str>]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_forms_read_like_the_clean_one() {
        let windows = "\u{feff}é = 1\r\nb\r\n";
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode(windows.as_bytes()).unwrap(), "é = 1\nb\n");
        assert_eq!(decode(&utf16).unwrap(), "é = 1\nb\n");
    }

    #[test]
    fn latin1_is_refused_with_its_line() {
        assert_eq!(decode(b"a\nb\ncaf\xe9\n"), Err(NotUnicode { line: 3 }));
    }
}
