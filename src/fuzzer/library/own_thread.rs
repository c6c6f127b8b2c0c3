//! Runs a user's generator on a thread of its own, so that a call that never returns cannot keep a
//! trial past its deadline.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use crossbeam_channel::{Receiver, Sender};

use super::Feedback;
use super::adapter::AnyGenerator;
use crate::fuzzer::Pace;
use crate::process::{ThreadId, usage};
use crate::util::progress;

/// More than the main thread has, on which a generator runs when there is no deadline.
const STACK_BYTES: usize = 64 << 20;
const POLL: Duration = Duration::from_millis(10);
/// How long after its trial a call may go on before it is left behind.
const GRACE: Duration = Duration::from_secs(1);

type Call = Box<dyn FnOnce(&mut Option<Box<dyn AnyGenerator>>) + Send>;

pub struct OwnThread {
    row: String,
    pace: Arc<Pace>,
    calls: Option<Sender<Call>>,
    /// Gives the thread's id, and closes once the thread has dropped the generator.
    life: Receiver<ThreadId>,
}

impl OwnThread {
    /// A generator need not be `Send`, so `make` is called on the new thread.
    pub fn start(
        row: &str,
        pace: &Arc<Pace>,
        make: impl FnOnce() -> Result<Box<dyn AnyGenerator>> + Send + 'static,
    ) -> Result<Self> {
        let (calls, received) = crossbeam_channel::unbounded::<Call>();
        let (alive, life) = crossbeam_channel::bounded(1);
        let serve = move || {
            let _ = alive.send(ThreadId::current());
            let mut generator = None;
            received.iter().for_each(|call| call(&mut generator));
        };
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(serve)
            .context("cannot start the fuzzer's thread")?;
        let thread = Self {
            row: row.to_owned(),
            pace: Arc::clone(pace),
            calls: Some(calls),
            life,
        };
        thread.call(|generator| make().map(|made| *generator = Some(made)))?;
        Ok(thread)
    }

    /// A panic in `work` goes on in the caller.
    fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Option<Box<dyn AnyGenerator>>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.pace.check()?;
        let (answer, answered) = crossbeam_channel::bounded(1);
        let call: Call = Box::new(move |generator| {
            let _ = answer.send(catch_unwind(AssertUnwindSafe(|| work(generator))));
        });
        let _ = self.calls.as_ref().map(|calls| calls.send(call));
        loop {
            match answered.recv_timeout(POLL) {
                Ok(result) => return result.unwrap_or_else(|panic| resume_unwind(panic)),
                Err(wait) if wait.is_timeout() => self.pace.check()?,
                Err(_) => bail!("the fuzzer's thread has ended"),
            }
        }
    }

    fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn AnyGenerator) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.call(|generator| work(&mut **generator.as_mut().context("the fuzzer did not start")?))
    }
}

impl AnyGenerator for OwnThread {
    fn generate(&mut self, seed: &str, random: u64) -> Result<String> {
        let seed = seed.to_owned();
        self.ask(move |generator| generator.generate(&seed, random))
    }

    fn feedback(&mut self, feedback: &Feedback) {
        let (random, reached_new_lines) = (feedback.random, feedback.reached_new_lines);
        let (program, outcome) = (feedback.program.to_owned(), feedback.outcome.to_owned());
        let (codes, signature) = (
            feedback.error_codes.to_vec(),
            feedback.signature.map(String::from),
        );
        // It fails only when the trial is to stop, which the next attempt notices.
        let _ = self.ask(move |generator| {
            generator.feedback(&Feedback {
                random,
                program: &program,
                outcome: &outcome,
                error_codes: &codes,
                signature: signature.as_deref(),
                reached_new_lines,
            });
            Ok(())
        });
    }
}

impl Drop for OwnThread {
    fn drop(&mut self) {
        self.calls = None;
        if let Ok(thread) = self.life.recv()
            && (self.life.recv_timeout(GRACE)).is_err_and(|wait| wait.is_timeout())
        {
            usage::disown(thread);
            progress::remark(format_args!(
                "warning: a call of the fuzzer `{}` has outlasted its trial, and is left to run in the background",
                self.row.escape_debug()
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzer::queue::catching_panics;
    use crate::process::Slots;
    use crate::util::error::Interrupted;

    /// Gives back its seed. For the number 1 it panics, and for 2 it ends the trial and never returns.
    struct Fickle(Arc<Pace>);

    impl AnyGenerator for Fickle {
        fn generate(&mut self, seed: &str, random: u64) -> Result<String> {
            assert_ne!(random, 1, "on purpose");
            if random == 2 {
                self.0.end();
                loop {
                    std::thread::park();
                }
            }
            Ok(seed.to_owned())
        }
    }

    #[test]
    fn a_panic_reaches_the_caller_and_a_call_that_never_returns_is_left_behind() {
        let pace = Pace::new(Arc::new(Slots::new(1)), true);
        let fickle = Fickle(Arc::clone(&pace));
        let mut thread = OwnThread::start("fickle", &pace, || Ok(Box::new(fickle))).unwrap();
        assert_eq!(thread.generate("seed", 0).unwrap(), "seed");
        let panic = catching_panics(|| thread.generate("", 1)).unwrap_err();
        assert!(panic.to_string().contains("on purpose"));
        assert!(thread.generate("", 2).unwrap_err().is::<Interrupted>());
    }
}
