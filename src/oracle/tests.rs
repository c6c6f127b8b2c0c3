//! Signatures from the output of various rustc releases. `tests/cli/oracle.rs` runs a real rustc.

use serde_json::json;

use super::message::Rules;
use super::output::Output;
use super::*;
use crate::process::{Exit, Sample};
use crate::record::Outcome;

const RULES: Rules = Rules::Current {
    program: "struct Foo; fn my_function() {}",
};

fn ice(stderr: &str) -> String {
    signature::of_ice(&Output::parse(stderr), RULES)
}

fn blank(message: &str) -> String {
    message::blank(message, RULES)
}

fn bug(message: &str, note: &str) -> String {
    let note = json!({"message": note, "level": "note"});
    json!({"message": message, "level": "error: internal compiler error", "children": [note]})
        .to_string()
}

#[test]
fn one_panic_has_one_signature_in_every_spelling() {
    let stack = "query stack during panic:\n#0 [typeck] type-checking `f`\n#1 [analysis] all\nend of query stack";
    for head in [
        "thread 'rustc' panicked at compiler/rustc_x/src/a.rs:1:2:\nno slot 3 for `Foo`",
        "thread 'rustc' (77) panicked at /rustc-dev/0a1b/compiler/rustc_x/src/a.rs:1:4:\nno slot 14 for `bar::Baz<u8>`",
        "thread 'rustc' panicked at 'no slot 0 for `T`', /rustc/0a1b/compiler/rustc_x/src/a.rs:1:6",
        "thread 'rustc' panicked at 'no slot 0 for `T`\nsays more', compiler/rustc_x/src/a.rs:1:6",
    ] {
        assert_eq!(
            ice(&format!("\n{head}\n{stack}")),
            "ice: compiler/rustc_x/src/a.rs:1: no slot _ for _ [typeck]"
        );
    }
}

#[test]
fn a_bug_is_signed_by_its_own_words_and_a_delayed_one_by_where_it_arose() {
    let panic = "thread 'rustc' panicked at compiler/rustc_errors/src/lib.rs:9:9:\nBox<dyn Any>";
    let at_once = bug("compiler/rustc_x/src/a.rs:1:2: no layout: Foo", "a note");
    assert_eq!(
        ice(&format!("{at_once}\n{panic}")),
        "ice: compiler/rustc_x/src/a.rs:1: no layout: _"
    );
    let delayed = bug(
        "left over",
        "delayed at /rustc/0a/compiler/rustc_y/src/b.rs:3:4 - disabled backtrace",
    );
    assert_eq!(ice(&delayed), "ice: compiler/rustc_y/src/b.rs:3: left over");
}

#[test]
fn the_banner_of_older_releases_is_not_the_bug() {
    let banner = bug(
        "no errors encountered even though `delay_span_bug` issued",
        "",
    );
    let delayed = bug(
        "TyKind::Error constructed but no error reported",
        "delayed at compiler/rustc_middle/src/ty/opaque_types.rs:187:25 - disabled backtrace",
    );
    let stderr = format!("{banner}\n{delayed}");
    assert_eq!(
        ice(&stderr),
        "ice: compiler/rustc_middle/src/ty/opaque_types.rs:187: TyKind::Error constructed but no error reported"
    );
    assert_eq!(
        signature::of_ice(&Output::parse(&stderr), Rules::Version1),
        "ice: unknown file: no errors encountered even though _ issued"
    );
}

#[test]
fn blanking_keeps_the_reason() {
    for (message, blanked) in [
        (
            "coerce_borrowed_pointer had no error",
            "coerce_borrowed_pointer had no error",
        ),
        ("my_function had no error", "_"),
        (
            "broken MIR in DefId(0:3 ~ a[1f]::main) (x: { y: 1 }): call dest mismatch (u8 <- Foo)",
            "broken MIR in _: call dest mismatch _",
        ),
        (
            "broken MIR in Item(DefId(0:3 ~ a::f)) (after a pass) at bb0[1]:\nField projection `x` is odd",
            "broken MIR in _: Field projection _ is odd",
        ),
        (
            "broken MIR in DefId(0:3 ~ a::f) (_1): Foo is not a subtype",
            "broken MIR in _: _",
        ),
    ] {
        assert_eq!(blank(message), blanked);
    }
}

#[test]
fn messages_that_differ_only_in_the_programs_names_blank_alike() {
    for (one, other) in [
        ("bad type: Foo", "bad type: lower"),
        ("bad type: usize", "bad type: &'a mut [u8; 3]"),
        (
            "odd MIR in DefId(0:3 ~ a[1f]::main): x",
            "odd MIR in DefId(0:91 ~ other[2e]::go): y",
        ),
        (
            "receiver T/#1 lacks an ABI",
            "receiver &dyn Tr lacks an ABI",
        ),
        ("cannot open \"a b.rs\" twice", "cannot open \"c.rs\" twice"),
        (
            "called `Result::unwrap()` on an `Err` value: A",
            "called `Result::unwrap()` on an `Err` value: b(c)",
        ),
    ] {
        assert_eq!(blank(one), blank(other));
    }
    assert_ne!(
        blank("assertion failed: a.is_empty()"),
        blank("assertion failed: b.is_empty()")
    );
    assert_ne!(
        blank("expected `A`, found nothing"),
        blank("expected `A`, found a type")
    );
}

#[test]
fn a_recursion_has_one_signature_wherever_the_stack_ends() {
    let crash = |last: &str, cycle: [&str; 2]| {
        let frame = |name: &str| format!("/any/lib/librustc_driver-1a.so({name}+0x10)[0x7f00]\n");
        let stderr = [
            &frame(last),
            "### cycle encountered after 1 frames with period 2\n",
            &cycle.map(frame).concat(),
            "### recursed 9 times\nnote: rustc unexpectedly overflowed its stack!",
        ]
        .concat();
        signature::of_crash(Some(libc::SIGSEGV), &Output::parse(&stderr), RULES)
    };
    assert_eq!(
        crash("alloc", ["fold", "walk"]),
        "crash: stack overflow in fold"
    );
    assert_eq!(
        crash("hash", ["walk", "fold"]),
        "crash: stack overflow in fold"
    );
}

#[test]
fn a_recursion_is_recognised_where_rustc_prints_only_frames() {
    let crash = |innermost: &[u32], frames: usize| {
        let offsets = innermost.iter().chain([70, 50, 60].iter().cycle());
        let lines = offsets
            .take(frames)
            .map(|offset| format!("/lib/librustc_driver-1a.so(+0x{offset})[0x7f00]\n"));
        let stderr = String::from_iter(lines);
        signature::of_crash(Some(libc::SIGSEGV), &Output::parse(&stderr), RULES)
    };
    for innermost in [&[1, 2][..], &[1, 2, 31], &[1, 2, 40, 40, 40, 60]] {
        assert_eq!(
            crash(innermost, 256),
            "crash: stack overflow in librustc_driver+0x50"
        );
    }
    assert_eq!(
        crash(&[1, 2, 31], 40),
        "crash: SIGSEGV in librustc_driver+0x31"
    );
}

#[test]
fn a_hang_is_named_after_what_stays_on_the_stack() {
    let sample = |number: u64| {
        let mut stack = vec![
            "rustc_interface::passes::analysis",
            "rustc_query_impl::query_impl::typeck::get_query",
            "<rustc_hir_typeck::FnCtxt>::check",
            "rustc_trait_selection::select",
            "rustc_middle::ty::fold",
        ];
        // Neither the first half of the run nor a passing call counts.
        if number < 45 || number.is_multiple_of(3) {
            stack.extend([
                "rustc_query_impl::query_impl::layout_of::get_query",
                "rustc_ty_utils::layout",
            ]);
        }
        Sample {
            at: std::time::Duration::from_secs(number),
            stack: stack.into_iter().map(Into::into).collect(),
            ..Sample::default()
        }
    };
    let samples = Vec::from_iter((0..100).map(sample));
    assert_eq!(
        hang::hot_spot(&samples),
        " in rustc_trait_selection [typeck]"
    );
    assert_eq!(hang::hot_spot(&[]), "");
}

#[test]
fn the_exit_status_decides() {
    let no_memory = "memory allocation of 8 bytes failed";
    let quoted = json!({"message": no_memory, "level": "error"}).to_string();
    for (exit, stderr, expected) in [
        (
            Exit::Code(0),
            "error: internal compiler error",
            Outcome::Accepted,
        ),
        (
            Exit::Code(1),
            "thread 'rustc' panicked at a.rs:1:1:",
            Outcome::Rejected,
        ),
        (Exit::Code(101), "", Outcome::Ice),
        (Exit::Code(101), &quoted, Outcome::Ice),
        (Exit::Code(139), "", Outcome::Crash),
        (Exit::Signal(libc::SIGABRT), "", Outcome::Crash),
        (Exit::Signal(libc::SIGABRT), no_memory, Outcome::OutOfMemory),
    ] {
        assert_eq!(
            classify::outcome(exit, &Output::parse(stderr)),
            expected,
            "{exit:?} {stderr}"
        );
    }
}

#[test]
fn llvms_fatal_errors_are_told_apart() {
    let broken =
        "invalid subrange count\n!7 = !DISubrange()\nrustc-LLVM ERROR: Broken module found";
    assert_eq!(ice(broken), "ice: LLVM's verifier: invalid subrange count");
    assert_eq!(
        ice("rustc-LLVM ERROR: Cannot select: t5: i64"),
        "ice: fatal error: Cannot select: _"
    );
}
