//! Starts rustc with our library preloaded, and speaks that library's protocol.

use std::io::{PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use procfs::process::{MMPermissions, MMapPath};
use tempfile::TempDir;

use super::counters::SharedCounters;
use super::{MOST_WARM_ARGUMENTS, WarmSettings};
use crate::process::capture::Pipes;
use crate::process::spawn::Child;
use crate::process::{Exit, Finished, Job, TICK, TimeLimit, activity, scratch, usage};
use crate::util::{clock, interrupt};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const LIBRARY_FILE: &str = ".preload.so";
/// rustc is started with this in the place of each argument.
const PLACEHOLDER: &str = "-";
/// Makes jemalloc serve every thread from the library's spare heap, and never give that back.
const JEMALLOC: &str = "narenas:1,dirty_decay_ms:-1,muzzy_decay_ms:-1,oversize_threshold:0,lg_extent_max_active_fit:63";
const START_TIMEOUT: Duration = Duration::from_secs(20);

pub struct WarmProcess {
    /// It comes first so that it is dropped, and the group killed, before the folder is removed.
    child: Child,
    socket: UnixStream,
    pipes: Pipes,
    counters: SharedCounters,
    folder: TempDir,
    /// The thread that started the child ends when this is dropped.
    _starter: mpsc::Sender<()>,
}

impl WarmProcess {
    pub fn start(settings: WarmSettings) -> Result<Self> {
        let folder = scratch()?;
        let library = folder.path().join(LIBRARY_FILE);
        std::fs::write(&library, LIBRARY)?;
        let ((pipes, writers), (socket, stdin)) =
            (Pipes::open(settings.output)?, UnixStream::pair()?);
        let (path, (started, child)) = (folder.path().to_owned(), mpsc::channel());
        let ((starter, dropped), counter_files) = (mpsc::channel(), settings.counter_files.clone());
        // The kernel kills a child when the thread that started it ends, as workers do.
        std::thread::Builder::new().spawn(move || {
            let _ = started.send(start_child(&settings, &path, stdin.into(), writers));
            let _ = dropped.recv();
        })?;
        let mut process = Self {
            child: child.recv()??,
            socket,
            pipes,
            counters: SharedCounters::default(),
            folder,
            _starter: starter,
        };
        process
            .receive::<1>(START_TIMEOUT)?
            .context("it did not start in time")?;
        std::fs::remove_file(library)?;
        process.counters = SharedCounters::open(process.folder(), &counter_files)?;
        let mappings = mappings(process.child.group())?;
        let words = mappings.as_flattened().iter();
        process.send(mappings.len(), words.flat_map(|word| word.to_ne_bytes()))?;
        Ok(process)
    }

    /// The working folder of every compile, and in a sandbox the only writable one.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The counters that the compiles since the last call have raised.
    pub fn take_counts(&mut self) -> Vec<(u32, u64)> {
        self.counters.take()
    }

    /// Runs rustc once. No argument may hold a zero byte. Unless the compile exits by itself, this
    /// process must not be used again.
    pub fn run(&mut self, arguments: &[&str], limit: Duration) -> Result<Finished> {
        let started = clock::now();
        let bytes = (arguments.iter()).flat_map(|argument| argument.bytes().chain([0]));
        self.send(bytes.clone().count(), bytes)?;
        let exit = match self.receive(limit)? {
            Some([status, microseconds]) => {
                usage::observed(self.child.group(), Duration::from_micros(microseconds));
                let status = ExitStatus::from_raw(status as i32);
                status.code().map_or(
                    Exit::Signal(status.signal().unwrap_or_default()),
                    Exit::Code,
                )
            }
            None => Exit::TimedOut,
        };
        Ok(Finished::new(
            exit,
            self.pipes.drain()?,
            clock::since(started),
        ))
    }

    fn send(&mut self, count: usize, items: impl Iterator<Item = u8>) -> Result<()> {
        let bytes = Vec::from_iter(count.to_ne_bytes().into_iter().chain(items));
        self.socket
            .write_all(&bytes)
            .context("its process has ended")
    }

    /// Collects the output until the library answers. `None` if that takes longer than `limit`.
    fn receive<const WORDS: usize>(&mut self, limit: Duration) -> Result<Option<[u64; WORDS]>> {
        let started = clock::now();
        while !self.pipes.pump_until_readable(self.socket.as_fd(), TICK)? {
            interrupt::check()?;
            if clock::since(started) >= limit {
                return Ok(None);
            }
        }
        let mut words = [[0; 8]; WORDS];
        self.socket
            .read_exact(words.as_flattened_mut())
            .context("its process has ended")?;
        Ok(Some(words.map(u64::from_ne_bytes)))
    }
}

fn start_child(
    settings: &WarmSettings,
    folder: &Path,
    stdin: OwnedFd,
    output: [PipeWriter; 2],
) -> Result<Child> {
    // `env` sets these, so that the library is not preloaded into bubblewrap too.
    let mut args = vec![
        format!("LD_PRELOAD=./{LIBRARY_FILE}").into(),
        format!("MALLOC_CONF={JEMALLOC}").into(),
        format!("_RJEM_MALLOC_CONF={JEMALLOC}").into(),
    ];
    args.push(settings.executable.clone().into());
    args.extend([PLACEHOLDER; MOST_WARM_ARGUMENTS].map(Into::into));
    let mut job = Job {
        program: "/usr/bin/env".into(),
        args,
        env: settings.env.clone(),
        folder: folder.into(),
        time: TimeLimit::Wall(START_TIMEOUT),
        memory: Some(settings.memory),
        output: settings.output,
        sandbox: settings.sandbox.as_deref(),
        cancel: None,
    };
    job.set_env("TMPDIR", folder);
    Child::start(&job, stdin, output)
}

/// The memory of the group's rustc, as `Mapping`s of preload/snapshot.rs.
fn mappings(group: i32) -> Result<Vec<[u64; 3]>> {
    let (rustc, _) = activity::largest_member(group).context("its process has ended")?;
    ensure!(
        rustc.stat()?.num_threads == 1,
        "it starts a thread before `main`"
    );
    let maps = rustc
        .maps()?
        .into_iter()
        .filter(|map| map.pathname != MMapPath::Vsyscall);
    let described = maps.map(|map| {
        // The main stack is the library's own, since each compile gets another. Shared memory holds
        // the counters, which must outlast the compile.
        let is_written = (map.perms).contains(MMPermissions::WRITE | MMPermissions::PRIVATE)
            && map.pathname != MMapPath::Stack;
        let kind = match (is_written, map.inode) {
            (false, _) => 0,
            (true, 1..) => 1,
            (true, 0) => 2,
        };
        [map.address.0, map.address.1, kind]
    });
    Ok(described.collect())
}
