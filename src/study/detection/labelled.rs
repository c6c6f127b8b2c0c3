//! A crate that is being mutated, and where its labels move.

use std::collections::BTreeMap;

use crate::corpus::dataset::{Variant, labelled_item};
use crate::language::rust::mutants::Mutant;
use crate::language::rust::signatures::{normal_form, signatures};
use crate::language::rust::syntax::Source;
use crate::record::detection::{Answer, Files};
use crate::util::text::line_of;

#[derive(Clone)]
pub struct LabelledCrate<'a> {
    pub variant: &'a Variant,
    /// Its Rust files, by path.
    pub mutants: BTreeMap<&'a str, Mutant>,
}

impl<'a> LabelledCrate<'a> {
    pub fn new(variant: &'a Variant) -> Self {
        let files = variant.package.files.iter();
        Self {
            variant,
            mutants: files
                .map(|(path, text)| (&**path, Mutant::identity(text)))
                .collect(),
        }
    }

    pub fn files(&self) -> Files {
        let mut files = self.variant.package.shown_files();
        files.extend(
            self.mutants
                .iter()
                .map(|(&path, mutant)| (path.to_owned(), mutant.text.clone())),
        );
        files
    }

    pub fn labels(&self) -> Answer {
        let (before, mut after) = (&self.variant.labels, self.variant.labels.clone());
        let both = |path: &String| (&*self.variant.package.files[path], &self.mutants[&**path]);
        for (path, lines) in &mut after.vulnerable_lines {
            let (original, mutant) = both(path);
            *lines = lines
                .iter()
                .map(|&line| carry_line(line, original, mutant))
                .collect();
            lines.sort();
            lines.dedup();
        }
        for (path, functions) in &mut after.vulnerable_functions {
            let (original, mutant) = both(path);
            let (old, new) = (signatures(original), signatures(&mutant.text));
            let lines = before
                .vulnerable_lines
                .get(path)
                .map_or(&[][..], Vec::as_slice);
            for label in functions {
                let Some(was) = labelled_item(label, &old, original, lines) else {
                    continue;
                };
                let is = new
                    .iter()
                    .find(|item| item.keyword == mutant.place_of(was.keyword));
                if let Some(is) = is.filter(|is| normal_form(&is.text) != normal_form(&was.text)) {
                    label.clone_from(&is.text);
                }
            }
        }
        after
    }
}

/// The line that has most of the tokens of `line`, and of several such, the first.
fn carry_line(line: i64, original: &str, mutant: &Mutant) -> i64 {
    let mut lengths = original.split_inclusive('\n').map(str::len);
    let start: usize = lengths.by_ref().take(line as usize - 1).sum();
    let bytes = start..start + lengths.next().unwrap_or(0);
    let source = Source::new(original);
    let mut tokens = Vec::from_iter(
        source
            .all()
            .map(|token| source.range(token).start)
            .filter(|byte| bytes.contains(byte)),
    );
    tokens.extend(tokens.is_empty().then_some(start));
    let mut votes = BTreeMap::<usize, usize>::new();
    for byte in tokens {
        *votes
            .entry(line_of(&mutant.text, mutant.place_of(byte)))
            .or_default() += 1;
    }
    let winner = votes.into_iter().rev().max_by_key(|(_, votes)| *votes);
    winner.map_or(line, |(line, _)| line as i64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::dataset::Package;
    use crate::language::rust::mutants::Operator;
    use crate::record::detection::Level;
    use crate::util::choice::Choice;
    use crate::util::random::Stream;

    /// Each labelled line is known by its literal, which no operator changes.
    const TEXT: &str = "use std::{fmt, mem};\n\n// A comment.\n#[derive(Clone, Copy)]\npub struct Cell<'a>(&'a u8);\n\n\
        pub fn other<T>(item: T) -> T where T: Copy + Send { item }\n\n\
        pub fn marked<'a, T: Copy + Send>(cell: Cell<'a>, item: T, more: impl Copy, n: u64) -> u64 {\n    \
        let mut total = n + 7001;\n    for step in 0..3 {\n        total += step * 7002;\n    }\n\n    \
        while total < 5 {\n        total += 7003;\n    }\n    if total > 9 {\n        total -= 7004;\n    } else {\n        total += 7005;\n    }\n    total + 7006\n}\n";

    #[test]
    fn every_operator_carries_the_labels_to_their_code() {
        let lines_with_a_literal = |text: &str| {
            Vec::from_iter(
                (1..)
                    .zip(text.lines())
                    .filter(|(_, line)| line.contains("700"))
                    .map(|(number, _)| number),
            )
        };
        let variant = Variant {
            id: "a".into(),
            advisory: "a".into(),
            level: Level::Function,
            labels: Answer {
                is_vulnerable: true,
                cwe_type: Vec::new(),
                vulnerable_functions: [("lib.rs".into(), vec![signatures(TEXT)[2].text.clone()])]
                    .into(),
                vulnerable_lines: [("lib.rs".into(), lines_with_a_literal(TEXT))].into(),
            },
            package: Package {
                files: [("lib.rs".into(), TEXT.into())].into(),
                ..Package::default()
            },
        };
        assert_eq!(Operator::CHOICES.len(), 28);
        for &operator in Operator::CHOICES {
            let mut labelled = LabelledCrate::new(&variant);
            let mutant = labelled.mutants["lib.rs"].then(operator, Stream::new(1));
            let mutant = mutant.unwrap_or_else(|why| panic!("{operator}: {why:?}"));
            labelled.mutants.insert("lib.rs", mutant.clone());
            let labels = labelled.labels();
            assert_eq!(
                labels.vulnerable_lines["lib.rs"],
                lines_with_a_literal(&mutant.text),
                "{operator}\n{}",
                mutant.text
            );
            let last = signatures(&mutant.text).pop().unwrap();
            assert_eq!(
                normal_form(&labels.vulnerable_functions["lib.rs"][0]),
                normal_form(&last.text),
                "{operator}"
            );
        }
    }
}
