//! The two ways in which a resident fuzzer hands over its programs.

use std::collections::{HashSet, VecDeque};
use std::io::{ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::fuzzer::folder::{is_program, programs_in};
use crate::record::{LanguageId, MAX_PROGRAM_BYTES};
use crate::util::text;

/// The bytes of each program that has arrived, in order.
pub type Arrivals = VecDeque<Vec<u8>>;

pub trait Inbox {
    /// What becomes readable when there is something to receive.
    fn signal(&self) -> Option<BorrowedFd<'_>>;

    /// Takes what has arrived, without waiting.
    fn receive(&mut self, arrivals: &mut Arrivals) -> Result<()>;

    /// After a clean exit, takes what the fuzzer had not marked as complete.
    fn receive_rest(&mut self, arrivals: &mut Arrivals) -> Result<()>;
}

/// Programs on stdout, each ended by a NUL byte.
pub struct StreamInbox {
    /// `None` once the fuzzer has closed it.
    stdout: Option<PipeReader>,
    unended: Vec<u8>,
}

impl StreamInbox {
    /// Also returns the fuzzer's stdout.
    pub fn new() -> Result<(Self, PipeWriter)> {
        let (reader, writer) = std::io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let inbox = Self {
            stdout: Some(reader),
            unended: Vec::new(),
        };
        Ok((inbox, writer))
    }
}

impl Inbox for StreamInbox {
    fn signal(&self) -> Option<BorrowedFd<'_>> {
        self.stdout.as_ref().map(AsFd::as_fd)
    }

    fn receive(&mut self, arrivals: &mut Arrivals) -> Result<()> {
        // One read empties the largest pipe that Linux allows, and a fast writer cannot keep us here.
        let mut bytes = Vec::new();
        if let Some(stdout) = &mut self.stdout {
            match stdout.take(1 << 20).read_to_end(&mut bytes) {
                Ok(0) => self.stdout = None,
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error.into()),
                _ => {}
            }
        }
        for (index, piece) in bytes.split(|&byte| byte == 0).enumerate() {
            arrivals.extend((index > 0).then(|| std::mem::take(&mut self.unended)));
            self.unended.extend(piece);
            ensure!(
                self.unended.len() as u64 <= MAX_PROGRAM_BYTES,
                "it printed more than 16 MiB without a NUL byte; end each program with one"
            );
        }
        Ok(())
    }

    fn receive_rest(&mut self, arrivals: &mut Arrivals) -> Result<()> {
        let last = std::mem::take(&mut self.unended);
        arrivals.extend((!last.trim_ascii().is_empty()).then_some(last));
        Ok(())
    }
}

/// Files in a folder. One is complete when it has been closed, or moved there.
pub struct FolderInbox {
    folder: PathBuf,
    events: OwnedFd,
    taken: HashSet<PathBuf>,
    language: LanguageId,
}

impl FolderInbox {
    pub fn new(folder: &Path, language: LanguageId) -> Result<Self> {
        std::fs::create_dir(folder)?;
        Ok(Self {
            events: watch(folder)?,
            folder: folder.to_owned(),
            taken: HashSet::new(),
            language,
        })
    }

    /// A file that cannot be read arrives empty, and so counts as a discarded attempt.
    fn take(&mut self, file: PathBuf, arrivals: &mut Arrivals) {
        if is_program(&file, self.language) && file.is_file() && self.taken.insert(file.clone()) {
            arrivals.push_back(text::read_bytes(&file, MAX_PROGRAM_BYTES).unwrap_or_default());
        }
    }
}

impl Inbox for FolderInbox {
    fn signal(&self) -> Option<BorrowedFd<'_>> {
        Some(self.events.as_fd())
    }

    fn receive(&mut self, arrivals: &mut Arrivals) -> Result<()> {
        for name in completed(&self.events)? {
            self.take(self.folder.join(name), arrivals);
        }
        Ok(())
    }

    fn receive_rest(&mut self, arrivals: &mut Arrivals) -> Result<()> {
        for file in programs_in(&self.folder, self.language)? {
            self.take(file, arrivals);
        }
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn watch(folder: &Path) -> Result<OwnedFd> {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    inotify::add_watch(
        &events,
        folder,
        WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO,
    )?;
    Ok(events)
}

/// The names of some of the files that have been completed since the last call, the earliest first.
#[cfg(target_os = "linux")]
fn completed(events: &OwnedFd) -> Result<Vec<std::ffi::OsString>> {
    use std::os::unix::ffi::OsStringExt;
    let (mut buffer, mut names) = ([std::mem::MaybeUninit::uninit(); 1 << 16], Vec::new());
    let mut reader = rustix::fs::inotify::Reader::new(events, &mut buffer);
    loop {
        match reader.next() {
            Ok(event) => names.extend(
                (event.file_name()).map(|name| OsStringExt::from_vec(name.to_bytes().into())),
            ),
            Err(rustix::io::Errno::WOULDBLOCK) => return Ok(names),
            Err(error) => return Err(error.into()),
        }
        if reader.is_buffer_empty() {
            return Ok(names);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn watch(_: &Path) -> Result<OwnedFd> {
    anyhow::bail!("`protocol = \"folder\"` needs Linux; use \"stream\"")
}

#[cfg(not(target_os = "linux"))]
fn completed(_: &OwnedFd) -> Result<Vec<std::ffi::OsString>> {
    Ok(Vec::new())
}
