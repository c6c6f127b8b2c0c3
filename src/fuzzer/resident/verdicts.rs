//! The lines that tell a resident fuzzer what became of its programs: one for each, in order.

use std::collections::VecDeque;

use serde_json::json;

use crate::fuzzer::JudgedProgram;

pub struct VerdictLines {
    /// The fuzzer may wait for its lines after every so many programs.
    batch: u64,
    answered: u64,
    /// The hash of each attempt that has no line yet, if it gave a program.
    unanswered: VecDeque<Option<String>>,
}

impl VerdictLines {
    pub fn new(batch: u64) -> Self {
        Self {
            batch,
            answered: 0,
            unanswered: VecDeque::new(),
        }
    }

    pub fn expect(&mut self, hash: Option<String>) {
        self.unanswered.push_back(hash);
    }

    pub fn are_due(&self) -> bool {
        let waiting = self.unanswered.len() as u64;
        waiting > 0 && (self.answered + waiting).is_multiple_of(self.batch)
    }

    /// The line of `judged`, after those of the attempts that were discarded before it.
    pub fn up_to(&mut self, judged: &JudgedProgram) -> Vec<String> {
        let hash = Some(judged.candidate.program.hash());
        let Some(discarded) = self.unanswered.iter().position(|own| *own == hash) else {
            return Vec::new();
        };
        let mut lines = Vec::from_iter((0..discarded).map(|_| self.answer(None)));
        lines.push(self.answer(Some(judged)));
        lines
    }

    /// After a batch's verdicts, the attempts that are left were all discarded.
    pub fn of_the_rest(&mut self) -> Vec<String> {
        Vec::from_iter((0..self.unanswered.len()).map(|_| self.answer(None)))
    }

    fn answer(&mut self, judged: Option<&JudgedProgram>) -> String {
        let verdict = judged.map(|judged| &judged.verdict);
        let line = json!({
            "number": self.answered,
            "outcome": verdict.map_or("discarded", |verdict| verdict.outcome.name()),
            "signature": verdict.and_then(|verdict| verdict.signature.as_ref()),
            "codes": verdict.map_or(&[][..], |verdict| &verdict.codes),
            "new_lines": judged.is_some_and(|judged| judged.reached_new_lines),
        });
        self.unanswered.pop_front();
        self.answered += 1;
        line.to_string()
    }
}
