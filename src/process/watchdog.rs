//! Cleans up if clozebench is killed. The kernel then ends only our direct children, not their
//! children, such as a linker or the compiler behind a wrapper script.

use std::io::{PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

/// The watchdog reads a line as each process group begins and ends. If the pipe closes, clozebench
/// has died, so the script kills the live groups and removes the scratch folders. It is a shell
/// without our name in its arguments, so that `pkill -f clozebench` spares it.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
live=' '
while read -r news group; do
    case $news in
    began) live="$live$group " ;;
    ended) case $live in *" $group "*) live="${live%% $group *} ${live#* $group }" ;; esac ;;
    *) exit ;;
    esac
done
for group in $live; do kill -s KILL -- "-$group"; done
command -p rm -rf -- "${SCRATCH:?}"* || { command -p sleep 1; command -p rm -rf -- "${SCRATCH:?}"*; }
"#;

/// The prefix of this process's scratch folders, which is unique to the process.
pub(super) static SCRATCH_PREFIX: LazyLock<String> =
    LazyLock::new(|| format!("clozebench-{:016x}-", rand::random::<u64>()));

static WATCHDOG: OnceLock<Option<Watchdog>> = OnceLock::new();

pub(super) struct Watchdog {
    pipe: PipeWriter,
    shell: Mutex<Child>,
}

impl Watchdog {
    /// `None` on a system without a shell.
    pub(super) fn get() -> Option<&'static Self> {
        WATCHDOG.get_or_init(|| Self::start().ok()).as_ref()
    }

    fn start() -> std::io::Result<Self> {
        let (news, pipe) = std::io::pipe()?;
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "watchdog"])
            .env_clear()
            .env(
                "SCRATCH",
                std::path::absolute(std::env::temp_dir())?.join(&*SCRATCH_PREFIX),
            )
            .current_dir("/")
            .stdin(news)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self {
            pipe,
            shell: Mutex::new(shell),
        })
    }

    /// Registers a group. The child calls this itself before `execve`, so it never runs unwatched.
    pub(super) fn began(&self, group: i32) {
        self.tell("began", group);
    }

    /// Unregisters a group. Call this before reaping its leader, after which the id can be reused.
    pub(super) fn ended(&self, group: i32) {
        self.tell("ended", group);
    }

    /// Sends a line in one write, without allocating, so that a child can call this before
    /// `execve`.
    fn tell(&self, news: &str, group: i32) {
        let mut line = std::io::Cursor::new([0; 32]);
        let _ = writeln!(line, "{news} {group}");
        let _ = (&self.pipe).write_all(&line.get_ref()[..line.position() as usize]);
    }
}

/// Makes the watchdog exit without cleaning up. Call this once every child has ended normally.
pub fn dismiss_watchdog() {
    if let Some(Some(watchdog)) = WATCHDOG.get() {
        watchdog.tell("done", 0);
        let _ = watchdog
            .shell
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .wait();
    }
}
