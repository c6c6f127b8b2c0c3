//! Servers as they differ: each mock refuses, and answers, what the real one does.

use serde_json::{Value, json};

use crate::http::{Call, Mock, Reply};
use crate::served::{fills, reply};
use crate::support::*;

fn suite(mock: &Mock, more: &str) -> String {
    format!(
        "trials = 1\nbudget.programs = 6\n[[fuzzer]]\nkind = 'cloze'\nmodel = 'm'\nendpoint = '{}/v1/chat/completions'\n{more}",
        mock.address
    )
}

fn chat_reply(message: Value, reason: &str) -> Reply {
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 7 });
    reply(
        200,
        &json!({ "choices": [{ "message": message, "finish_reason": reason }], "usage": usage }),
    )
}

/// One of OpenAI's reasoning models.
fn openai_reasoning(call: &Call, earlier: usize) -> Reply {
    let allowed = ["model", "messages", "seed", "max_completion_tokens"];
    match call
        .body
        .as_object()
        .unwrap()
        .keys()
        .find(|key| !allowed.contains(&key.as_str()))
    {
        Some(key) => reply(
            400,
            &json!({ "error": { "message": format!("Unsupported parameter: '{key}'") } }),
        ),
        None => chat_reply(json!({ "content": format!("x{earlier}") }), "stop"),
    }
}

#[test]
fn a_reasoning_model_of_openai_runs_and_the_report_says_what_was_not_applied() {
    let (mock, workspace) = (Mock::start(openai_reasoning), Workspace::new());
    workspace.write("suite.toml", suite(&mock, ""));
    workspace.run("run suite.toml --out out", 0);
    assert_eq!(
        mock.calls().last().unwrap().body["max_completion_tokens"],
        128 + 4096
    );
    let report = workspace
        .run("report out --format md", 0)
        .stdout
        .replace('\\', "");
    assert_has(
        &report,
        "where temperature, top_p and top_k could not be applied",
    );
    assert_has(&report, "| tokens in | tokens out |");
    for record in workspace.records("out") {
        assert_eq!(record["tokens"], json!({ "in": 100, "out": 7 }));
    }
    let trials = std::fs::read_to_string(workspace.path("out/trials.csv")).unwrap();
    assert!(
        trials.contains(",tokens_in,tokens_out") && trials.contains(",600.0,42.0"),
        "{trials}"
    );

    workspace.write("named.toml", suite(&mock, "dialect = 'openai'"));
    let refusal = workspace.run("run named.toml --out named", 2).stderr;
    assert_has(&refusal, "Unsupported parameter");
    assert_has(&refusal, "`dialect`");
}

#[test]
fn each_row_is_probed_with_its_own_settings() {
    let mock = Mock::start(
        |call, _| match call.body["temperature"].as_f64() > Some(2.0) {
            true => reply(
                400,
                &json!({ "error": { "message": "temperature is above 2" } }),
            ),
            false => chat_reply(json!({ "content": "1" }), "stop"),
        },
    );
    let first = suite(&mock, "dialect = 'openai'\n");
    let second = &first[first.find("[[").unwrap()..];
    let workspace = Workspace::new();
    workspace.write(
        "suite.toml",
        format!("{first}{second}name = 'hot'\ntemperature = 3"),
    );
    assert_has(
        &workspace.run("run suite.toml --out out", 2).stderr,
        "above 2",
    );
    assert!(mock.calls().len() == 2 && !workspace.path("out").exists());
}

#[test]
fn ollama_is_asked_raw_and_with_every_setting() {
    let mock = Mock::start(|call, _| {
        let mut body =
            json!({ "done": true, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 3 });
        match &*call.path {
            "/api/generate" => body["response"] = "b: u8".into(),
            "/api/chat" => body["message"] = json!({ "content": "c: u8", "thinking": "So." }),
            _ => return reply(404, &json!({ "error": "not this path" })),
        }
        reply(200, &body)
    });
    let workspace = Workspace::new();
    workspace.write("seed.rs", "fn f(a: u8);");
    let ask = |ending: &str| {
        let fill = fills(&workspace, &format!("--endpoint {}{ending}", mock.address)).remove(0);
        assert_eq!(
            json!([fill["closed"], fill["tokens_in"], fill["tokens"]]),
            json!([true, 9, 3])
        );
        (fill["fill"].clone(), mock.calls().pop().unwrap().body)
    };
    let (fill, body) = ask("/v1/completions --dialect ollama --prompt deepseek-coder");
    assert_eq!(
        json!([
            fill,
            body["raw"],
            body["stream"],
            body["options"]["top_k"],
            body["options"]["stop"][0]
        ]),
        json!(["b: u8", true, false, 50, "<｜end▁of▁sentence｜>"])
    );
    assert_eq!(
        body["prompt"],
        "<｜fim▁begin｜>fn f(<｜fim▁hole｜>);<｜fim▁end｜>"
    );
    let (_, body) = ask("/api/generate --prompt codegemma");
    assert_eq!(
        body["prompt"],
        "<|fim_prefix|>fn f(<|fim_suffix|>);<|fim_middle|>"
    );
    assert_eq!(body["options"]["stop"][0], "<|file_separator|>");
    let (fill, body) = ask("/api/chat");
    assert_eq!(
        json!([fill, body["options"]["num_predict"]]),
        json!(["c: u8", 128 + 4096])
    );
}

#[test]
fn reasoning_is_never_the_fill() {
    for (content, reason, expected) in [
        (
            "<think>Maybe ```rust\nno: u8\n```</think>\n\n```rust\nb: u8\n```",
            "stop",
            json!(["b: u8", true]),
        ),
        ("Maybe (no)).</think>b: u8", "stop", json!(["b: u8", true])),
        (
            "<think>Maybe ```rust\nno: u8)\n```",
            "length",
            json!(["", false]),
        ),
    ] {
        let mock = Mock::start(move |_, _| chat_reply(json!({ "content": content }), reason));
        let workspace = Workspace::new();
        workspace.write("seed.rs", "fn f(a: u8);");
        let fill = &fills(
            &workspace,
            &format!("--endpoint {}/v1/chat/completions", mock.address),
        )[0];
        assert_eq!(json!([fill["fill"], fill["closed"]]), expected);
        let body = mock.calls().pop().unwrap().body;
        assert_eq!(body["max_tokens"], 128 + 4096);
        assert_eq!(body["samplers"], json!(["temperature", "top_k", "top_p"]));
    }
}

#[test]
fn a_model_that_only_thinks_stops_its_trial_early_with_the_cause() {
    let mock = Mock::start(
        |call, earlier| match call.body["max_tokens"].as_u64() > Some(1000) {
            true => chat_reply(
                json!({ "content": format!("x{earlier}"), "reasoning_content": "So." }),
                "stop",
            ),
            false => chat_reply(
                json!({ "content": null, "reasoning_content": "So" }),
                "length",
            ),
        },
    );
    let workspace = Workspace::new();
    workspace.write("short.toml", suite(&mock, "reasoning_tokens = 100"));
    let printed = workspace.run("run short.toml --out short", 1).stdout;
    let printed = Vec::from_iter(printed.split_whitespace()).join(" ");
    assert_has(&printed, "16 of 16 answers");
    assert_has(&printed, "set `reasoning_tokens` above 100");
    assert!(mock.calls().len() < 30);
    workspace.write("suite.toml", suite(&mock, ""));
    workspace.run("run suite.toml --out out", 0);
    assert_eq!(workspace.records("out").len(), 6);
}

#[test]
fn keys_that_do_not_suit_the_address_are_refused() {
    let workspace = Workspace::new();
    for (path, line, reason) in [
        ("infill", "dialect = 'vllm'", "only the dialect `llama.cpp`"),
        ("v1/completions", "dialect = 'llamacpp'", "llama.cpp"),
        (
            "v1/completions",
            "reasoning_tokens = 9",
            "only a chat model",
        ),
        ("v1/completions", "prompt = 'chat'", "/v1/chat/completions"),
    ] {
        let text = format!(
            "[[fuzzer]]\nkind = 'cloze'\nmodel = 'm'\nendpoint = 'http://localhost/{path}'\n{line}"
        );
        workspace.write("bad.toml", text);
        assert_has(&workspace.run("run bad.toml --dry-run", 2).stderr, reason);
    }
}
