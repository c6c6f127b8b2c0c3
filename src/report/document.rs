//! A whole report, apart from any way of drawing it.

use serde_json::{Value, json};

use super::figures::Figure;
use super::table::Table;
use super::{
    checkpoints, contamination, coverage, outcomes, paper, render, significance, summary, tables,
    targets,
};
use crate::analysis::{Analysis, Metric, claims};
use crate::record::FORMAT_VERSION;

pub struct Document {
    pub title: String,
    pub summary: Vec<String>,
    pub facts: Vec<String>,
    pub chapters: Vec<Chapter>,
    /// One row for each fuzzer, for CSV and JSON.
    pub fuzzers: Table,
    /// The other parts of the JSON report, by key.
    data: Vec<(&'static str, Value)>,
}

pub struct Chapter {
    pub title: &'static str,
    pub figures: Vec<Figure>,
    pub tables: Vec<Table>,
}

impl Document {
    pub fn of(analysis: &Analysis, by_crate: bool) -> Self {
        let (claims, decisions) = (claims::tested(analysis), checkpoints::decisions(analysis));
        let mut document = Self {
            title: analysis.manifest.name.clone(),
            summary: summary::sentences(analysis, &decisions, &claims),
            facts: tables::facts(analysis),
            chapters: Vec::new(),
            fuzzers: Table::default(),
            data: Vec::new(),
        };
        document.add_main_chapters(analysis, by_crate);
        document.add_targets(analysis);
        let (ablations, as_data) = significance::ablations(analysis);
        document.data.push(("ablations", render::json(&as_data)));
        document.add("Ablations", Vec::new(), vec![ablations]);
        let probed = [
            contamination::memorisation(analysis),
            contamination::measures(analysis),
            contamination::misleading(analysis),
        ];
        document.group(
            "contamination",
            ["verdicts", "measures", "misleading"],
            &probed,
        );
        document.add(
            "Contamination",
            Vec::new(),
            probed
                .into_iter()
                .chain([contamination::operators(analysis).into_detail()])
                .collect(),
        );
        let history = checkpoints::history(analysis, &decisions);
        document.data.push(("checkpoints", render::json(&history)));
        let across_steps = checkpoints::metrics(analysis)
            .into_iter()
            .filter(|_| !decisions.is_empty())
            .map(Figure::History);
        document.add("Checkpoints", across_steps.collect(), vec![history]);
        let beside = [
            paper::figures(analysis),
            paper::set_up(analysis),
            paper::claims(analysis, &claims),
        ];
        document.group("paper", ["figures", "differences", "claims"], &beside);
        document.add("The paper", Vec::new(), beside.into());
        let (survival, signatures) = (
            significance::survival(analysis),
            tables::signatures(analysis, false),
        );
        document.data.extend([
            ("survival", render::json(&survival)),
            (
                "signatures",
                render::json(&tables::signatures(analysis, true)),
            ),
        ]);
        match analysis.tested_metrics().contains(&Metric::NEW_SIGNATURES) {
            true => document.add(
                "Findings",
                vec![Figure::Survival],
                vec![survival, signatures],
            ),
            false => document.add("Findings", Vec::new(), vec![signatures]),
        }
        document
    }

    fn add_main_chapters(&mut self, analysis: &Analysis, by_crate: bool) {
        let (metrics, coverage) = (analysis.tested_metrics(), coverage::Tables::of(analysis));
        let (main_table, discards) = (tables::main_table(analysis), tables::discards(analysis));
        let rankings: Vec<[Table; 2]> = metrics
            .iter()
            .map(|&metric| significance::ranking(analysis, metric))
            .collect();
        let paired = significance::paired(analysis);
        self.data.push((
            "tests",
            rankings
                .iter()
                .flatten()
                .flat_map(Table::data_rows)
                .map(Value::from_iter)
                .collect(),
        ));
        self.data.extend([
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
        let mut pairs = vec![significance::matrix(analysis, metrics[0]).into_detail()];
        if let Some(coverage) = &coverage {
            let (summary, differences) = (coverage.summary(), coverage.differences());
            self.fuzzers = self.fuzzers.joined(&summary).joined(&differences);
            ranking.push(summary);
            if let Some(focus) = coverage.focus() {
                self.fuzzers = self.fuzzers.joined(&focus);
                ranking.push(focus);
            }
            growth.extend([coverage.growth(), coverage.efforts()]);
            pairs.extend([differences, coverage.pairwise()]);
        }
        let outcomes = outcomes::table(analysis);
        self.data.push(("outcomes", render::json(&outcomes)));
        let times = tables::times(analysis);
        self.fuzzers = self.fuzzers.joined(&times);
        ranking.extend([outcomes, times, discards]);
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
            rankings
                .flatten()
                .chain([paired])
                .map(Table::into_detail)
                .collect(),
        );
        self.add("Pairs", Vec::new(), pairs);
        let crates = coverage.map(|coverage| Table {
            is_detail: !by_crate,
            ..coverage.crates()
        });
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
        self.add("Known bugs", Vec::new(), vec![groups, matrix]);
    }

    fn add(&mut self, title: &'static str, figures: Vec<Figure>, mut tables: Vec<Table>) {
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
