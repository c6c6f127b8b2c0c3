//! A whole report, apart from any way of drawing it.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::figures::Figure;
use super::table::Table;
use super::{
    bugs, checkpoints, contamination, coverage, outcomes, paper, render, significance, summary,
    tables, targets,
};
use crate::analysis::{Analysis, Metric, claims};
use crate::record::FORMAT_VERSION;

/// The title of the chapter on signatures.
pub const FINDINGS: &str = "Findings";

pub struct Document {
    pub title: String,
    pub summary: Vec<String>,
    pub facts: Vec<String>,
    /// What a reader must know of the rows, whichever table they are in.
    pub notes: Vec<String>,
    /// Each table has all the notes that it needs to stand alone.
    pub chapters: Vec<Chapter>,
    /// One row for each fuzzer, for CSV and JSON.
    pub fuzzers: Table,
    /// The other parts of the JSON report, by key.
    data: Vec<(&'static str, Value)>,
}

#[derive(Clone)]
pub struct Chapter {
    pub title: &'static str,
    pub figures: Vec<Figure>,
    pub tables: Vec<Table>,
}

impl Document {
    pub(super) fn new(
        title: String,
        summary: Vec<String>,
        facts: Vec<String>,
        notes: Vec<String>,
    ) -> Self {
        Self {
            title,
            summary,
            facts,
            notes,
            chapters: Vec::new(),
            fuzzers: Table::default(),
            data: Vec::new(),
        }
    }

    pub fn of(analysis: &Analysis) -> Result<Self> {
        let (claims, decisions) = (claims::tested(analysis), checkpoints::decisions(analysis));
        let (summary, mut notes) = (
            summary::sentences(analysis, &decisions, &claims),
            tables::row_notes(analysis),
        );
        notes.retain(|note| !summary.contains(note));
        let (title, facts) = (analysis.manifest.name.clone(), tables::facts(analysis));
        let mut document = Self::new(title, summary, facts, notes);
        document.add_main_chapters(analysis);
        document.add_targets(analysis);
        let (ablations, as_data) = significance::ablations(analysis);
        document.data.push(("ablations", render::json(&as_data)));
        document.add("Ablations", Vec::new(), vec![ablations.named("ablations")]);
        let probed = [
            contamination::memorisation(analysis).named("memorisation"),
            contamination::measures(analysis).named("memorisation-measures"),
            contamination::misleading(analysis).named("misleading"),
        ];
        document.group(
            "contamination",
            ["verdicts", "measures", "misleading"],
            &probed,
        );
        let operators = contamination::operators(analysis).named("operators");
        document.add(
            "Contamination",
            Vec::new(),
            probed.into_iter().chain([operators]).collect(),
        );
        let history = checkpoints::history(analysis, &decisions).named("checkpoints");
        document.data.push(("checkpoints", render::json(&history)));
        let across_steps = checkpoints::metrics(analysis)
            .into_iter()
            .filter(|_| !decisions.is_empty())
            .map(Figure::History);
        document.add("Checkpoints", across_steps.collect(), vec![history]);
        let beside = [
            paper::figures(analysis).named("paper"),
            paper::set_up(analysis).named("paper-differences"),
            paper::claims(analysis, &claims).named("paper-claims"),
        ];
        document.group("paper", ["figures", "differences", "claims"], &beside);
        document.add("The paper", Vec::new(), beside.into());
        document.add_findings(analysis)?;
        Ok(document)
    }

    fn add_main_chapters(&mut self, analysis: &Analysis) {
        let (metrics, coverage) = (analysis.tested_metrics(), coverage::Tables::of(analysis));
        let main_table = tables::main_table(analysis).named("comparison");
        let discards = tables::discards(analysis).named("discards");
        let ranking_by = |metric: &Metric| {
            let suffix = if *metric == metrics[0] {
                String::new()
            } else {
                format!("-{}", metric.key)
            };
            let [ranked, others] = significance::ranking(analysis, *metric);
            [
                ranked.named(&format!("ranking{suffix}")),
                others.named(&format!("not-ranked{suffix}")),
            ]
        };
        let rankings = Vec::from_iter(metrics.iter().map(ranking_by));
        let paired = significance::paired(analysis).named("paired");
        let tests = rankings.iter().flatten().flat_map(Table::data_rows);
        self.data.extend([
            ("tests", tests.map(Value::from_iter).collect()),
            ("paired", render::json(&paired)),
            (
                "coverage",
                coverage.as_ref().map(coverage::Tables::json).into(),
            ),
        ]);
        self.fuzzers = main_table.joined(&discards);
        let mut rankings = rankings.into_iter().filter(|_| analysis.fuzzers.len() > 1);
        let (mut ranking, mut growth) = (
            Vec::from_iter(rankings.next().into_iter().flatten().chain([main_table])),
            Vec::new(),
        );
        let mut pairs = vec![significance::matrix(analysis, metrics[0]).named("a12")];
        if let Some(coverage) = &coverage {
            let (summary, differences) = (coverage.summary(), coverage.differences());
            self.fuzzers = self.fuzzers.joined(&summary).joined(&differences);
            ranking.push(summary.named("coverage"));
            if let Some(focus) = coverage.focus() {
                self.fuzzers = self.fuzzers.joined(&focus);
                ranking.push(focus.named("focus"));
            }
            growth.extend([
                coverage.growth().named("coverage-growth"),
                coverage.efforts().named("coverage-levels"),
            ]);
            pairs.extend([
                differences.named("coverage-differences"),
                coverage.pairwise().named("coverage-pairs"),
            ]);
        }
        let outcomes = outcomes::table(analysis).named("outcomes");
        self.data.push(("outcomes", render::json(&outcomes)));
        let times = tables::times(analysis).named("times");
        let tokens = tables::tokens(analysis).named("tokens");
        self.fuzzers = self.fuzzers.joined(&times).joined(&tokens);
        ranking.extend([outcomes, times]);
        let has_tokens = analysis.trials.iter().any(|trial| trial.tokens.is_some());
        ranking.extend(has_tokens.then_some(tokens));
        ranking.push(discards);
        self.add("Ranking", Vec::new(), ranking);
        let growing = metrics.iter().filter(|metric| metric.growth.is_some());
        self.add(
            "Growth",
            growing.copied().map(Figure::Growth).collect(),
            growth,
        );
        self.add(
            "Spread over trials",
            metrics.iter().copied().map(Figure::Boxes).collect(),
            rankings.flatten().chain([paired]).collect(),
        );
        self.add("Pairs", Vec::new(), pairs);
        let crates = coverage.map(|coverage| coverage.crates().named("crates"));
        self.add(
            "Coverage by crate",
            Vec::new(),
            crates.into_iter().collect(),
        );
    }

    fn add_targets(&mut self, analysis: &Analysis) {
        let [(groups, groups_data), (matrix, matrix_data)] =
            [targets::by_group(analysis), targets::matrix(analysis)];
        self.data.extend([
            ("target_groups", render::json(&groups_data)),
            ("targets", render::json(&matrix_data)),
        ]);
        self.add(
            "Known bugs",
            Vec::new(),
            vec![groups.named("target-groups"), matrix.named("targets")],
        );
    }

    fn add_findings(&mut self, analysis: &Analysis) -> Result<()> {
        let (bugs, mut signatures) = (analysis.bugs()?, Vec::from_iter(&analysis.signatures));
        let (by_row, (overlap, pairs)) = (
            bugs::by_row(analysis, &bugs),
            bugs::overlap(analysis, &bugs),
        );
        let survival = significance::survival(analysis);
        self.data.extend([
            ("survival", render::json(&survival)),
            (
                "signatures",
                render::json(&bugs::signatures(analysis, &signatures)),
            ),
            (
                "finders",
                render::json(&bugs::finders(analysis, &bugs, &signatures)),
            ),
            ("bugs", render::json(&by_row)),
            ("overlap", render::json(&pairs)),
        ]);
        let finders = bugs::finders(analysis, &bugs, &signatures);
        // Targets have a table of their own.
        signatures.retain(|own| !analysis.is_target(&own.signature));
        let (mut figures, mut tables) = (Vec::new(), Vec::new());
        if bugs.rows.iter().any(|row| row.signatures > 0) {
            figures.push(Figure::Growth(Metric::SIGNATURES_FOUND));
            tables.extend([by_row.named("bugs"), overlap.named("overlap")]);
        }
        tables.extend([
            bugs::signatures(analysis, &signatures).named("signatures"),
            finders.named("finders"),
        ]);
        if analysis.tested_metrics().contains(&Metric::NEW_SIGNATURES) {
            figures.push(Figure::Survival);
            tables.push(survival.named("survival"));
        }
        // Plots are of finished trials.
        figures.retain(|_| analysis.finished_trials() > 0);
        self.add(FINDINGS, figures, tables);
        Ok(())
    }

    /// The `chapters`, without the notes that the top of the report or an earlier table has.
    pub fn with_each_note_once<'a>(
        &self,
        chapters: impl IntoIterator<Item = &'a Chapter>,
    ) -> Vec<Chapter> {
        let mut said: HashSet<String> = self.summary.iter().chain(&self.notes).cloned().collect();
        let mut chapters = Vec::from_iter(chapters.into_iter().cloned());
        for table in chapters.iter_mut().flat_map(|chapter| &mut chapter.tables) {
            table.notes.retain(|note| said.insert(note.clone()));
        }
        chapters
    }

    /// The tables as a whole report has them, one after another.
    pub fn tables_in_sequence(&self) -> impl Iterator<Item = Table> + use<> {
        let chapters = self.with_each_note_once(&self.chapters).into_iter();
        chapters.flat_map(|chapter| chapter.tables)
    }

    pub(super) fn add(
        &mut self,
        title: &'static str,
        figures: Vec<Figure>,
        mut tables: Vec<Table>,
    ) {
        tables.retain(|table| !table.rows.is_empty() && table.columns.len() > 2);
        if !tables.is_empty() || !figures.is_empty() {
            self.chapters.push(Chapter {
                title,
                figures,
                tables,
            });
        }
    }

    /// In JSON, one object with a list for each table, or null if they are all empty.
    fn group(&mut self, key: &'static str, keys: [&str; 3], tables: &[Table; 3]) {
        let lists = keys.into_iter().zip(tables.iter().map(render::json));
        self.data.push((
            key,
            if tables[0].rows.is_empty() {
                Value::Null
            } else {
                lists.collect()
            },
        ));
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.chapters.iter().flat_map(|chapter| &chapter.tables)
    }

    pub fn json(self, analysis: &Analysis) -> Value {
        let mut object = json!({
            "format_version": FORMAT_VERSION,
            "name": self.title,
            "finished": analysis.finished_trials() == analysis.planned_trials(),
            "verdict": self.summary,
            "notes": self.notes,
            "fuzzers": render::json(&self.fuzzers),
            "trials": render::json(&tables::trials(analysis)),
        });
        for (key, value) in self
            .data
            .into_iter()
            .chain([("manifest", json!(analysis.manifest))])
        {
            object[key] = value;
        }
        object
    }
}
