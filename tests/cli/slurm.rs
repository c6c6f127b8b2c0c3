//! Runs on a real Slurm cluster of one node, which each test starts on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use crate::support::*;

struct Cluster {
    script: Child,
    folder: tempfile::TempDir,
    desk: Desk,
}

impl Cluster {
    fn start() -> Option<Self> {
        is_installed(Command::new("/usr/sbin/slurmctld").arg("-V")).then_some(())?;
        let folder = tempfile::tempdir().unwrap();
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port().to_string());
        let mut script = Command::new(repository("tests/slurm/cluster.sh"))
            .arg(folder.path())
            .args(ports)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = String::new();
        BufReader::new(script.stdout.take().unwrap())
            .read_line(&mut said)
            .unwrap();
        assert_eq!(said, "ready\n");
        Some(Self {
            script,
            folder,
            desk: Desk::new(),
        })
    }

    fn reaching(&self, mut command: Command) -> Command {
        command.env("SLURM_CONF", self.folder.path().join("slurm.conf"));
        command
    }

    #[track_caller]
    fn run(&self, line: &str, code: i32) -> Printed {
        expect(&mut self.reaching(self.desk.command(line)), code)
    }

    fn ask(&self, line: &str) -> String {
        let words = shlex::split(line).unwrap();
        expect(self.reaching(Command::new(&words[0])).args(&words[1..]), 0).stdout
    }

    /// One trial, whose fuzzer gives only as many programs as the file `allowed` says.
    fn with_a_gate(self) -> Self {
        self.desk.script("fuzz", "while [ $(cat out/trials/*/1/records.jsonl | wc -l) -ge $(cat allowed) ]; do sleep 0.1; done\necho \"fn f$1() {}\"");
        self.desk.write("suite.toml", "trials = 1\nbudget.programs = 40\ncorpus.sample = 1\nslurm.cpus = 2\n[[fuzzer]]\nkind = 'command'\ncommand = './fuzz {seed}'");
        self
    }

    fn allow(&self, programs: usize) {
        self.desk.write("allowed", programs.to_string());
    }

    fn wait_for(&self, programs: usize) {
        wait_until(|| self.desk.progress("out") >= programs);
    }

    #[track_caller]
    fn assert_as_local(&self) {
        self.desk.run("run suite.toml --out local", 0);
        assert_eq!(
            self.desk.timeless_records("out"),
            self.desk.timeless_records("local")
        );
        assert_eq!(
            self.desk.list("out/findings"),
            self.desk.list("local/findings")
        );
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // This closes its stdin.
        let _ = self.script.wait();
    }
}

#[test]
fn an_array_gives_the_local_records_and_only_models_get_gpus() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let model = repository("tests/models/starcoder2");
    let suite = format!(
        "trials = 2\nbudget.programs = 4\ncorpus.sample = 4\ncompiler.rustc = './rustc'\n\
         fuzzer = [{{ kind = 'splice' }}, {{ kind = 'cloze', model = {model:?}, context = 64, max_new_tokens = 8, keep_unclosed = true }}, \
         {{ kind = 'command', command = 'echo fn boom{{seed}}() {{}}' }}]\n\
         [slurm]\npartition = 'main'\ngpu_partition = 'gpu'\ntime = '1h 30m'\nmemory = '2 GiB'\ngpus = 1"
    );
    cluster
        .desk
        .faulty_rustc(&[("boom", &panic_with("boom"))])
        .write("suite.toml", suite.replace("'main'", "'nowhere'"));
    assert_has(
        &cluster
            .run("run suite.toml --executor slurm --out out", 2)
            .stderr,
        "nowhere",
    );
    assert!(!cluster.desk.path("out").exists());

    cluster.desk.write("suite.toml", suite);
    let printed = cluster.run("run suite.toml --executor slurm --out out", 0);
    assert_has(&printed.stderr, "6/6 trials ended; 24 programs");
    let tasks =
        cluster.ask("squeue --noheader --array --states=COMPLETED --format='%K %P %l %m %b'");
    let mut tasks = Vec::from_iter(
        tasks
            .lines()
            .filter(|task| !task.starts_with("N/A"))
            .map(|task| task.replace("gres/", "gres:")),
    );
    tasks.sort();
    let expected = (0..6).map(|task| match task % 3 {
        1 => format!("{task} gpu 1:30:00 2G gres:gpu:1"),
        _ => format!("{task} main 1:30:00 2G N/A"),
    });
    assert_eq!(tasks, Vec::from_iter(expected));
    cluster.assert_as_local();
}

#[test]
fn a_run_is_detached_cancelled_and_attached_again() {
    let Some(cluster) = Cluster::start().map(Cluster::with_a_gate) else {
        return;
    };
    cluster.allow(10);
    assert_has(
        &cluster
            .run("run suite.toml --executor slurm --out out --detach", 0)
            .stderr,
        "clozebench attach out",
    );
    cluster.wait_for(3);
    assert_has(
        &cluster
            .run("run suite.toml --executor local --out out --resume", 2)
            .stderr,
        "still has tasks",
    );
    expect(
        Command::new("cp")
            .args(["-r", "out", "copy"])
            .current_dir(cluster.desk.path("")),
        0,
    );
    assert_has(&cluster.run("cancel copy", 0).stderr, "cancelled 0 tasks");
    assert_has(&cluster.run("cancel out", 0).stderr, "cancelled 1 task");
    assert_eq!(cluster.ask("squeue --noheader"), "");
    assert_eq!(cluster.desk.report("out")["finished"], false);
    cluster.allow(99);
    cluster.run("attach out", 0);
    cluster.assert_as_local();
}

#[test]
fn a_task_goes_on_after_pre_emption_and_at_its_time_limit() {
    let Some(cluster) = Cluster::start().map(Cluster::with_a_gate) else {
        return;
    };
    cluster.allow(6);
    let mut run = cluster.reaching(
        cluster
            .desk
            .command("run suite.toml --executor slurm --out out"),
    );
    let run = run
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    cluster.wait_for(3);
    cluster
        .ask("sbatch --partition=urgent --cpus-per-task=2 --output=/dev/null --wait --wrap=true");
    cluster.allow(25);
    cluster.wait_for(20);
    // As Slurm does shortly before the limit.
    let task = cluster.ask("squeue --noheader --states=RUNNING --format=%i");
    cluster.ask(&format!("scancel --batch --signal=USR1 {task}"));
    wait_until(|| {
        cluster
            .ask("squeue --noheader --format=%T")
            .contains("PENDING")
    });
    cluster.allow(99);
    let ended = run.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.success(), "{said}");
    assert_has(&said, "was cut off (PREEMPTED)");
    cluster.assert_as_local();
}
