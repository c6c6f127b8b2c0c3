//! How much each row covers of the change that a run is aimed at.

use super::coverage::Tables;
use super::table::{Table, Unit};
use crate::analysis::union;
use crate::record::{LineSet, SourceFile};
use crate::util::text::counted;

const MOST_PLACES: usize = 20;

impl Tables<'_> {
    /// `None` if the run has no focus.
    pub fn focus(&self) -> Option<Table> {
        let (lines, info) = (
            self.coverage.focus.as_ref()?,
            self.coverage.info.focus.as_ref()?,
        );
        let mut beyond_seeds = lines.clone();
        beyond_seeds.difference_with(&self.coverage.seeds);
        let mut table = self.by_fuzzer("Coverage of the focus: median over trials (least–most)");
        for (key, heading, unit, wanted, divisor) in [
            ("focus_lines_covered", "lines", Unit::Count, lines, 1),
            ("share_of_focus", "lines, %", Unit::Share, lines, info.lines),
            (
                "focus_lines_beyond_seeds",
                "beyond the seeds",
                Unit::Count,
                &beyond_seeds,
                1,
            ),
        ] {
            let cells = self.spreads(unit, |trial| {
                Some(trial.lines.intersection_count(wanted) as f64 / divisor as f64)
            });
            table.push(key, heading, cells);
        }
        table.notes.push(format!(
            "The focus is {} of code in {}. The seeds, unchanged, cover {} of them.",
            counted(info.lines, "line"),
            self.analysis.manifest.suite.coverage.focus.join(", "),
            info.lines_covered_by_seeds,
        ));
        for (corpus, _) in self.analysis.corpora() {
            let sources = corpus.sources.join(", ");
            table.notes.push(match self.analysis.seeds_picked(corpus) {
                Some(picked) => format!("It picked {} from {sources}.", counted(picked, "seed")),
                None => format!("No seed from {sources} reaches it, so all were used."),
            });
        }
        beyond_seeds.difference_with(&union(self.unions.iter().flatten()));
        table.notes.extend(
            places(&self.coverage.table.files, &beyond_seeds)
                .map(|places| format!("No seed and no row reached {places}.")),
        );
        Some(table)
    }
}

/// Such as `a.rs:3, 7–9; b.rs:1`. `None` if there are no lines.
fn places(files: &[SourceFile], lines: &LineSet) -> Option<String> {
    let all = files
        .iter()
        .flat_map(|file| file.lines.iter().map(move |line| (&file.path, line)));
    let wanted = Vec::from_iter(
        all.enumerate()
            .filter(|&(number, _)| lines.contains(number)),
    );
    let stretches = Vec::from_iter(wanted.chunk_by(|a, b| a.0 + 1 == b.0 && a.1.0 == b.1.0));
    let (mut text, mut last_file) = (String::new(), None);
    for stretch in stretches.iter().take(MOST_PLACES) {
        let ((_, (file, first)), (_, (_, last))) = (stretch.first()?, stretch.last()?);
        text += &match last_file.replace(file) {
            Some(same) if same == file => format!(", {first}"),
            Some(_) => format!("; {file}:{first}"),
            None => format!("{file}:{first}"),
        };
        if last > first {
            text += &format!("–{last}");
        }
    }
    if let more @ 1.. = stretches.len().saturating_sub(MOST_PLACES) {
        text += &format!(", and {}", counted(more, "more place"));
    }
    (!text.is_empty()).then_some(text)
}
