//! Searches for the edits that take the crash out of one program.

use anyhow::Result;
use rand::seq::SliceRandom;

use crate::language::rust::editing::{Edit, near_misses};
use crate::language::rust::syntax::ParsedFile;
use crate::oracle::{Internals, Oracle};
use crate::record::{EditFamily, Program};
use crate::util::choice::Choice;
use crate::util::random::Stream;

/// How many edits of one family are tried on a program.
const MOST_TRIES: usize = 60;

/// Up to `wanted` edits at different places. With any one or more of them, the program parses and
/// does not break the compiler, so a fuzzer has to make up for them all.
pub fn edits(
    program: &Program,
    family: EditFamily,
    wanted: usize,
    oracle: &Oracle,
    stream: Stream,
) -> Result<Vec<Edit>> {
    let mut untried = near_misses::edits(family, &ParsedFile::new(&program.text)?);
    untried.shuffle(&mut stream.named(&program.hash()).named(family.name()).rng());
    let mut chosen = Vec::<Edit>::new();
    'edits: for edit in untried.into_iter().take(MOST_TRIES) {
        let touches = |other: &Edit| {
            edit.range.start <= other.range.end && other.range.start <= edit.range.end
        };
        if chosen.iter().any(touches) {
            continue;
        }
        for subset in 0..1 << chosen.len() {
            let others = chosen
                .iter()
                .enumerate()
                .filter(|(at, _)| subset >> at & 1 == 1);
            let together = Vec::from_iter(others.map(|(_, other)| other).chain([&edit]).cloned());
            if !is_defused(program, &together, oracle)? {
                continue 'edits;
            }
        }
        chosen.push(edit);
        if chosen.len() == wanted {
            break;
        }
    }
    Ok(chosen)
}

fn is_defused(program: &Program, edits: &[Edit], oracle: &Oracle) -> Result<bool> {
    let Some(text) = Edit::apply_all(edits, &program.text).filter(|text| ParsedFile::parses(text))
    else {
        return Ok(false);
    };
    let judged = oracle.judge(&program.with_text(text), Internals::Expected)?;
    Ok(judged.verdict.outcome.is_answer())
}
