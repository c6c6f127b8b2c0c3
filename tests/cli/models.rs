//! Loading a model from the hub or a folder, and the errors when that fails.

use crate::http::Mock;
use crate::support::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn copy_model(workspace: &Workspace, name: &str) {
    for file in repository("tests/models")
        .join(name)
        .read_dir()
        .unwrap()
        .flatten()
    {
        workspace.write(
            &format!("{name}/{}", file.file_name().display()),
            std::fs::read(file.path()).unwrap(),
        );
    }
}

/// The hub's checksum: SHA-256 for a large file, and Git's own hash for a small one.
fn etag(file: &str, bytes: &[u8]) -> String {
    use sha2::Digest;
    let hash = match file.ends_with(".json") {
        true => sha1::Sha1::digest([format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat())
            .to_vec(),
        false => sha2::Sha256::digest(bytes).to_vec(),
    };
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A mock hub that serves each model of tests/models as `test/NAME`. It has only the revision
/// `COMMIT`, and requires the token `hf_secret`.
fn hub() -> Mock {
    Mock::start(|call, _| {
        let refusal = |status, code| (status, format!("x-error-code: {code}\r\n"), Vec::new());
        let ["", "test", name, "resolve", revision, file] =
            call.path.split('/').collect::<Vec<_>>()[..]
        else {
            return refusal(401, "RepoNotFound");
        };
        if name == "renamed" {
            return (
                307,
                format!("location: /test/qwen2/resolve/{revision}/{file}\r\n"),
                Vec::new(),
            );
        }
        if !call.head.contains("Bearer hf_secret") {
            return refusal(401, "GatedRepo");
        }
        match std::fs::read(repository("tests/models").join(name).join(file)) {
            _ if revision != COMMIT => refusal(404, "RevisionNotFound"),
            Ok(bytes) => (
                200,
                format!(
                    "etag: \"{}\"\r\nx-repo-commit: {COMMIT}\r\n",
                    etag(file, &bytes)
                ),
                bytes,
            ),
            Err(_) => refusal(404, "EntryNotFound"),
        }
    })
}

#[test]
fn the_hub_gives_a_pinned_revision_to_a_token_and_it_then_works_offline() {
    let (workspace, hub) = (Workspace::new(), hub());
    let fill = |flags: &str, variables: &[(&str, &str)], code| {
        let mut command = workspace.command(&format!(
            "fill embedded --sample 2 --max-new-tokens 4 {flags}"
        ));
        command
            .env("HF_HOME", workspace.path("hf"))
            .env("HF_ENDPOINT", &hub.address);
        for inherited in [
            "HF_TOKEN",
            "HF_HUB_CACHE",
            "HUGGINGFACE_HUB_CACHE",
            "HF_HUB_OFFLINE",
        ] {
            command.env_remove(inherited);
        }
        expect(command.envs(variables.iter().copied()), code)
    };
    let (token, offline) = ([("HF_TOKEN", "hf_secret")], [("HF_HUB_OFFLINE", "1")]);
    assert_has(
        &fill("--model test/llama", &[], 2).stderr,
        "`test/llama` is gated",
    );
    assert_has(
        &fill("--model nobody/llama", &token, 2).stderr,
        "no model `nobody/llama`",
    );
    assert_has(
        &fill("--model test/llama --revision v9", &token, 2).stderr,
        "at revision `v9`",
    );
    // llama's weights are split over several files, and xglm's are in PyTorch's format.
    for name in ["llama", "xglm"] {
        let pinned = format!("--model test/{name} --revision {COMMIT}");
        assert_has(&fill(&pinned, &offline, 2).stderr, "not in the cache");
        let (fills, calls) = (fill(&pinned, &token, 0).stdout, hub.calls().len());
        assert_eq!(fill(&pinned, &offline, 0).stdout, fills);
        assert_eq!(hub.calls().len(), calls);
        copy_model(&workspace, name);
        assert_eq!(fill(&format!("--model ./{name}"), &[], 0).stdout, fills);
    }
    assert!(workspace.path("hf/hub/models--test--llama").is_dir());
    // The hub redirects from a model's old name, and the token has to follow.
    fill(
        &format!("--model test/renamed --revision {COMMIT}"),
        &token,
        0,
    );
}

#[test]
fn code_llamas_sentinels_may_be_plain_pieces_of_its_vocabulary() {
    let workspace = Workspace::new();
    copy_model(&workspace, "llama");
    let fills = || {
        workspace
            .run(
                "fill embedded --sample 2 --max-new-tokens 4 --model llama",
                0,
            )
            .stdout
    };
    let as_added = fills();
    let mut tokenizer: serde_json::Value =
        serde_json::from_str(&workspace.read("llama/tokenizer.json")).unwrap();
    let added = tokenizer["added_tokens"].as_array_mut().unwrap();
    let is_sentinel =
        |token: &mut serde_json::Value| token["content"].as_str().unwrap().starts_with('▁');
    let sentinels: Vec<_> = added.extract_if(.., is_sentinel).collect();
    assert_eq!(sentinels.len(), 4);
    for token in sentinels {
        tokenizer["model"]["vocab"][token["content"].as_str().unwrap()] = token["id"].clone();
    }
    workspace.write("llama/tokenizer.json", tokenizer.to_string());
    assert_eq!(fills(), as_added);
}

#[test]
fn a_broken_model_is_refused_with_the_file_and_what_is_wrong() {
    let workspace = Workspace::new();
    let refusal = |flags: &str| {
        workspace
            .run(&format!("fill embedded --sample 1 --model {flags}"), 2)
            .stderr
    };
    for (name, file) in [
        ("qwen2", "model.safetensors"),
        ("xglm", "pytorch_model.bin"),
        ("llama", "model-00002-of-00002.safetensors"),
    ] {
        copy_model(&workspace, name);
        let path = format!("{name}/{file}");
        workspace.write(
            &path,
            &std::fs::read(workspace.path(&path)).unwrap()[..20_000],
        );
        assert_has(&refusal(name), &format!("{path} is truncated"));
        workspace.write(&path, "version https://git-lfs.github.com/spec/v1\n");
        assert_has(&refusal(name), "git lfs pull");
        std::fs::remove_file(workspace.path(&path)).unwrap();
        assert_has(&refusal(name), "has no model");
    }
    copy_model(&workspace, "starcoder2");
    assert_has(
        &refusal("starcoder2 --prompt qwen"),
        "has no token `<|fim_prefix|>`",
    );
    let config = workspace.read("starcoder2/config.json");
    for (old, new, reason) in [
        (
            "\"intermediate_size\": 20",
            "\"intermediate_size\": 21",
            "config.json asks for floats [21]",
        ),
        (
            "\"num_hidden_layers\": 2",
            "\"num_hidden_layers\": 3",
            "has no tensor `model.layers.2.",
        ),
        (
            "\"rope_type\": \"default\"",
            "\"rope_type\": \"yarn\"",
            "\"yarn\" is not supported",
        ),
        (
            "\"starcoder2\"",
            "\"renamed\"",
            "\"renamed\" is not supported",
        ),
    ] {
        workspace.write("starcoder2/config.json", config.replace(old, new));
        assert_has(&refusal("starcoder2"), reason);
    }
    let overridden = "fill embedded --sample 1 --model starcoder2 --architecture StarCoder2 --prompt prefix --json";
    assert_eq!(
        json_lines(&workspace.run(overridden, 0).stdout)
            .pop()
            .unwrap()["model"]["prefix_only"],
        true
    );
}

#[test]
fn a_bad_download_is_never_cached_and_a_bad_cached_file_is_replaced() {
    use std::sync::atomic::{AtomicUsize, Ordering};
    static BAD_ANSWERS: AtomicUsize = AtomicUsize::new(3);
    let hub = Mock::start(|call, _| {
        let file = call.path.rsplit('/').next().unwrap();
        let Ok(mut bytes) = std::fs::read(repository("tests/models/qwen2").join(file)) else {
            return (404, String::new(), Vec::new());
        };
        let head = format!(
            "etag: W/\"{}\"\r\nx-repo-commit: {COMMIT}\r\n",
            etag(file, &bytes)
        );
        let is_weights = call.head.starts_with("GET") && file.ends_with(".safetensors");
        if is_weights && BAD_ANSWERS.load(Ordering::SeqCst) > 0 {
            BAD_ANSWERS.fetch_sub(1, Ordering::SeqCst);
            *bytes.last_mut().unwrap() ^= 1;
        }
        (200, head, bytes)
    });
    let workspace = Workspace::new();
    let fill = |code| {
        let mut command =
            workspace.command("fill embedded --sample 1 --max-new-tokens 4 --model test/qwen2");
        command
            .env("HF_HUB_CACHE", workspace.path("hub"))
            .env("HF_ENDPOINT", &hub.address);
        expect(
            command
                .env("HF_HOME", workspace.path("hf"))
                .env_remove("HF_HUB_OFFLINE"),
            code,
        )
    };
    let snapshot = workspace.path(&format!("hub/models--test--qwen2/snapshots/{COMMIT}"));
    assert_has(&fill(1).stderr, "does not have the hub's checksum");
    assert!(!snapshot.join("model.safetensors").exists());
    BAD_ANSWERS.store(1, Ordering::SeqCst);
    let fills = fill(0).stdout;

    // As Hugging Face's own clients store a file: a blob, and a link to it.
    for (file, page) in [
        ("model.safetensors", "<html>502</html>"),
        ("config.json", r#"{"error":"busy"}"#),
    ] {
        workspace.write("hub/models--test--qwen2/blobs/0a", page);
        std::fs::remove_file(snapshot.join(file)).unwrap();
        std::os::unix::fs::symlink("../../blobs/0a", snapshot.join(file)).unwrap();
        assert_eq!(fill(0).stdout, fills);
        assert!(!workspace.path("hub/models--test--qwen2/blobs/0a").exists());
    }
}

#[test]
fn int8_leaves_a_gpu_alone_until_the_command_line_names_a_device() {
    let workspace = Workspace::new();
    copy_model(&workspace, "qwen3");
    workspace.write(
        "suite.toml",
        "trials = 1\nbudget.programs = 2\n[[fuzzer]]\nkind = 'cloze'\nmodel = 'qwen3'\nprecision = 'int8'\nkeep_unclosed = true\nmax_new_tokens = 4",
    );
    let refusal = workspace
        .run("run suite.toml --dry-run --device metal", 2)
        .stderr;
    assert_has(&refusal, "no `metal` support");
    workspace.run("run suite.toml --out out", 0);
    let report = workspace.run("report out --format md", 0).stdout;
    assert_has(&report, "qwen3 on cpu");
    assert_has(&report, "on the slower path that fills one hole at a time");
}
