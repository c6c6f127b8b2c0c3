//! Tests of exit statuses, limits, clean-up and confinement, on real child processes.

use std::net::{TcpListener, UdpSocket};

use super::*;
use crate::record::Confinement;
use crate::util::testing::skip;

fn bash<'a>(script: &str, folder: &Path) -> Job<'a> {
    let shell = locate("bash", folder).unwrap();
    let mut job = Job::trusted(shell, folder.into(), Duration::from_secs(60));
    job.args = vec!["-c".into(), script.into()];
    job
}

fn is_running(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn exit_codes_and_signals_are_told_apart() {
    let folder = scratch().unwrap();
    let run = |script| bash(script, folder.path()).run().unwrap();
    let finished = run("echo out; echo err >&2; exit 7");
    assert_eq!(
        (finished.exit, &*finished.stdout, &*finished.stderr),
        (Exit::Code(7), &b"out\n"[..], "err\n")
    );
    assert_eq!(run("kill -SEGV $$").exit, Exit::Signal(libc::SIGSEGV));
}

#[test]
fn a_program_that_cannot_start_is_an_error() {
    let folder = scratch().unwrap();
    let job = Job::trusted(
        folder.path().join("absent"),
        folder.path().into(),
        Duration::from_secs(5),
    );
    assert!(format!("{:#}", job.run().unwrap_err()).contains("No such file"));
}

#[test]
fn no_grandchild_outlives_its_job() {
    let folder = scratch().unwrap();
    for (ending, expected) in [("exit 0", Exit::Code(0)), ("wait", Exit::TimedOut)] {
        let mut job = bash(&format!("sleep 600 & echo $!; {ending}"), folder.path());
        job.time = TimeLimit::Wall(Duration::from_secs(2));
        let finished = job.run().unwrap();
        assert_eq!(finished.exit, expected);
        let pid = String::from_utf8(finished.stdout).unwrap();
        let gone = (0..500).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            !is_running(&pid)
        });
        assert!(gone, "process {pid} is still there");
    }
}

#[test]
fn a_flood_of_output_keeps_its_start_and_end() {
    let folder = scratch().unwrap();
    let mut job = bash(
        "echo first; head -c 5000000 /dev/zero; echo last",
        folder.path(),
    );
    job.output = 1000;
    let finished = job.run().unwrap();
    assert!(!finished.stdout_is_whole && finished.stdout.len() < 1100);
    assert!(finished.stdout.starts_with(b"first\n") && finished.stdout.ends_with(b"last\n"));
}

#[test]
fn a_cpu_limit_spares_a_slow_worker_but_not_a_spinner_or_a_sleeper() {
    let folder = scratch().unwrap();
    let run = |script| {
        let mut job = bash(script, folder.path());
        job.time = TimeLimit::Cpu(Duration::from_secs(1));
        job.run().unwrap().exit
    };
    // Each burst is two ticks of processor time, however fast or busy the machine is.
    let slow = "for burst in {1..8}; do
        sleep 0.2
        while read -a stat < /proc/$$/stat; ((stat[13] + stat[14] < 2 * burst)); do :; done
    done";
    assert_eq!(run(slow), Exit::Code(0));
    assert_eq!(run("(while :; do :; done); true"), Exit::TimedOut);
    assert_eq!(run("sleep 600"), Exit::TimedOut);
}

#[test]
fn starting_a_child_leaves_no_signal_blocked_in_it_or_in_us() {
    let blocked = |status: &str| {
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:"));
        u64::from_str_radix(mask.unwrap().trim(), 16).unwrap()
    };
    let ours = || blocked(&std::fs::read_to_string("/proc/thread-self/status").unwrap());
    let (before, cat) = (ours(), locate("cat", Path::new(".")).unwrap());
    assert_eq!(
        blocked(&Job::ask(&cat, &["/proc/self/status"]).unwrap()),
        before
    );
    assert!(Job::ask(Path::new("/no/such/program"), &[]).is_err());
    assert_eq!(ours(), before);
    let _guard = signals::BlockedSignals::all();
    assert_ne!(ours() & 1 << (libc::SIGTERM - 1), 0);
}

/// Each probe must also succeed unconfined, which shows that it was the sandbox that stopped it.
fn assert_confines(confinement: Confinement) {
    let Ok(sandbox) = Sandbox::new(confinement, &[]) else {
        return skip(&format!("a working {confinement:?} sandbox"));
    };
    let (outside, inside) = (scratch().unwrap(), scratch().unwrap());
    let secret = outside.path().join("secret");
    std::fs::write(&secret, "secret").unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let succeeds = |script: &str, sandbox: Option<&Sandbox>| {
        let mut job = bash(script, inside.path());
        job.sandbox = sandbox;
        job.run().unwrap().exit == Exit::Code(0)
    };
    assert!(succeeds("echo kept > file && cat file", sandbox.as_ref()));
    for probe in [
        format!("cat {}", secret.display()),
        format!("echo planted > {}/planted", outside.path().display()),
        format!(
            "echo hello > /dev/tcp/127.0.0.1/{}",
            tcp.local_addr().unwrap().port()
        ),
    ] {
        assert!(
            !succeeds(&probe, sandbox.as_ref()),
            "{confinement:?} allowed: {probe}"
        );
        assert!(succeeds(&probe, None), "the probe fails by itself: {probe}");
    }
    // Sending a datagram reports no failure, so ask the listener what arrived first.
    let send = |word| {
        format!(
            "printf {word} > /dev/udp/127.0.0.1/{}",
            udp.local_addr().unwrap().port()
        )
    };
    succeeds(&send("confined"), sandbox.as_ref());
    assert!(succeeds(&send("free"), None));
    let mut datagram = [0; 16];
    let length = udp.recv(&mut datagram).unwrap();
    assert_eq!(&datagram[..length], b"free");
}

#[test]
fn landlock_hides_files_and_the_network() {
    assert_confines(Confinement::Landlock);
}

#[test]
fn bubblewrap_hides_files_and_the_network() {
    assert_confines(Confinement::Bubblewrap);
}
