//! A program that links the library: examples/own_fuzzer.rs.

use std::process::Command;

use object::{Object, ObjectSymbol};

use crate::support::*;

/// The example's binary in place of clozebench's, in the same workspace.
fn example(workspace: &Workspace, line: &str) -> Command {
    let stock = workspace.command(line);
    let mut command = Command::new(example_binary());
    command
        .args(stock.get_args())
        .envs(
            stock
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .current_dir(workspace.path(""));
    command
}

#[test]
fn the_example_adds_a_fuzzer() {
    // `cargo test` builds the example, unless it is told which tests to build.
    if !can_run(&[Need::ExampleBinary]) {
        return;
    }
    let workspace = Workspace::new();
    workspace.write("seeds/a.rs", "fn a() {}\nfn b() { a() }\nfn c() {}\n");
    workspace.write(
        "suite.toml",
        "trials = 1\ncorpus.source = 'seeds'\n[[fuzzer]]\nkind = 'drop-a-line'",
    );
    expect(&mut example(&workspace, "run suite.toml --out out"), 0);
    // The stock clozebench can read the results, though it cannot run this kind of fuzzer.
    let trial = &workspace.report("out")["trials"][0];
    assert_eq!(
        (&trial["accepted"], &trial["rejected"]),
        (&2.into(), &1.into())
    );
    assert_has(&workspace.run("run suite.toml", 2).stderr, "drop-a-line");
}

#[test]
fn a_generator_gets_its_settings_and_its_feedback_also_after_a_resume() {
    if !can_run(&[Need::ExampleBinary]) {
        return;
    }
    let workspace = Workspace::new();
    let suite = |wrapper: &str| {
        format!(
            "trials = 1\nbudget.programs = 40\ncorpus.sample = 1\ncompiler.emit = 'metadata'\n[[fuzzer]]\nname = 'nest'\nkind = 'nest'\n{wrapper}"
        )
    };
    workspace.write("suite.toml", suite("sweep.wrapper = ['Box', 'Missing']"));
    expect(&mut example(&workspace, "run suite.toml --out out"), 0);
    let depth = |wrapper: &str, index: u64| {
        let program = workspace
            .run(&format!("show out 'nest wrapper={wrapper}' 1 {index}"), 0)
            .stdout;
        program.matches(&format!("{wrapper}<")).count()
    };
    // rustc accepts each of the first 32 with `Box`, and none with a type that does not exist.
    assert_eq!(
        [depth("Box", 31), depth("Box", 32), depth("Missing", 32)],
        [1, 33, 1]
    );

    let (whole, folder) = (
        workspace.records_without_timings("out"),
        "out/trials/1-nest-wrapper-box/1",
    );
    let records = workspace.read(&format!("{folder}/records.jsonl"));
    workspace.write(
        &format!("{folder}/records.jsonl"),
        String::from_iter(records.split_inclusive('\n').take(35)),
    );
    std::fs::remove_file(workspace.path(&format!("{folder}/end.json"))).unwrap();
    expect(
        &mut example(&workspace, "run suite.toml --out out --resume"),
        0,
    );
    assert_eq!(workspace.records_without_timings("out"), whole);

    for (keys, line, message) in [
        (
            "wrapper = 'Vec'",
            "--out out --resume",
            "the suite has changed",
        ),
        ("wrapper = 3", "", "suite.toml:8: `wrapper` is not valid"),
        ("corpus = 'tutorial'", "", "for a fuzzer that uses no seeds"),
        ("wraper = 'Vec'", "", "did you mean `wrapper`?"),
    ] {
        workspace.write("suite.toml", suite(keys));
        assert_has(
            &expect(
                &mut example(&workspace, &format!("run suite.toml {line}")),
                2,
            )
            .stderr,
            message,
        );
    }
}

#[test]
fn a_program_that_links_the_library_keeps_its_getrandom_and_its_environment() {
    if !can_run(&[Need::ExampleBinary]) {
        return;
    }
    let bytes = std::fs::read(example_binary()).unwrap();
    let binary = object::File::parse(&*bytes).unwrap();
    let defines = |name| {
        binary
            .symbols()
            .any(|symbol| symbol.is_definition() && symbol.name() == Ok(name))
    };
    assert!(defines("main") && !defines("getrandom"));

    let workspace = Workspace::new();
    let mut generate = example(&workspace, "generate command --count 1 --out seen -- env");
    let path = std::env::var("PATH").unwrap();
    expect(generate.env_clear().env("PATH", path), 0);
    let seen = workspace.read("seen/000000.rs");
    let names: Vec<_> = seen
        .lines()
        .filter_map(|line| Some(line.split_once('=')?.0))
        .collect();
    assert_eq!(names, ["PATH", "TMPDIR"]);

    // tree-splicer needs fixed hash keys to follow its seed, and still gets them.
    expect(
        &mut example(&workspace, "generate tree-splicer --count 20 --out linked"),
        0,
    );
    workspace.run("generate tree-splicer --count 20 --out stock", 0);
    assert_eq!(workspace.contents("linked"), workspace.contents("stock"));
}

#[test]
fn a_generator_gives_the_same_programs_under_a_deadline() {
    if !can_run(&[Need::ExampleBinary]) {
        return;
    }
    let workspace = Workspace::new();
    let hashes = |kind: &str, amount: &str| {
        let suite = format!(
            "trials = 1\nbudget.{kind} = {amount}\ncorpus.sample = 1\ncompiler.emit = 'metadata'\n[[fuzzer]]\nkind = 'nest'\nmax_programs = 34"
        );
        workspace.write("suite.toml", suite);
        expect(
            &mut example(&workspace, &format!("run suite.toml --out {kind}")),
            0,
        );
        Vec::from_iter(
            workspace
                .records(kind)
                .iter()
                .map(|record| record["hash"].clone()),
        )
    };
    // The last two programs depend on the feedback from the first 32.
    let expected = hashes("programs", "34");
    assert_eq!((expected.len(), hashes("cpu", "'1h'")), (34, expected));
}
