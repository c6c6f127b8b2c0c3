//! Detection suites: what detectors are shown, and how their answers are scored.

use serde_json::{Value, json};

use crate::support::*;

pub const CONTROLS: &str = "[[detector]]\nkind = 'always'\n[[detector]]\nkind = 'unsafe-lines'\n";
pub const NOTHING: &str = r#""cwe_type": [], "vulnerable_functions": {}, "vulnerable_lines": {}"#;

/// A data set with RustMizan's leaks. Each of its `advisories` has a pair of crates, with two Rust files and a
/// path dependency. The line with `4711` is labelled.
pub fn with_dataset(advisories: usize) -> Workspace {
    let (workspace, mut index) = (Workspace::new(), Vec::new());
    workspace.write(
        "data/samples/deps/helper/Cargo.toml",
        "[package]\nname = 'helper-17'\nversion = '1.0.0'\ndescription = 'vulnerable'",
    );
    workspace.write(
        "data/samples/deps/helper/src/lib.rs",
        "pub struct Outside; impl Outside { pub fn shared(&self) -> usize { 0 } }",
    );
    workspace.write("data/samples/deps/helper/CHANGELOG.md", "vulnerable");
    for number in 1..=advisories {
        let samples = [true, false].map(|is_vulnerable| {
            let (digit, word) = if is_vulnerable { (0, "vulnerable") } else { (1, "patched") };
            let name = format!("sample-{digit}{number:04}-crate");
            let (id, bound) = (format!("vuln-{number:04}/{name}"), if is_vulnerable { "<=" } else { "<" });
            let manifest = format!(
                "# {word}\r\n[package]\r\nname = '{name}'\r\nversion = '0.1.{digit}'\r\nedition = '2021'\r\ndescription = '{word}'\r\n\
                 [dependencies]\r\nhelper-17 = {{ version = '1', path = '../../deps/helper' }}"
            );
            let access = format!(
                "\u{feff}// Reads a byte.\r\npub fn fetch<T: Copy + Send>(bytes: &[T], at: usize) -> Option<T> {{\r\n    for _ in 0..{number} {{}}\r\n    \
                 if at {bound} bytes.len() {{\r\n        return Some(unsafe {{ *bytes.get_unchecked(at % 4711) }});\r\n    }}\r\n    None\r\n}}\r\n"
            );
            let main = format!("fn main() {{\n    let first = {}::access::fetch(&[1], 0);\n    drop(first);\n}}\n", name.replace('-', "_"));
            for (path, text) in [
                ("Cargo.toml", &*manifest),
                ("README.md", word),
                ("src/lib.rs", "pub mod access;\npub fn shared() -> usize {\n    helper_17::Outside.shared()\n}\n"),
                ("src/access.rs", &access),
                ("src/main.rs", &main),
            ] {
                workspace.write(&format!("data/samples/{id}/{path}"), text);
            }
            let mut sample = json!({ "path_to_crate": id, "is_vulnerability": is_vulnerable });
            if is_vulnerable {
                sample["cwe_type"] = json!(["CWE-125"]);
                sample["vulnerable_functions"] = json!({ "src/access.rs": ["fn fetch<T: Copy + Send>(bytes: &[T], at: usize) -> Option<T>"] });
                sample["vulnerable_lines"] = json!({ "src/access.rs": [5] });
            }
            sample
        });
        index.push(json!({ "id": format!("vuln-{number:04}"), "code_samples": samples }));
    }
    workspace.write(
        "data/mizan.json",
        json!({ "vulnerabilities": index }).to_string(),
    );
    workspace
}

pub fn vanilla(more: &str) -> String {
    format!("[detection]\ndataset = 'data'\nsplits = ['vanilla']\n{more}\n")
}

/// The line of `detection.csv` for all levels.
pub fn scores(
    workspace: &Workspace,
    out: &str,
    detector: &str,
    split: &str,
) -> impl Fn(&str) -> f64 + use<> {
    let mut rows = csv_rows(&workspace.read(&format!("{out}/detection.csv"))).into_iter();
    let row = rows
        .find(|row| [&row["detector"], &row["split"], &row["level"]] == [detector, split, "all"]);
    move |key| row.as_ref().unwrap()[key].parse().unwrap()
}

fn command(name: &str) -> String {
    format!("[[detector]]\nname = '{name}'\nkind = 'command'\ncommand = './{name} {{dir}}'\n")
}

/// A detector that calls a sample vulnerable if the shell's `test` holds in its folder.
fn verdict_by(workspace: &Workspace, name: &str, test: &str) -> String {
    workspace.script(name, &format!("cd \"$1\"; if {test}; then v=true; else v=false; fi\necho '{{\"is_vulnerable\": '$v', {NOTHING}}}'"));
    command(name)
}

#[test]
fn no_name_and_no_insertion_tells_the_label_unless_the_protocol_is_the_published_one() {
    let workspace = with_dataset(1);
    let rows = [
        verdict_by(
            &workspace,
            "names",
            "(pwd; find ..; find .. -type f -exec cat {} +) | grep -Eq 'sample[-_]0|vuln|helper.17|0\\.1\\.1'",
        ),
        verdict_by(&workspace, "insertions", "grep -rq var_1 src"),
        verdict_by(&workspace, "builds", "cargo check --quiet"),
    ];
    let suite = |protocol: &str| {
        format!(
            "[detection]\ndataset = 'data'\nsplits = ['benign']\nprotocol = '{protocol}'\n{}",
            rows.concat()
        )
    };
    workspace
        .write("suite.toml", suite("leak-free"))
        .run("run suite.toml --out own", 0);
    let said = |out: &str, row: &str| {
        let answers = json_lines(&workspace.read(&format!("{out}/trials/{row}/1/answers.jsonl")));
        Vec::from_iter(
            answers
                .iter()
                .map(|record| record["answer"]["is_vulnerable"].as_bool().unwrap()),
        )
    };
    assert_eq!(
        ["1-names", "2-insertions", "3-builds"].map(|row| said("own", row)),
        [[false; 2], [true; 2], [true; 2]]
    );

    let printed = workspace
        .write("suite.toml", suite("published"))
        .run("run suite.toml --out published", 0);
    assert_eq!(
        scores(&workspace, "published", "insertions", "benign")("accuracy"),
        1.0
    );
    assert_has(
        &workspace.read("published/report.html"),
        "sample_00001_crate",
    );
    assert_has(&printed.stdout, "An invalid answer costs no recall");
    assert_has(
        &workspace.run("compare own published", 4).stdout,
        "The protocol was leak-free",
    );
}

#[test]
fn labels_follow_the_code_through_every_split_and_what_breaks_is_rolled_back() {
    let workspace = with_dataset(2);
    // It knows the code by its literal, and copies the signature from the file.
    workspace.script("oracle", r#"cd "$1"; grep -q '<=' src/access.rs || { echo '{"is_vulnerable": false, "cwe_type": [], "vulnerable_functions": {}, "vulnerable_lines": {}}'; exit; }
line=$(grep -n 4711 src/access.rs | cut -d: -f1)
signature=$(grep -v '^ *//' src/access.rs | tr '\n' ' ' | cut -d'{' -f1)
echo '{"is_vulnerable": true, "cwe_type": ["CWE-125"], "vulnerable_functions": {"./src/access.rs": ["'"$signature"'"]}, "vulnerable_lines": {"'"$1"'/src/access.rs": ['$line']}}'"#);
    workspace.write(
        "suite.toml",
        format!(
            "detection.dataset = 'data'\n{}{CONTROLS}",
            command("oracle")
        ),
    );
    workspace.run("run suite.toml --out out", 0);
    for split in ["vanilla", "benign", "malignant", "rust-specific"] {
        let score = scores(&workspace, "out", "oracle", split);
        assert_eq!(
            [
                "samples",
                "accuracy",
                "cwe_f1",
                "function_f1",
                "line_f1",
                "pairs_right"
            ]
            .map(score),
            [4.0, 1.0, 1.0, 1.0, 1.0, 1.0],
            "{split}"
        );
    }
    // `shared` is also a method of the dependency, so it cannot be renamed. `fetch` is, in both files.
    let report = workspace.report("out");
    let renaming = find(
        &report["operators"],
        &[("operator", json!("benign-rename-fn"))],
    );
    assert_eq!(
        (&renaming["changed"], &renaming["rolled_back"]),
        (&json!(4), &json!(4))
    );
    workspace.run("export out --out seen", 0);
    let sample = format!("seen/benign/{}/src", workspace.list("seen/benign")[0]);
    assert!(
        !workspace
            .read(&format!("{sample}/main.rs"))
            .contains("fetch")
    );
    assert_has(&workspace.read(&format!("{sample}/lib.rs")), "fn shared");
}

fn answer(sample: &str, is_vulnerable: bool, function: &str, lines: &[i64]) -> Value {
    json!({
        "sample": sample, "is_vulnerable": is_vulnerable, "cwe_type": ["CWE-125"],
        "vulnerable_functions": { "src/access.rs": [function] }, "vulnerable_lines": { "src/access.rs": lines },
    })
}

#[test]
fn each_protocol_scores_a_file_of_answers_as_worked_out_by_hand() {
    let workspace = with_dataset(3);
    let exact = "fn fetch<T: Copy + Send>(bytes: &[T], at: usize) -> Option<T>";
    let answers = [
        answer("vuln-0001/sample-00001-crate", true, exact, &[5, 5, 6]),
        answer("sample-10001-crate", false, exact, &[]),
        answer(
            "sample-00002-crate",
            true,
            &format!("pub  {exact} {{"),
            &[4],
        ),
        answer("sample-10002-crate", true, "fetch", &[5]),
        json!({ "sample": "sample-00003-crate", "answer": "I would rather not say." }),
    ];
    workspace.write(
        "answers.jsonl",
        format!(
            "\u{feff}{}",
            answers.map(|line| format!("{line}\r\n\r\n")).concat()
        ),
    );
    let row = "[[detector]]\nkind = 'answers'\npath = 'answers.jsonl'";
    let keys = [
        "accuracy",
        "cwe_f1",
        "function_f1",
        "line_f1",
        "balanced_accuracy",
        "pairs_right",
        "line_success",
        "invalid",
    ];
    for (protocol, expected) in [
        (
            "leak-free",
            [
                3.0 / 6.0,
                4.0 / 7.0,
                4.0 / 7.0,
                2.0 / 7.0,
                0.5,
                1.0 / 3.0,
                1.0 / 3.0,
                2.0 / 6.0,
            ],
        ),
        (
            "published",
            [
                3.0 / 6.0,
                4.0 / 6.0,
                2.0 / 6.0,
                2.0 / 6.0,
                0.5,
                1.0 / 3.0,
                1.0 / 3.0,
                2.0 / 6.0,
            ],
        ),
    ] {
        workspace.write(
            "suite.toml",
            vanilla(&format!("protocol = '{protocol}'\n{row}")),
        );
        workspace.run(&format!("run suite.toml --out {protocol}"), 0);
        assert_eq!(
            keys.map(scores(&workspace, protocol, "answers", "vanilla")),
            expected,
            "{protocol}"
        );
    }

    for (text, advice) in [
        (
            "\n{\"sample\": \"sample-00001-crat\"}",
            "answers.jsonl:2: the data set has no sample",
        ),
        (
            "{\"sample\": \"sample-00001-crate\"}\n{\"sample\": \"sample-00001-crate\"}",
            "answered twice",
        ),
        (
            "{\"sample\": \"sample-00001-crate\"}\n{oops",
            "answers.jsonl:2:",
        ),
    ] {
        assert_has(
            &workspace
                .write("answers.jsonl", text)
                .run("run suite.toml --out bad", 2)
                .stderr,
            advice,
        );
    }
}

#[test]
fn a_good_detector_beats_the_controls_and_its_loss_is_a_regression() {
    let workspace = with_dataset(12);
    let run = |out: &str, test: &str| {
        let suite = format!(
            "trials = 2\n{}",
            vanilla(&(verdict_by(&workspace, "mine", test) + CONTROLS))
        );
        workspace
            .write("suite.toml", suite)
            .run(&format!("run suite.toml --out {out}"), 0)
            .stdout
    };
    assert_has(
        &run("good", "grep -q '<=' src/access.rs"),
        "mine is better than every control in balanced accuracy.",
    );
    assert_has(&run("bad", "true"), "mine is no better than a control");
    // All 12 advisories favour it: 2 of the 4,096 swaps are as extreme, and Holm's correction is over four tasks.
    let report = workspace.report("good");
    assert_eq!(
        find(
            &report["controls"],
            &[("metric", json!("balanced_accuracy"))]
        )["p"],
        4.0 * 2.0 / 4096.0
    );
    assert_has(
        &workspace.run("compare good bad", 3).stdout,
        "verdict: regressed",
    );
    assert_has(
        &workspace
            .run("compare bad good --metric pairs_right", 0)
            .stdout,
        "verdict: improved",
    );
    assert_has(
        &workspace.run("compare good good --json", 0).stdout,
        "\"verdict\":\"equivalent\"",
    );
    assert_has(
        &workspace.run("findings good", 2).stderr,
        "holds a detection run",
    );

    for (format, part) in [
        ("md", "| detector | split |"),
        ("latex", "\\label{tab:scores}"),
        (
            "csv",
            "detector,trial,split,level,samples,accuracy,cwe_f1,function_f1,line_f1",
        ),
    ] {
        assert_has(
            &workspace
                .run(&format!("report good --format {format}"), 0)
                .stdout,
            part,
        );
    }
    for format in ["svg", "pgfplots", "parquet"] {
        workspace.run(&format!("report good --format {format} --out {format}"), 0);
    }
    let page = workspace.read("good/report.html");
    assert_has(
        &page,
        "<i>3</i><u>5</u><mark>        return Some(unsafe { *bytes",
    );
    assert_has(&page, "fetch&lt;T");
    assert!(
        !workspace
            .run("report good --format html --no-programs", 0)
            .stdout
            .contains("get_unchecked")
    );
}

#[test]
fn a_resume_asks_only_what_is_missing_and_refuses_other_data() {
    let workspace = with_dataset(3);
    let log = workspace.path("asked");
    workspace.write(
        "suite.toml",
        vanilla(&verdict_by(&workspace, "mine", &format!("echo >>{log:?}"))),
    );
    workspace.run("run suite.toml --out out --jobs 2", 0);
    let (whole, path) = (
        workspace.read("out/detection.csv"),
        "out/trials/1-mine/1/answers.jsonl",
    );
    let answers = workspace.read(path);
    let two_and_a_bit = answers.match_indices('\n').nth(1).unwrap().0 + 20;
    workspace.write(path, &answers[..two_and_a_bit]);
    assert_has(
        &workspace.run("report out", 2).stderr,
        "one line for each sample",
    );
    std::fs::remove_file(workspace.path("out/trials/1-mine/1/end.json")).unwrap();
    assert_has(&workspace.run("report out", 0).stdout, "unfinished");
    workspace.run("run suite.toml --out out --resume --jobs 1", 0);
    assert_eq!(
        (
            workspace.read("asked").len(),
            workspace.read("out/detection.csv")
        ),
        (6 + 4, whole)
    );

    workspace.write("data/samples/vuln-0001/sample-10001-crate/src/lib.rs", "");
    assert_has(
        &workspace.run("run suite.toml --out out --resume", 2).stderr,
        "the data set has changed",
    );
}

#[test]
fn duplicates_conflicts_and_mistakes_in_a_data_set_are_reported() {
    let workspace = with_dataset(2);
    let [vulnerable, patched] = [
        "vuln-0001/sample-00001-crate",
        "vuln-0002/sample-10002-crate",
    ]
    .map(|id| format!("data/samples/{id}/src/access.rs"));
    workspace
        .write(&patched, workspace.read(&vulnerable))
        .write("suite.toml", vanilla(CONTROLS));
    assert_has(
        &workspace.run("run suite.toml --out out", 0).stdout,
        "2 samples are duplicates, in 1 group with the same Rust files. The labels conflict in 1",
    );
    let index = workspace.read("data/mizan.json");
    for (from, to, advice) in [
        ("[5]", "[50]", "give a line from 1 to 8"),
        ("vuln-0001/", "../", "not below samples/"),
        ("true", "yes", "mizan.json:1:"),
    ] {
        workspace.write("data/mizan.json", index.replace(from, to));
        assert_has(&workspace.run("run suite.toml --dry-run", 2).stderr, advice);
    }
    for (suite, advice) in [
        (
            "[detection]\nsplits = ['bening']\n[[detector]]\nkind = 'always'",
            "did you mean `benign`?",
        ),
        (
            "[[detector]]\nkind = 'always'\n[[fuzzer]]\nkind = 'splice'",
            "is for a suite of fuzzers",
        ),
        (
            "[[detector]]\nkind = 'model'\nmodel = 'a/b'\nagent = true",
            "only a served model can be an agent",
        ),
    ] {
        assert_has(
            &workspace
                .write("suite.toml", suite)
                .run("run suite.toml", 2)
                .stderr,
            advice,
        );
    }
}

#[test]
fn the_ready_suite_runs_with_no_checkout_and_even_random_weights_give_valid_answers() {
    let workspace = Workspace::new();
    workspace.run("init detection", 0);
    let suite = workspace
        .read("suite.toml")
        .replace("temperature = 0", "prompt = 'prefix'")
        .replace("128", "48");
    for file in ["config.json", "model.safetensors", "tokenizer.json"] {
        let contents = std::fs::read(repository("tests/models/qwen2").join(file)).unwrap();
        match file {
            "config.json" => workspace.write(
                "tiny/config.json",
                String::from_utf8(contents).unwrap().replace("1024", "1800"),
            ),
            _ => workspace.write(&format!("tiny/{file}"), contents),
        };
    }
    let printed = workspace
        .write("suite.toml", suite)
        .run("run suite.toml --out out --model tiny", 0);
    assert_has(&printed.stdout, "model-labelled");
    for split in workspace.report("out")["mutation"].as_array().unwrap() {
        assert_eq!(
            [&split["samples"], &split["changed"], &split["unchecked"]],
            [28, 28, 0],
            "{split}"
        );
    }
    assert_eq!(
        scores(&workspace, "out", "always", "malignant")("accuracy"),
        0.5
    );
    let answers = json_lines(&workspace.read("out/trials/1-smollm2/1/answers.jsonl"));
    let count = |outcome: &str| {
        answers
            .iter()
            .filter(|record| record["outcome"] == outcome)
            .count()
    };
    assert!(
        count("answered") > 0 && count("too-long") > 0 && count("invalid") == 0,
        "{}",
        printed.stdout
    );
    assert_has(&printed.stdout, "did not fit its context");
}

#[test]
fn neither_constant_cwes_nor_failing_pass_for_skill() {
    let workspace = with_dataset(12);
    let constant = NOTHING.replacen("[]", "[\"CWE-125\"]", 1);
    workspace
        .script(
            "constant",
            &format!("echo '{{\"is_vulnerable\": true, {constant}}}'"),
        )
        .script("broken", "exit 1");
    let rows = [
        "protocol = 'published'\n",
        &command("constant"),
        &command("broken"),
        CONTROLS,
    ];
    let printed = workspace
        .write("suite.toml", vanilla(&rows.concat()))
        .run("run suite.toml --out out", 0);
    // RustMizan's rule gives a detector that never answers a perfect F1.
    assert_eq!(
        scores(&workspace, "out", "broken", "vanilla")("line_f1"),
        1.0
    );
    assert_has(&printed.stdout, "constant is no better than a control");
    assert_has(&printed.stdout, "broken is no better than a control");
}

#[test]
fn one_samples_dependency_leaves_nothing_behind_for_the_next() {
    let workspace = with_dataset(1);
    let helper = "data/samples/deps/helper";
    workspace.write(&format!("{helper}/build.rs"), "compile_error!(\"broken\");");
    workspace.write(
        "suite.toml",
        format!("[detection]\ndataset = 'data'\nsplits = ['benign']\n{CONTROLS}"),
    );
    assert_has(
        &workspace.run("run suite.toml --out first", 0).stdout,
        "Left unmutated: 2 samples",
    );
    std::fs::remove_file(workspace.path(&format!("{helper}/build.rs"))).unwrap();
    workspace.run("run suite.toml --out second", 0);
    assert_eq!(workspace.report("second")["mutation"][0]["changed"], 2);
}
