//! Readies a suite's rows once, so that each trial can start at no cost.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::bytes::Bytes;
use super::cloze::ClozeMaster;
use super::controls::{Donors, Splice, Unchanged};
use super::custom::Custom;
use super::external::Generator;
use super::generative::{Generative, Write};
use super::masks::Masks;
use super::rounds::Rounds;
use super::spe::Enumerator;
use super::supply::Supply;
use super::tool::{Tool, find_tool, hash_of};
use super::tree_splicer::{Forest, TreeSplicer};
use super::{mir, smith};
use crate::corpus::Seed;
use crate::extension;
use crate::model::Engine;
use crate::process::Slots;
use crate::random::Stream;
use crate::record::FuzzerInfo;
use crate::suite::{Cloze, FuzzerRow, Kind, Masking, Method, Spe, Splicing};

/// Fruitless attempts in a row after which a fuzzer counts as dry, by what an attempt costs.
const PATIENCE_OF_SLOW: u64 = 200;
const PATIENCE_OF_FAST: u64 = 5_000;

/// A row with its model loaded or its tool found.
pub struct Setup<'a> {
    pub row: &'a FuzzerRow,
    means: Means<'a>,
}

enum Means<'a> {
    Cloze(&'a Cloze, Engine),
    Splice(&'a Masking),
    Seeds,
    Spe(Spe),
    Generative(Write),
    TreeSplicer(Splicing),
    Bytes(usize),
    Tool(Arc<Tool>),
    Custom(&'static extension::Fuzzer),
    NotInstalled,
}

impl<'a> Setup<'a> {
    /// Rows that name the same model on the same device share one copy of it.
    pub fn all(rows: &'a [FuzzerRow], base: &Path, threads: usize) -> Result<Vec<Self>> {
        let mut setups: Vec<Self> = Vec::new();
        for row in rows {
            let means = match &row.method {
                Method::Cloze(cloze) => {
                    let loaded = setups.iter().find_map(|setup| match &setup.means {
                        Means::Cloze(other, model) if other.choice == cloze.choice => {
                            Some(model.clone())
                        }
                        _ => None,
                    });
                    let model =
                        loaded.map_or_else(|| Engine::start(&cloze.choice, base, threads), Ok)?;
                    model.filler(&cloze.filling)?;
                    Means::Cloze(cloze, model)
                }
                Method::Splice(masking) => Means::Splice(masking),
                Method::Seeds {} => Means::Seeds,
                Method::Smith {} => Means::Generative(smith::program),
                Method::Mir {} => Means::Generative(mir::program),
                Method::TreeSplicer(settings) => Means::TreeSplicer(*settings),
                Method::Bytes { mutations } => Means::Bytes(*mutations),
                Method::Custom {} => extension::named(&row.kind.to_string())
                    .map_or(Means::NotInstalled, Means::Custom),
                Method::Spe(spe) => Means::Spe(*spe),
                Method::External(external) => find_tool(&row.name, row.kind, external, base)?
                    .map_or(Means::NotInstalled, |tool| Means::Tool(Arc::new(tool))),
            };
            setups.push(Self { row, means });
        }
        Ok(setups)
    }

    pub fn is_installed(&self) -> bool {
        !matches!(self.means, Means::NotInstalled)
    }

    pub fn model(&self) -> Option<(&'a Cloze, &Engine)> {
        match &self.means {
            Means::Cloze(settings, engine) => Some((settings, engine)),
            _ => None,
        }
    }

    pub fn writes_custom_mir(&self) -> bool {
        self.row.kind == Kind::Mir
            || matches!(&self.means, Means::Tool(tool) if tool.baseline.as_ref().is_some_and(|baseline| baseline.custom_mir))
    }

    pub fn info(&self) -> Result<FuzzerInfo> {
        Ok(FuzzerInfo {
            name: self.row.name.clone(),
            kind: self.row.kind.to_string(),
            installed: self.is_installed(),
            max_programs: self.row.max_programs,
            role: self.row.role.clone(),
            corpus: None,
            mutants: None,
            model: self.model().map(|(_, engine)| engine.info().clone()),
            script_hashes: match &self.means {
                Means::Tool(tool) => tool.script_hashes(),
                _ => Default::default(),
            },
            tool_hash: match &self.means {
                Means::Tool(tool) => Some(tool.hash()?),
                Means::Custom(_) => Some(hash_of(&std::env::current_exe()?)?),
                _ => None,
            },
        })
    }
}

/// What all the trials of a run draw on.
pub struct Workshop<'a> {
    seeds: &'a [Seed],
    stream: Stream,
    slots: Arc<Slots>,
    donors: OnceCell<Donors<'a>>,
    forest: OnceCell<Result<Forest>>,
}

impl<'a> Workshop<'a> {
    pub fn new(seeds: &'a [Seed], suite_seed: u64, slots: Arc<Slots>) -> Self {
        Self {
            seeds,
            stream: Stream::new(suite_seed),
            slots,
            donors: OnceCell::new(),
            forest: OnceCell::new(),
        }
    }

    pub fn start<'b>(&'b self, setup: &'b Setup, trial: u32) -> Result<Supply<'b>> {
        let seeds = self.seeds;
        // Which seeds and holes come up is the same for every row; what is made of them is not.
        let shared = self.stream.named("corpus").at(trial.into());
        let own = self
            .stream
            .named("fuzzer")
            .named(setup.row.stream_name())
            .at(trial.into());
        Ok(match &setup.means {
            Means::Cloze(cloze, model) => Supply::new(
                ClozeMaster::new(seeds, cloze, model, shared, own)?,
                PATIENCE_OF_SLOW,
            ),
            Means::Splice(masking) => {
                let (donors, masks) = (
                    self.donors.get_or_init(|| Donors::new(seeds)),
                    Masks::new(seeds, masking, shared),
                );
                Supply::new(
                    Splice {
                        seeds,
                        donors,
                        masks,
                        stream: own,
                        attempts: 0,
                    },
                    PATIENCE_OF_FAST,
                )
            }
            Means::Seeds => Supply::new(
                Unchanged {
                    seeds,
                    rounds: Rounds::new(seeds.len(), shared),
                },
                u64::MAX,
            ),
            Means::Spe(spe) => Supply::new(Enumerator::new(seeds, *spe, shared, own), u64::MAX),
            &Means::Generative(write) => Supply::new(
                Generative {
                    write,
                    stream: own,
                    attempts: 0,
                },
                PATIENCE_OF_FAST,
            ),
            Means::TreeSplicer(settings) => {
                let forest = self.forest.get_or_init(|| Forest::new(seeds)).as_ref();
                let forest = forest.map_err(|error| anyhow::anyhow!("{error:#}"))?;
                Supply::new(
                    TreeSplicer::new(seeds, forest, *settings, shared, own)?,
                    PATIENCE_OF_FAST,
                )
            }
            &Means::Bytes(most_changes) => Supply::new(
                Bytes {
                    seeds,
                    rounds: Rounds::new(seeds.len(), shared),
                    most_changes,
                    stream: own,
                    attempts: 0,
                },
                PATIENCE_OF_FAST,
            ),
            Means::Tool(tool) => Supply::new(
                Generator::new(
                    Arc::clone(tool),
                    seeds,
                    Arc::clone(&self.slots),
                    shared,
                    own,
                ),
                PATIENCE_OF_SLOW,
            ),
            Means::Custom(added) => {
                Supply::new(Custom::new(added, seeds, shared, own), PATIENCE_OF_FAST)
            }
            Means::NotInstalled => {
                anyhow::bail!("the fuzzer `{}` is not installed", setup.row.name)
            }
        })
    }
}
