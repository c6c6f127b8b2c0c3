//! The verdict on a finished compile, before the rules on what is worth reporting.

use anyhow::Result;

use super::message::Rules;
use super::output::Output;
use super::{Oracle, classify, described, hang, passes, signature};
use crate::process::{Exit, Finished};
use crate::record::{Outcome, Program, Verdict};

impl Oracle {
    pub(super) fn verdict(
        &self,
        program: &Program,
        finished: &Finished,
        output: &Output,
    ) -> Result<Verdict> {
        let program = &program.text;
        let mut verdict = self.verdict_by(Rules::Current { program }, finished, output);
        let samples = &finished.samples;
        let is_hang = verdict.outcome == Outcome::Hang
            || verdict.outcome == Outcome::OutOfMemory
                && hang::grew_into(self.settings.memory, samples);
        let version_1 = if is_hang {
            let pass = self.stalled_pass(output)?;
            verdict.signature = Some(format!("hang: {pass}{}", hang::hot_spot(samples)));
            verdict.reportable = true;
            Some(format!("hang: {pass}"))
        } else if verdict.signature.is_some() {
            self.verdict_by(Rules::Version1, finished, output).signature
        } else {
            None
        };
        verdict.signature_v1 = version_1.filter(|old| verdict.signature.as_ref() != Some(old));
        Ok(verdict)
    }

    /// Whether the compile ran out of time or of memory.
    pub(super) fn reached_a_limit(&self, finished: &Finished) -> bool {
        let is_answer =
            self.compiler.descriptor.is_none() && matches!(finished.exit, Exit::Code(0 | 1));
        !is_answer && {
            let output = Output::parse(&finished.stderr);
            let outcome = self.verdict_by(Rules::Version1, finished, &output).outcome;
            matches!(outcome, Outcome::Hang | Outcome::OutOfMemory)
        }
    }

    /// The verdict from the exit status and the output. It leaves a hang unsigned.
    fn verdict_by(&self, rules: Rules, finished: &Finished, output: &Output) -> Verdict {
        if let Some(descriptor) = self.compiler.foreign_descriptor() {
            return described::verdict(descriptor, finished, rules);
        }
        let outcome = classify::outcome(finished.exit, output);
        let signature = match outcome {
            Outcome::Ice => Some(signature::of_ice(output, rules)),
            Outcome::Crash => Some(signature::of_crash(
                finished.exit.fatal_signal(),
                output,
                rules,
            )),
            _ => None,
        };
        Verdict {
            codes: output.error_codes(),
            ..Verdict::new(outcome, signature)
        }
    }

    /// The pass that did not end. A described compiler lists no passes, and goes by its name.
    fn stalled_pass(&self, output: &Output) -> Result<&str> {
        Ok(match &self.compiler.descriptor {
            Some(descriptor) => &descriptor.name,
            None => passes::stalled_in(self.pass_order()?, output),
        })
    }
}
