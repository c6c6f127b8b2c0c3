//! One bug has another line number in each of a suite's compilers, and must still count once.

use std::collections::{BTreeMap, HashMap};

use crate::record::portable;

#[derive(Default)]
pub struct Aliases {
    /// By signature without its line: the bugs met so far.
    bugs: HashMap<String, Vec<Bug>>,
}

struct Bug {
    /// The signature with which it was first met.
    name: String,
    /// Its signature on each compiler, by index in the suite.
    on: BTreeMap<usize, String>,
}

impl Aliases {
    /// The signature to count for one that the compiler at `place` gave. Two lines of one compiler are
    /// always two bugs.
    pub fn resolve(&mut self, place: usize, signature: &str) -> String {
        let alike = self.bugs.entry(portable(signature)).or_default();
        let same = alike
            .iter()
            .position(|bug| bug.on.values().any(|own| own == signature));
        let found = same.or_else(|| alike.iter().position(|bug| !bug.on.contains_key(&place)));
        let index = found.unwrap_or_else(|| {
            let (name, on) = (signature.to_owned(), BTreeMap::new());
            alike.push(Bug { name, on });
            alike.len() - 1
        });
        alike[index]
            .on
            .entry(place)
            .or_insert_with(|| signature.to_owned());
        alike[index].name.clone()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_differ_between_compilers_but_tell_bugs_apart_within_one() {
        let mut aliases = super::Aliases::default();
        let at = |line| format!("ice: a.rs:{line}: boom");
        let met = [(1, 30), (0, 10), (0, 20), (1, 40), (0, 10)];
        let names = met.map(|(place, line)| aliases.resolve(place, &at(line)));
        assert_eq!(names, [30, 30, 20, 20, 30].map(at));
    }
}
