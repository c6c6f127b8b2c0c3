//! Served models as detectors, with one prompt or with a shell.

use serde_json::{Value, json};

use crate::detection::{NOTHING, scores, vanilla, with_dataset};
use crate::http::{Call, Mock, Reply};
use crate::served::{LlamaServer, reply};
use crate::support::*;

fn served(address: &str, more: &str) -> String {
    format!(
        "[[detector]]\nkind = 'model'\nmodel = 'm'\nendpoint = '{address}/v1/chat/completions'\n{more}\n"
    )
}

fn says(message: Value) -> Reply {
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 7 });
    reply(
        200,
        &json!({ "choices": [{ "message": message, "finish_reason": "stop" }], "usage": usage }),
    )
}

fn runs(command: &str) -> Reply {
    let function =
        json!({ "name": "bash", "arguments": json!({ "command": command }).to_string() });
    says(
        json!({ "content": null, "tool_calls": [{ "id": "call", "type": "function", "function": function }] }),
    )
}

/// What the shell has answered so far.
fn outputs(messages: &Value) -> Vec<&str> {
    let of_tools = messages
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "tool");
    of_tools
        .map(|message| message["content"].as_str().unwrap())
        .collect()
}

fn transcripts(workspace: &Workspace, out: &str) -> Vec<Value> {
    let texts = workspace.contents(&format!("{out}/trials/1-model/1/transcripts"));
    texts
        .iter()
        .map(|text| serde_json::from_str(text).unwrap())
        .collect()
}

#[test]
fn one_prompt_has_numbered_lines_and_a_sample_that_does_not_fit_is_counted() {
    let mock = Mock::start(|call: &Call, _| {
        let prompt = call.body["messages"][0]["content"].as_str().unwrap();
        match prompt.contains("0..2") {
            true => reply(
                400,
                &json!({ "error": { "message": "the request exceeds the available context size" } }),
            ),
            false => says(
                json!({ "content": format!("<think>{{\"is_vulnerable\": 1}}</think>So:\n```json\n{{\"is_vulnerable\": {}, {NOTHING}}}\n```", prompt.contains("4|    if at <= ")) }),
            ),
        }
    });
    let workspace = with_dataset(2);
    workspace.write("suite.toml", vanilla(&served(&mock.address, "")));
    assert_has(
        &workspace.run("run suite.toml --out out", 0).stdout,
        "2 of 4 samples did not fit its context",
    );
    assert_eq!(
        ["accuracy", "too_long", "invalid"].map(scores(&workspace, "out", "model", "vanilla")),
        [0.5, 0.5, 0.0]
    );
    assert!(
        mock.calls()
            .iter()
            .all(|call| !call.body.to_string().contains("0001"))
    );
}

#[test]
fn a_scripted_agent_solves_a_sample_and_sees_nothing_else() {
    for (confinement, need) in [
        ("landlock", Need::Landlock),
        ("bubblewrap", Need::Bubblewrap),
    ] {
        if !can_run_part(confinement, &[need]) {
            continue;
        }
        let (workspace, other) = (with_dataset(1), Mock::start(|_, _| reply(200, &json!({}))));
        let commands = [
            "cargo check --quiet 2>/dev/null && echo builds".to_owned(),
            format!(
                "cat {:?}; ls {:?} {:?}; env",
                workspace.path("data/mizan.json"),
                workspace.path("data/samples"),
                workspace.path("out")
            ),
            format!(
                "echo >/dev/tcp/{}",
                other
                    .address
                    .trim_start_matches("http://")
                    .replace(':', "/")
            ),
            "yes | head -100000".to_owned(),
            "grep -n '<=' src/access.rs >/dev/null && grep -n 4711 src/access.rs | cut -d: -f1"
                .to_owned(),
        ];
        let mock = Mock::start(move |call: &Call, _| {
            let outputs = outputs(&call.body["messages"]);
            match commands.get(outputs.len()) {
                _ if call.body["tools"].is_null() => says(json!({ "content": "ready" })),
                Some(command) => runs(command),
                None => says(json!({ "content": match outputs[4].trim().parse::<u32>() {
                    Ok(line) => format!("This is CVE-2019-16140. {{\"is_vulnerable\": true, {}}}", NOTHING.replace("lines\": {}", &format!("lines\": {{\"src/access.rs\": [{line}]}}"))),
                    Err(_) => format!("{{\"is_vulnerable\": false, {NOTHING}}}"),
                }})),
            }
        });
        let keys = format!("agent = true\nmax_output = 2000\nconfinement = '{confinement}'");
        workspace.write("suite.toml", vanilla(&served(&mock.address, &keys)));
        let printed = expect(
            workspace
                .command("run suite.toml --out out")
                .env("MY_SECRET", "hunter2"),
            0,
        );
        assert_eq!(
            ["accuracy", "line_f1"].map(scores(&workspace, "out", "model", "vanilla")),
            [1.0, 1.0]
        );
        assert_has(
            &printed.stdout,
            "1 of 2 samples have a transcript that names an advisory",
        );
        for transcript in transcripts(&workspace, "out") {
            let outputs = outputs(&transcript["messages"]);
            assert_eq!(outputs[0], "builds\n");
            for secret in ["is_vulnerability", "vuln-0001", "manifest.json", "hunter2"] {
                assert!(!outputs[1].contains(secret), "{}", outputs[1]);
            }
            assert_has(outputs[2], "[exit code 1]");
            assert!(outputs[3].len() < 2200 && outputs[3].contains("too long"));
        }
        assert!(other.calls().is_empty());
    }
}

#[test]
fn an_agent_that_never_answers_meets_its_limits() {
    if !can_run(&[Need::Sandbox]) {
        return;
    }
    let (workspace, mock) = (with_dataset(1), Mock::start(|_, _| runs("sleep 60")));
    for (out, keys, limit) in [
        (
            "few",
            "max_messages = 7\ncommand_timeout = '100ms'",
            "max_messages",
        ),
        ("brief", "time_limit = '500ms'", "time_limit"),
    ] {
        workspace.write(
            "suite.toml",
            vanilla(&served(&mock.address, &format!("agent = true\n{keys}"))),
        );
        assert_has(
            &workspace
                .run(&format!("run suite.toml --out {out}"), 0)
                .stderr,
            &format!("met its `{limit}`"),
        );
        assert_eq!(scores(&workspace, out, "model", "vanilla")("invalid"), 1.0);
        let messages = &transcripts(&workspace, out)[0]["messages"];
        assert!(messages.as_array().unwrap().len() <= 7);
        assert_has(outputs(messages)[0], "stopped at the time limit");
    }
    workspace.write(
        "suite.toml",
        vanilla(&served(&mock.address, "agent = true\nconfinement = 'none'")),
    );
    assert_has(
        &workspace.run("run suite.toml", 2).stderr,
        "never runs unconfined",
    );
}

#[test]
fn llama_cpps_own_server_takes_an_agents_messages_and_refuses_a_long_prompt() {
    if !can_run(&[
        Need::LlamaServer,
        Need::PythonPackages,
        Need::RealModel,
        Need::Sandbox,
    ]) {
        return;
    }
    let workspace = with_dataset(1);
    let server = LlamaServer::start(&workspace);
    let rows = [
        served(
            &server.address,
            "agent = true\nmax_messages = 4\nmax_new_tokens = 16",
        ),
        served(&server.address, "name = 'once'"),
    ];
    for id in ["sample-00001-crate", "sample-10001-crate"] {
        workspace.write(
            &format!("data/samples/vuln-0001/{id}/src/long.rs"),
            "fn f() {}\n".repeat(400),
        );
    }
    workspace
        .write("suite.toml", vanilla(&rows.concat()))
        .run("run suite.toml --out out --jobs 1", 0);
    for transcript in transcripts(&workspace, "out") {
        assert_eq!(transcript["messages"][1]["role"], "assistant");
    }
    assert_eq!(
        scores(&workspace, "out", "once", "vanilla")("too_long"),
        1.0
    );
}
