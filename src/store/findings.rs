//! `findings/`: a folder for each signature, with all that is needed to see it again.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{read_json, write_json};
use crate::record::{Evidence, FORMAT_VERSION, Finding, LanguageId, Program, Record, Triage};
use crate::util::text;

pub(super) const LOCK: &str = ".findings-lock";
const TRIAGE: &str = "triage.json";
const BUG_REPORT: &str = "report.md";

pub struct Findings {
    root: PathBuf,
    /// The names of the rows, in the suite's order.
    fuzzers: Vec<String>,
    language: LanguageId,
}

impl Findings {
    /// `fuzzers` are the names of the run's rows.
    pub fn new(root: PathBuf, fuzzers: Vec<String>) -> Self {
        Self {
            root,
            fuzzers,
            language: LanguageId::Rust,
        }
    }

    /// With the file endings of `language`.
    pub fn in_language(self, language: LanguageId) -> Self {
        Self { language, ..self }
    }

    /// The name of a signature's folder.
    pub fn name(signature: &str) -> String {
        let outcome = super::slug(signature.split(':').next().unwrap_or_default());
        format!(
            "{outcome}-{}",
            &blake3::hash(signature.as_bytes()).to_hex()[..12]
        )
    }

    /// `None` if the finding's folder, or one of its files, is missing.
    pub fn get(&self, signature: &str) -> Option<(Record, Evidence)> {
        self.read(&self.root.join(Self::name(signature)))
    }

    /// Every finding that has all its files, sorted by folder name.
    pub fn all(&self) -> Vec<(Record, Evidence)> {
        let mut folders: Vec<PathBuf> = self
            .root
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        folders.sort();
        folders
            .iter()
            .filter_map(|folder| self.read(folder))
            .collect()
    }

    fn read(&self, folder: &Path) -> Option<(Record, Evidence)> {
        let read = |name: &str| std::fs::read_to_string(folder.join(name)).ok();
        let evidence = Evidence {
            program: read(&self.language.file_name("program"))?,
            parent: read(&self.language.file_name("parent")),
            command: read("command.txt")?.trim_end().to_owned(),
            stderr: read("stderr.txt")?,
        };
        Some((
            read_json::<Finding>(&folder.join("finding.json"))
                .ok()??
                .record,
            evidence,
        ))
    }

    fn file(&self, signature: &str, name: &str) -> PathBuf {
        self.root.join(Self::name(signature)).join(name)
    }

    pub fn triage(&self, signature: &str) -> Result<Triage> {
        let path = self.file(signature, TRIAGE);
        super::check_version(&path, FORMAT_VERSION)?;
        Ok(read_json(&path)?.unwrap_or_default())
    }

    pub fn write_triage(&self, signature: &str, triage: Triage) -> Result<()> {
        write_json(
            &self.file(signature, TRIAGE),
            &Triage {
                format_version: FORMAT_VERSION,
                ..triage
            },
        )
    }

    pub fn reduced(&self, signature: &str) -> Option<String> {
        text::read(
            &self.file(signature, &self.language.file_name("reduced")),
            u64::from(u32::MAX),
        )
        .ok()
    }

    pub fn write_reduced(&self, signature: &str, program: &Program) -> Result<()> {
        text::write_atomically(
            &self.file(signature, &self.language.file_name("reduced")),
            program.to_file().as_bytes(),
        )
    }

    pub fn bug_report(&self, signature: &str) -> PathBuf {
        self.file(signature, BUG_REPORT)
    }

    /// Offers a finding of `source`, which has the `signature` there, and takes over what was learnt
    /// about it. That holds for the signature, so it is kept even if another program stays.
    pub fn take_over(
        &self,
        source: &Self,
        signature: &str,
        record: &Record,
        evidence: &Evidence,
    ) -> Result<()> {
        let own_signature = record.verdict.signature.as_deref().unwrap_or_default();
        let displaced = self.triage(own_signature)?;
        let displaced_program = self.reduced(own_signature);
        let mut both = [
            (displaced, displaced_program),
            (source.triage(signature)?, source.reduced(signature)),
        ];
        if self.offer(record, evidence)? {
            both.reverse();
        }
        let [(mut triage, reduced), (other, other_reduced)] = both;
        let reduced = if triage.reduced.is_some() {
            reduced
        } else {
            other_reduced.or(reduced)
        };
        triage.fill_in_from(other);
        if let Some(reduced) = reduced {
            text::write_atomically(
                &self.file(own_signature, &self.language.file_name("reduced")),
                reduced.as_bytes(),
            )?;
        }
        match triage == Triage::default() {
            true => Ok(()),
            false => self.write_triage(own_signature, triage),
        }
    }

    /// Keeps the first program with a signature, unless a later one has a better novelty. "First"
    /// is by trial, row and index, not by when the trials ran, but a program that has been reduced
    /// or triaged does not give way to an earlier one. Returns whether this program was kept.
    pub fn offer(&self, record: &Record, evidence: &Evidence) -> Result<bool> {
        let (Some(signature), Some(novelty)) = (&record.verdict.signature, record.novelty()) else {
            return Ok(false);
        };
        let folder = self.root.join(Self::name(signature));
        let summary = folder.join("finding.json");
        // On a cluster, several trials may offer findings at the same time.
        let _lock = crate::util::lock::locked(&self.root.with_file_name(LOCK))?;
        let run_order = |record: &Record| {
            (
                record.trial,
                self.fuzzers.iter().position(|name| *name == record.fuzzer),
                record.index,
            )
        };
        // An interrupted trial may have filed this same program with an offset in `programs.gz`
        // that is no longer right. The finding is then rewritten.
        let stays = |held: Finding| match (held.novelty, run_order(&held.record))
            .cmp(&(novelty, run_order(record)))
        {
            Ordering::Equal => held.record.stored_at == record.stored_at,
            Ordering::Less => true,
            Ordering::Greater => {
                held.novelty == novelty
                    && self
                        .triage(signature)
                        .is_ok_and(|triage| triage.holds_work())
            }
        };
        if read_json::<Finding>(&summary)?.is_some_and(stays) {
            return Ok(false);
        }
        let write = |name: &str, contents: &str| {
            text::write_atomically(&folder.join(name), contents.as_bytes())
        };
        write(&self.language.file_name("program"), &evidence.program)?;
        write("command.txt", &format!("{}\n", evidence.command))?;
        write("stderr.txt", &evidence.stderr)?;
        // These files exist only if this program replaces an earlier one.
        for stale in [
            &*self.language.file_name("parent"),
            TRIAGE,
            &self.language.file_name("reduced"),
            BUG_REPORT,
        ] {
            let _ = std::fs::remove_file(folder.join(stale));
        }
        if let Some(parent) = &evidence.parent {
            write(&self.language.file_name("parent"), parent)?;
        }
        write_json(
            &summary,
            &Finding {
                format_version: FORMAT_VERSION,
                novelty,
                record: record.clone(),
            },
        )?;
        Ok(true)
    }
}
