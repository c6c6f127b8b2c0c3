//! Draws an edition, feature gates and bundles of flags for a program.

use rand::Rng as _;
use rand::seq::IndexedRandom;

use crate::fuzzer::Candidate;
use crate::language::rust::{flags, syntax};
use crate::record::{CompileOptions, Draw};
use crate::util::random::Stream;

const CHANCE_OF_EDITION: f64 = 0.25;
/// How many gates a program gets, and how many bundles: one of these.
const COUNTS: [usize; 6] = [0, 0, 0, 1, 1, 2];

/// The draws of one trial. Programs at the same index get the same draw in every row.
#[derive(Clone, Copy)]
pub struct Drawing<'a> {
    choices: &'a Draw,
    stream: Stream,
}

impl<'a> Drawing<'a> {
    pub fn new(choices: &'a Draw, suite_seed: u64, trial: u32) -> Self {
        let stream = Stream::new(suite_seed).named("draw").at(trial.into());
        Self { choices, stream }
    }

    /// The options of the program at `index`. `None` if they are its own.
    pub fn options(self, index: u64, candidate: &Candidate) -> Option<CompileOptions> {
        let (mut rng, program) = (self.stream.at(index).rng(), &candidate.program);
        let mut options = program.options.clone();
        let edition =
            (self.choices.editions.choose(&mut rng)).filter(|_| rng.random_bool(CHANCE_OF_EDITION));
        // A generator writes for one edition.
        if let Some(&edition) = edition.filter(|_| candidate.parent.is_some()) {
            options.edition = edition;
        }
        let [gates, bundles] = [(); 2].map(|()| *COUNTS.choose(&mut rng).unwrap_or(&0));
        // To enable a feature twice is an error.
        let enabled = syntax::features(&program.text);
        let gates = self.choices.features.choose_multiple(&mut rng, gates);
        let gates = Vec::from_iter(gates.filter(|gate| !enabled.contains(gate)));
        options
            .flags
            .extend(gates.into_iter().map(|gate| flags::for_gate(gate)));
        for flag in self
            .choices
            .flags
            .choose_multiple(&mut rng, bundles)
            .flatten()
        {
            if options
                .flags
                .iter()
                .all(|own| flags::setting(own) != flags::setting(flag))
            {
                options.flags.push(flag.clone());
            }
        }
        (options != program.options).then_some(options)
    }
}
