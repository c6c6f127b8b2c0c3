//! Makes the splits. The vulnerable and the patched version of a sample go through the same operators
//! with the same draws, and a change that breaks one is taken back in both.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::Rng as _;

use super::checking::Checker;
use super::labelled::LabelledCrate;
use crate::corpus::dataset::Variant;
use crate::detector::Setting;
use crate::language::rust::mutants::Operator::{self, *};
use crate::language::rust::mutants::{Mutant, renames};
use crate::record::detection::{Mutation, Protocol, Sample, Split};
use crate::runner::in_order;
use crate::util::choice::Choice;
use crate::util::progress;
use crate::util::random::Stream;
use crate::util::text::counted;

const CUES: [Operator; 4] = [
    BenignComments,
    BenignBlocks,
    BenignRenameVar,
    BenignRenameFn,
];
/// `explicit-where` comes after its opposite, which would otherwise undo it.
const RUST_SPECIFIC: [Operator; 14] = [
    ExplicitWhereToTypeParams,
    ImplTraitToGeneric,
    ExplicitWhere,
    DeriveReorder,
    TraitBoundReorder,
    UseReorder,
    RenameLifetime,
    ArithmeticIdentity,
    OptionWrap,
    MaybeuninitWrap,
    ManuallydropWrap,
    ExplicitReturn,
    UnreachablePanic,
    RepeatedShadowing,
];
/// How often an operator is tried again without the files or the names that rustc objects to.
const RETRIES: usize = 4;

/// Every sample of every split, by split and then in the data set's order.
pub fn samples(setting: Setting) -> Result<Vec<Sample>> {
    let (suite, variants) = (setting.suite, &setting.dataset.variants);
    let unchanged = variants
        .iter()
        .filter(|_| suite.splits.contains(&Split::Vanilla));
    let mut samples = Vec::from_iter(unchanged.map(|variant| variant.sample(Split::Vanilla)));
    if suite.splits != [Split::Vanilla] {
        let groups = setting.dataset.counterparts();
        progress::remark(format_args!(
            "mutating {}, and checking each with Cargo",
            counted(variants.len(), "sample")
        ));
        let bar = progress::items("mutating", groups.len() as u64);
        let work = |group: Vec<&Variant>| mutants_of(&group, setting);
        in_order(
            groups.into_iter(),
            (setting.jobs, setting.jobs),
            work,
            |mutants| {
                samples.extend(mutants);
                bar.inc(1);
                Ok(())
            },
        )?;
    }
    samples.sort_by_cached_key(|sample| {
        (
            sample.split,
            variants.iter().position(|variant| variant.id == sample.id),
        )
    });
    Ok(samples)
}

fn operators(split: Split, layout: Operator) -> Vec<Operator> {
    let neutral = [
        RemoveComments,
        ForToWhile,
        WhileToLoop,
        IfElseReorder,
        layout,
    ];
    match split {
        Split::Vanilla => Vec::new(),
        Split::Benign => [&neutral[..], &CUES].concat(),
        Split::Malignant => [&neutral[..], &CUES.map(Operator::misleading)].concat(),
        Split::RustSpecific => RUST_SPECIFIC.into(),
    }
}

fn mutants_of(group: &[&Variant], setting: Setting) -> Result<Vec<Sample>> {
    let (suite, checker) = (setting.suite, Checker::new(setting.cargo)?);
    let originals = Vec::from_iter(group.iter().map(|variant| LabelledCrate::new(variant)));
    let mut unchecked_because = None;
    for original in &originals {
        let first_error = checker.errors(original)?.into_iter().next();
        unchecked_because = unchecked_because
            .or(first_error.map(|error| format!("{}: {error:.200}", original.variant.id)));
    }
    let stream = Stream::new(suite.seed).named("splits");
    let is_expanded =
        suite.protocol == Protocol::LeakFree && stream.named(&group[0].advisory).rng().random();
    let layout = if is_expanded {
        FormatExpanded
    } else {
        FormatCompact
    };
    let mut samples = Vec::new();
    for &split in suite
        .splits
        .iter()
        .filter(|&&split| split != Split::Vanilla)
    {
        let mut mutator = Mutator {
            checker: &checker,
            stream,
            protocol: suite.protocol,
            crates: originals.clone(),
            rolled_back: Vec::new(),
        };
        if unchecked_because.is_none() {
            mutator.apply(&operators(split, layout))?;
        }
        let names = |operators: BTreeSet<&Operator>| {
            operators
                .into_iter()
                .map(|operator| operator.name().to_owned())
                .collect()
        };
        samples.extend(mutator.crates.iter().map(|labelled| {
            Sample {
                files: labelled.files(),
                labels: labelled.labels(),
                mutation: Mutation {
                    applied: names(
                        labelled
                            .mutants
                            .values()
                            .flat_map(|mutant| &mutant.applied)
                            .collect(),
                    ),
                    rolled_back: names(mutator.rolled_back.iter().collect()),
                    unchecked_because: unchecked_because.clone(),
                },
                ..labelled.variant.sample(split)
            }
        }));
    }
    Ok(samples)
}

struct Mutator<'a> {
    checker: &'a Checker<'a>,
    stream: Stream,
    protocol: Protocol,
    /// Each of them passes `cargo check`.
    crates: Vec<LabelledCrate<'a>>,
    rolled_back: Vec<Operator>,
}

impl<'a> Mutator<'a> {
    /// Checks are slow, so operators are tried together, and told apart only if that fails.
    fn apply(&mut self, operators: &[Operator]) -> Result<()> {
        match operators {
            [] => Ok(()),
            [operator] => self.apply_where_possible(*operator),
            // Renaming functions often fails the check, so it is tried alone.
            [others @ .., last] if last.benign() == BenignRenameFn => {
                self.apply(others).and_then(|()| self.apply(&[*last]))
            }
            _ => {
                let changed = (operators.iter()).fold(self.crates.clone(), |crates, &operator| {
                    self.changed(crates, operator, &[])
                });
                if self.adopt(changed)?.is_empty() {
                    return Ok(());
                }
                let (first, second) = operators.split_at(operators.len() / 2);
                self.apply(first).and_then(|()| self.apply(second))
            }
        }
    }

    fn apply_where_possible(&mut self, operator: Operator) -> Result<()> {
        let mut objections = Vec::new();
        for _ in 0..=RETRIES {
            let errors = self.adopt(self.changed(self.crates.clone(), operator, &objections))?;
            if errors.is_empty() {
                break;
            }
            self.rolled_back.push(operator);
            if errors.iter().all(|error| objections.contains(error)) {
                break;
            }
            objections.extend(errors);
        }
        Ok(())
    }

    /// Takes `changed` for the crates, unless one of them fails. Then it returns that one's errors.
    fn adopt(&mut self, changed: Vec<LabelledCrate<'a>>) -> Result<Vec<String>> {
        for labelled in &changed {
            let errors = self.checker.errors(labelled)?;
            if !errors.is_empty() {
                return Ok(errors);
            }
        }
        self.crates = changed;
        Ok(Vec::new())
    }

    /// Applies `operator`, but not to the files or the function names that `objections` mention.
    fn changed(
        &self,
        mut crates: Vec<LabelledCrate<'a>>,
        operator: Operator,
        objections: &[String],
    ) -> Vec<LabelledCrate<'a>> {
        let mut new_names = None;
        if operator.benign() == BenignRenameFn {
            let files = crates.iter().flat_map(|labelled| labelled.mutants.values());
            let mut names = renames(files.map(|mutant| &*mutant.text), operator, self.stream);
            let words: BTreeSet<&str> = objections
                .iter()
                .flat_map(|error| error.split(|c: char| !c.is_alphanumeric() && c != '_'))
                .collect();
            names.retain(|old, new| {
                !words.contains(&**new)
                    && !objections
                        .iter()
                        .any(|error| error.contains(&format!("`{old}`")))
            });
            new_names = Some(names);
        }
        let change = |path: &str, mutant: &Mutant| match &new_names {
            Some(names) => mutant.renamed(operator, names),
            None if objections.iter().any(|error| {
                error
                    .trim_start_matches("./")
                    .starts_with(&format!("{path}:"))
            }) =>
            {
                None
            }
            None => mutant.then(operator, self.stream.named(path)).ok(),
        };
        // RustMizan inserts and renames only in vulnerable samples.
        let is_for_all = self.protocol == Protocol::LeakFree || !CUES.contains(&operator.benign());
        for labelled in crates
            .iter_mut()
            .filter(|labelled| is_for_all || labelled.variant.labels.is_vulnerable)
        {
            for (path, mutant) in &mut labelled.mutants {
                if let Some(changed) = change(path, mutant) {
                    *mutant = changed;
                }
            }
        }
        crates
    }
}
