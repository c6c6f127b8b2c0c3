//! Models behind an endpoint: a mock for what goes wrong, and llama.cpp's real server.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::http::{Mock, Reply};
use crate::support::*;

const KEY: &str = "sk-not-to-be-stored";
const SEED: &str = "// <|fim_middle|> before\nfn f(a: u8) {} // after\n";

pub fn reply(status: u16, body: &Value) -> Reply {
    (status, String::new(), body.to_string().into())
}

pub fn fills(workspace: &Workspace, flags: &str) -> Vec<Value> {
    let mut lines = json_lines(
        &workspace
            .run(&format!("fill seed.rs --json --model m {flags}"), 0)
            .stdout,
    );
    lines.pop();
    lines
}

fn suite(address: &str, more: &str) -> String {
    format!(
        "trials = 1\nbudget.programs = 12\n[[fuzzer]]\nkind = 'cloze'\nmodel = 'm'\nendpoint = '{address}/v1/completions'\n{more}"
    )
}

#[test]
fn each_protocol_gets_its_own_form_of_request() {
    let mock = Mock::start(|call, _| match &*call.path {
        "/infill" => reply(200, &json!({ "content": "b: u8", "stop_type": "eos" })),
        "/v1/completions" => reply(
            200,
            &json!({ "choices": [{ "text": "c: u8) -> u8", "finish_reason": "length" }] }),
        ),
        _ if call.body.get("top_k").is_some() => reply(
            400,
            &json!({ "error": { "message": "Unrecognized request argument supplied: top_k" } }),
        ),
        _ => reply(
            200,
            &json!({ "choices": [{ "message": { "content": "Sure:\n```rust\nd: u8\n```" }, "finish_reason": "stop" }] }),
        ),
    });
    let workspace = Workspace::new();
    workspace.write("seed.rs", SEED);
    let ask = |ending: &str, fill: &str| {
        let (earlier, found) = (
            mock.calls().len(),
            fills(&workspace, &format!("--endpoint {}{ending}", mock.address)),
        );
        assert_eq!(
            (&found[0]["fill"], &found[0]["closed"]),
            (&json!(fill), &json!(true))
        );
        let mut bodies = mock.calls().into_iter().skip(earlier).map(|call| call.body);
        bodies
            .find(|body| body.to_string().contains("fn f(") && !body.to_string().contains("a: u8"))
            .unwrap()
    };
    let infill = ask("/infill", "b: u8");
    assert_eq!(
        (&infill["input_prefix"], &infill["input_suffix"]),
        (&json!(" before\nfn f("), &json!(") {} // after\n"))
    );
    assert_eq!(
        json!([
            infill["n_predict"],
            infill["temperature"],
            infill["top_k"],
            infill["min_p"]
        ]),
        json!([128, 0.2, 50, 0])
    );
    let completion = ask("/v1/completions --prompt qwen", "c: u8");
    assert_eq!(
        completion["prompt"],
        "<|fim_prefix|> before\nfn f(<|fim_suffix|>) {} // after\n<|fim_middle|>"
    );
    assert_eq!(
        (&completion["max_tokens"], completion.get("suffix")),
        (&json!(128), None)
    );
    assert_eq!(ask("/v1/completions", "c: u8")["prompt"], " before\nfn f(");
    assert_has(
        ask("/v1/chat/completions", "d: u8")["messages"][0]["content"]
            .as_str()
            .unwrap(),
        "fn f(<<<FILL>>>) {}",
    );
}

#[test]
fn a_run_asks_several_at_once_outlasts_a_flaky_server_and_stores_no_key() {
    static BUSY: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    let mock = Mock::start(|call, earlier| {
        if earlier == 5 {
            std::thread::sleep(Duration::from_secs(8));
        } else {
            BUSY[1].fetch_max(BUSY[0].fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_millis(200));
            BUSY[0].fetch_sub(1, Ordering::SeqCst);
        }
        match earlier {
            _ if !call.head.contains(&format!("Bearer {KEY}")) => reply(
                401,
                &json!({ "message": call.head.lines().find(|line| line.contains("Bearer")) }),
            ),
            3 => (429, "retry-after: 1\r\n".into(), Vec::new()),
            4 => reply(503, &json!({})),
            _ => reply(
                200,
                &json!({ "choices": [{ "text": format!("x{earlier} /* {KEY} */ )") }] }),
            ),
        }
    });
    let workspace = Workspace::new();
    workspace.write(
        "suite.toml",
        suite(
            &mock.address,
            "batch = 3\ntimeout = '4s'\nkey_variable = 'MY_KEY'",
        ),
    );
    let run = |key: &str, code| {
        expect(
            workspace
                .command("run suite.toml --out out")
                .env("MY_KEY", key),
            code,
        )
    };
    let refusal = run("sk-a-wrong-one", 2).stderr;
    assert!(
        refusal.contains("variable MY_KEY")
            && refusal.contains("[the key]")
            && !workspace.path("out").exists(),
        "{refusal}"
    );
    let printed = run(KEY, 0);
    assert_has(
        &printed.stdout,
        &format!("uses m on {}, which sees only the prefix", mock.address),
    );
    assert_eq!(
        (
            workspace.records("out").len(),
            BUSY[1].load(Ordering::SeqCst)
        ),
        (12, 3)
    );
    let files = walkdir::WalkDir::new(workspace.path("out"))
        .into_iter()
        .flatten()
        .flat_map(|file| std::fs::read(file.path()));
    let program = workspace.run("show out cloze 1 0", 0).stdout;
    assert_has(&program, "[the key]");
    for text in files
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .chain([printed.stdout, printed.stderr, program])
    {
        assert!(!text.contains(KEY));
    }
}

#[test]
fn a_server_that_dies_fails_its_trial_and_a_bad_address_is_refused() {
    let mock = Mock::start(|_, earlier| {
        reply(
            if earlier == 0 { 200 } else { 500 },
            &json!({ "choices": [{ "text": "" }] }),
        )
    });
    let workspace = Workspace::new();
    workspace.write(
        "suite.toml",
        suite(&mock.address, "retries = 1\n[[fuzzer]]\nkind = 'seeds'"),
    );
    assert_has(
        &workspace.run("run suite.toml --out out", 1).stdout,
        "failed 2 times",
    );
    assert_eq!(workspace.records("out").len(), 12);
    for (text, reason) in [
        (
            suite(&mock.address.replace("//", "//me:secret@"), ""),
            "must hold no key",
        ),
        (
            suite(&mock.address, "").replace("/completions", ""),
            "which protocol",
        ),
        (
            suite(&mock.address, "device = 'cpu'"),
            "`device` is up to the server",
        ),
        (
            "[[fuzzer]]\nkind = 'cloze'\nretries = 2".into(),
            "`retries` needs an `endpoint`",
        ),
    ] {
        assert_has(
            &workspace
                .write("bad.toml", text)
                .run("run bad.toml --dry-run", 2)
                .stderr,
            reason,
        );
    }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Whether llama.cpp's server has loaded its model. Until then it answers 503.
fn is_healthy(port: u16) -> std::io::Result<bool> {
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    stream.write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    Ok(reply.starts_with("HTTP/1.1 200"))
}

/// llama.cpp's server, with SmolLM2-135M in the workspace's `model.gguf`.
pub struct LlamaServer {
    pub address: String,
    _server: Running,
}

impl LlamaServer {
    pub fn start(workspace: &Workspace) -> Self {
        let mut convert = Command::new("python3");
        convert
            .arg(repository("benchmarks/peers/to_gguf.py"))
            .arg("HuggingFaceTB/SmolLM2-135M");
        // A llama.cpp built without AVX, as conda-forge's is, writes much faster in F32.
        expect(
            convert
                .arg(workspace.path("model.gguf"))
                .args(["--borrow-fim-tokens", "--precision=F32"]),
            0,
        );
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let flags = format!(
            "--host 127.0.0.1 --port {port} --parallel 1 --ctx-size 1024 --threads 1 --chat-template chatml --cache-ram 0"
        );
        let mut server = Command::new("llama-server");
        server
            .args(flags.split(' '))
            .arg("--model")
            .arg(workspace.path("model.gguf"));
        let _server = Running(
            server
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let address = format!("http://127.0.0.1:{port}");
        wait_until(|| is_healthy(port).unwrap_or(false));
        Self { address, _server }
    }
}

#[test]
fn llama_cpps_own_server_fills_holes_by_all_three_protocols() {
    if !can_run(&[Need::LlamaServer, Need::PythonPackages, Need::RealModel]) {
        return;
    }
    let workspace = Workspace::new();
    let server = LlamaServer::start(&workspace);
    let address = &server.address;

    workspace.write(
        "seed.rs",
        "let a = [71, 5];\nlet b = [71, 5];\nlet c = [71, 5];\nlet d = [0];\n",
    );
    let greedy = |ending: &str| {
        fills(
            &workspace,
            &format!("--temperature 0 --max-new-tokens 12 --endpoint {address}{ending}"),
        )
    };
    let last = greedy("/v1/completions").pop().unwrap();
    assert_eq!(
        (&last["fill"], &last["closed"]),
        (&json!("71, 5"), &json!(true))
    );
    // The same file, run in process. Without healing, the server may split a fill's start otherwise.
    let own = json_lines(&workspace.run("fill seed.rs --json --model model.gguf --prompt prefix --temperature 0 --max-new-tokens 12", 0).stdout);
    assert_eq!(own[3]["fill"], last["fill"]);
    // The server builds for /infill the prompt that we spell out for /v1/completions.
    let texts = |fills: Vec<Value>| {
        fills
            .into_iter()
            .map(|fill| fill["fill"].clone())
            .collect::<Vec<_>>()
    };
    let [built, spelled] =
        ["/infill", "/v1/completions --prompt qwen"].map(|ending| texts(greedy(ending)));
    // The server's rounding depends on its batching and its cache, so the two greedy fills can
    // diverge where two tokens are almost equally likely. Only their starts are compared.
    let start = |fill: &Value| fill.as_str().unwrap().chars().take(10).collect::<String>();
    let same = built
        .iter()
        .zip(&spelled)
        .filter(|(a, b)| start(a) == start(b));
    assert!(same.count() >= 3, "{built:?} and {spelled:?}");
    let chat = greedy("/v1/chat/completions");
    assert!(chat.len() == 4 && chat.iter().all(|fill| fill["tokens"].as_u64() > Some(0)));
}
