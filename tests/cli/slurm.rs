//! Runs on a real Slurm cluster of one node, which each test starts on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use crate::support::*;

struct Cluster {
    script: Child,
    folder: tempfile::TempDir,
    workspace: Workspace,
}

impl Cluster {
    /// `None` if the test has been skipped because Slurm is not installed.
    fn start() -> Option<Self> {
        can_run(&[Need::Slurm, Need::Bash]).then_some(())?;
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
            workspace: Workspace::new(),
        })
    }

    fn with_slurm_conf(&self, mut command: Command) -> Command {
        command.env("SLURM_CONF", self.folder.path().join("slurm.conf"));
        command
    }

    #[track_caller]
    fn run(&self, line: &str, code: i32) -> Printed {
        expect(
            &mut self.with_slurm_conf(self.workspace.command(line)),
            code,
        )
    }

    fn slurm_command(&self, line: &str) -> String {
        let words = shlex::split(line).unwrap();
        expect(
            self.with_slurm_conf(Command::new(&words[0]))
                .args(&words[1..]),
            0,
        )
        .stdout
    }

    /// Writes a suite of one trial, whose fuzzer pauses at the number of programs set by `allow`.
    fn with_gated_suite(self) -> Self {
        self.workspace.script("fuzz", "while [ $(cat out/trials/*/1/records.jsonl | wc -l) -ge $(cat allowed) ]; do sleep 0.1; done\necho \"fn f$1() {}\"");
        self.workspace.write("suite.toml", "trials = 1\nbudget.programs = 40\ncorpus.sample = 1\nslurm.cpus = 2\n[[fuzzer]]\nkind = 'command'\ncommand = './fuzz {seed}'");
        self
    }

    fn allow(&self, programs: usize) {
        self.workspace.write("allowed", programs.to_string());
    }

    fn wait_for(&self, programs: usize) {
        wait_until(|| self.workspace.progress("out") >= programs);
    }

    #[track_caller]
    fn assert_as_local(&self) {
        self.workspace.run("run suite.toml --out local", 0);
        assert_eq!(
            self.workspace.records_without_timings("out"),
            self.workspace.records_without_timings("local")
        );
        assert_eq!(
            self.workspace.list("out/findings"),
            self.workspace.list("local/findings")
        );
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // `wait` closes the script's stdin, which makes it stop the cluster.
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
        .workspace
        .faulty_rustc(&[("boom", &panic_with("boom"))])
        .write("suite.toml", suite.replace("'main'", "'nowhere'"));
    assert_has(
        &cluster
            .run("run suite.toml --executor slurm --out out", 2)
            .stderr,
        "nowhere",
    );
    assert!(!cluster.workspace.path("out").exists());

    cluster.workspace.write("suite.toml", suite);
    let printed = cluster.run("run suite.toml --executor slurm --out out", 0);
    assert_has(&printed.stderr, "6/6 trials ended; 24 programs");
    let tasks = cluster
        .slurm_command("squeue --noheader --array --states=COMPLETED --format='%K %P %l %m %b'");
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

    let larger = cluster
        .workspace
        .read("suite.toml")
        .replace("programs = 4", "programs = 6");
    cluster.workspace.write("suite.toml", larger);
    assert_has(
        &cluster.run("run suite.toml --out out --extend", 0).stderr,
        "6/6 trials ended; 36 programs",
    );
    cluster.assert_as_local();
}

#[test]
fn a_run_is_detached_cancelled_and_attached_again() {
    let Some(cluster) = Cluster::start().map(Cluster::with_gated_suite) else {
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
            .current_dir(cluster.workspace.path("")),
        0,
    );
    assert_has(&cluster.run("cancel copy", 0).stderr, "cancelled 0 tasks");
    assert_has(&cluster.run("cancel out", 0).stderr, "cancelled 1 task");
    assert_eq!(cluster.slurm_command("squeue --noheader"), "");
    assert_eq!(cluster.workspace.report("out")["finished"], false);
    cluster.allow(99);
    cluster.run("attach out", 0);
    cluster.assert_as_local();
}

#[test]
fn a_task_goes_on_after_pre_emption_and_at_its_time_limit() {
    let Some(cluster) = Cluster::start().map(Cluster::with_gated_suite) else {
        return;
    };
    cluster.allow(6);
    let mut run = cluster.with_slurm_conf(
        cluster
            .workspace
            .command("run suite.toml --executor slurm --out out"),
    );
    let run = run
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    cluster.wait_for(3);
    cluster.slurm_command(
        "sbatch --partition=urgent --cpus-per-task=2 --output=/dev/null --wait --wrap=true",
    );
    cluster.allow(25);
    cluster.wait_for(20);
    // Slurm sends this signal shortly before a task's time limit.
    let task = cluster.slurm_command("squeue --noheader --states=RUNNING --format=%i");
    cluster.slurm_command(&format!("scancel --batch --signal=USR1 {task}"));
    wait_until(|| {
        cluster
            .slurm_command("squeue --noheader --format=%T")
            .contains("PENDING")
    });
    cluster.allow(99);
    let ended = run.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.success(), "{said}");
    assert_has(&said, "was cut off (PREEMPTED)");
    cluster.assert_as_local();
}

#[test]
fn a_detection_suite_gives_the_local_scores() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let suite = "trials = 2\ndetection.splits = ['vanilla']\ndetector = [{ kind = 'always' }, { kind = 'unsafe-lines' }]";
    cluster.workspace.write("suite.toml", suite);
    let printed = cluster.run("run suite.toml --executor slurm --out out", 0);
    assert_has(&printed.stderr, "4/4 trials ended; 112 answers");
    cluster.run("attach out", 0);
    cluster.run("run suite.toml --out local", 0);
    let [there, here] =
        ["out", "local"].map(|run| cluster.workspace.read(&format!("{run}/detection.csv")));
    assert_eq!(there, here);
}
