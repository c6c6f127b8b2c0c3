//! Reads a file of JSON lines that may have been cut off at any byte.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use serde::de::DeserializeOwned;

use crate::util::error::damaged;

pub struct Log<T> {
    path: PathBuf,
    reader: Option<BufReader<File>>,
    line: Vec<u8>,
    lines: usize,
    bytes: u64,
    entry: PhantomData<T>,
}

impl<T> Log<T> {
    pub fn open(path: &Path, must_exist: bool) -> Result<Self> {
        let reader = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !must_exist => None,
            file => Some(BufReader::new(
                file.map_err(|error| damaged(path, 1, &error))?,
            )),
        };
        Ok(Self {
            path: path.to_owned(),
            reader,
            line: Vec::new(),
            lines: 0,
            bytes: 0,
            entry: PhantomData,
        })
    }

    /// The length of the file up to the end of the last entry read. `None` if that lacks its
    /// newline.
    pub fn whole_bytes(&self) -> Option<u64> {
        self.line.ends_with(b"\n").then_some(self.bytes)
    }

    /// Whether the last line lies in a block that did not reach the disk, which reads as zeros.
    pub fn was_never_written(&self) -> bool {
        self.line.contains(&0)
    }

    /// An error that points at the line that was read last.
    pub fn damaged(&self, problem: impl std::fmt::Display) -> Error {
        damaged(&self.path, self.lines, &problem)
    }
}

impl<T: DeserializeOwned> Iterator for Log<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        loop {
            self.line.clear();
            match self.reader.as_mut()?.read_until(b'\n', &mut self.line) {
                Ok(0) => return None,
                Ok(count) => (self.lines, self.bytes) = (self.lines + 1, self.bytes + count as u64),
                Err(error) => return Some(Err(self.damaged(error))),
            }
            let line = self
                .line
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&self.line);
            match serde_json::from_slice(line) {
                Ok(entry) => return Some(Ok(entry)),
                // An unterminated last line is still being written, or was when the run died.
                Err(_) if !line.ends_with(b"\n") => self.reader = None,
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => return Some(Err(self.damaged(error))),
            }
        }
    }
}
