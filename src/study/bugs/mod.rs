//! Makes a benchmark of known bugs: a near miss of each crashing program.

mod defuse;
mod source;

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use crate::corpus::{Corpus, NearMiss, Seed, StoredEdit};
use crate::language::rust::editing::Edit;
use crate::language::rust::syntax::{self, ParsedFile};
use crate::oracle::{Internals, Oracle};
use crate::record::{EditFamily, TargetPart};
use crate::runner::{in_order, screening};
use crate::util::choice::Choice;
use crate::util::progress;
use crate::util::random::Stream;
pub use source::{crashes_in, originals_in};

const GREATEST_DISTANCE: usize = 3;
/// The number of possible edits grows with the square of a program's size.
const MOST_BYTES: usize = 16 << 10;

/// The programs that have one signature. Their near misses have one family and one distance, so
/// that results can be told apart by both.
struct Bug {
    signature: String,
    programs: Vec<Seed>,
    /// Its place among the bugs of its part, which decides the family and the distance to try first.
    turn: usize,
}

/// A corpus with a near miss of each of the `crashes` that has one on this compiler.
pub fn near_misses(mut crashes: Corpus, oracle: &Oracle, seed: u64) -> Result<Corpus> {
    let stream = Stream::new(seed).named("near misses");
    let bugs = group(&mut crashes, oracle, stream)?;
    let mut corpus = Corpus {
        skipped: crashes.skipped,
        ..Corpus::default()
    };
    let (bar, mut made) = (
        progress::items("making near misses", bugs.len() as u64),
        Vec::new(),
    );
    let work = |bug| Ok((bug, edits_for(bug, oracle, stream)?));
    in_order(
        bugs.iter(),
        (oracle.jobs(), oracle.jobs()),
        work,
        |(bug, (family, edits))| {
            for (original, edits) in bug.programs.iter().zip(edits) {
                match Edit::apply_all(&edits, &original.program.text).filter(|_| !edits.is_empty())
                {
                    Some(text) => made.push((
                        original.program.with_text(text),
                        original,
                        bug,
                        family,
                        edits,
                    )),
                    None => corpus.skip("no small edit takes its crash away"),
                }
            }
            bar.inc(1);
            Ok(())
        },
    )?;
    // Neither a seed's name nor its place tells of its original.
    made.sort_by_cached_key(|(program, ..)| program.hash());
    let count = made.len();
    made.dedup_by(|one, other| one.0 == other.0);
    (made.len()..count).for_each(|_| corpus.skip("has the near miss of another program"));
    for (number, (program, original, bug, family, edits)) in (1..).zip(made) {
        let name = format!("near-miss-{number}.rs");
        let stored = |Edit { range, text }| StoredEdit {
            start: range.start,
            end: range.end,
            text,
        };
        corpus.near_misses.push(NearMiss {
            seed: name.clone(),
            origin: original.name.clone(),
            original: original.program.clone(),
            signature: bug.signature.clone(),
            part: TargetPart::of(&bug.signature),
            family,
            edits: edits.into_iter().map(stored).collect(),
        });
        corpus.seeds.push(Seed {
            name,
            program,
            ..original.clone()
        });
    }
    Ok(corpus)
}

/// Takes the usable programs out of `crashes`, and notes there why the others are left out.
fn group(crashes: &mut Corpus, oracle: &Oracle, stream: Stream) -> Result<Vec<Bug>> {
    // A comment may say what crashes.
    for seed in &mut crashes.seeds {
        seed.program.text = syntax::without_comments(&seed.program.text);
    }
    crashes.retain("over the size limit of 16 KiB; reduce it first", |seed| {
        seed.program.text.len() <= MOST_BYTES
    });
    crashes.retain("does not parse", |seed| {
        ParsedFile::parses(&seed.program.text)
    });
    let verdicts = screening::verdicts(
        "crashing program",
        crashes.seeds.iter().map(|seed| &seed.program),
        oracle,
    )?;
    let signature = |seed: &Seed| verdicts[&seed.program.hash()].crash_signature();
    crashes.retain("does not crash this compiler", |seed| {
        signature(seed).is_some()
    });
    // Two near misses of one program would give each other the answer.
    let mut met = HashSet::new();
    crashes.retain("another revision of the same program", |seed| {
        met.insert(syntax::words(&seed.program.text).join(" "))
    });
    let mut by_signature = BTreeMap::<&str, Vec<Seed>>::new();
    for seed in std::mem::take(&mut crashes.seeds) {
        let again = oracle.judge(&seed.program, Internals::Unexpected)?.verdict;
        match signature(&seed).filter(|&first| again.crash_signature() == Some(first)) {
            Some(signature) => by_signature.entry(signature).or_default().push(seed),
            None => crashes.skip("crashes in another way each time"),
        }
    }
    let mut bugs = Vec::from_iter(by_signature);
    rand::seq::SliceRandom::shuffle(&mut *bugs, &mut stream.named("turns").rng());
    let mut turns = BTreeMap::new();
    let bug = |(signature, programs): (&str, _)| Bug {
        turn: *(turns.entry(TargetPart::of(signature)))
            .and_modify(|turn| *turn += 1)
            .or_insert(0),
        signature: signature.to_owned(),
        programs,
    };
    Ok(bugs.into_iter().map(bug).collect())
}

/// The first family, from the bug's own on, that serves the most of its programs, and the edits of
/// each. They are as many as the bug's turn asks for, or as all of the programs allow.
fn edits_for(bug: &Bug, oracle: &Oracle, stream: Stream) -> Result<(EditFamily, Vec<Vec<Edit>>)> {
    let families = EditFamily::CHOICES;
    let wanted = 1 + bug.turn / families.len() % GREATEST_DISTANCE;
    let served = |edits: &[Vec<Edit>]| edits.iter().filter(|own| !own.is_empty()).count();
    let mut best = (families[0], vec![Vec::new(); bug.programs.len()]);
    for &family in families
        .iter()
        .cycle()
        .skip(bug.turn % families.len())
        .take(families.len())
    {
        let of = |seed: &Seed| defuse::edits(&seed.program, family, wanted, oracle, stream);
        let edits = bug.programs.iter().map(of).collect::<Result<Vec<_>>>()?;
        if served(&edits) > served(&best.1) {
            best = (family, edits);
        }
        if served(&best.1) == bug.programs.len() {
            break;
        }
    }
    let distance = best.1.iter().map(Vec::len).filter(|&count| count > 0).min();
    best.1
        .iter_mut()
        .for_each(|edits| edits.truncate(distance.unwrap_or(0)));
    Ok(best)
}
