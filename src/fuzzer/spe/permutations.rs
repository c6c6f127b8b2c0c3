//! The baseline that the ClozeMaster paper calls SPE: the names at a program's declarations and
//! uses of variables, put in another order with no regard for scope or type.

use std::collections::BTreeMap;

use num_bigint::BigUint;
use num_traits::{One, ToPrimitive};

use crate::language::rust::syntax::Variables;

#[derive(Debug)]
pub struct Permutations {
    variables: Variables,
    /// The occurrences that take part. `self` does not: it is a keyword.
    places: Vec<usize>,
    names: Vec<Name>,
    count: BigUint,
}

#[derive(Clone, Copy, Debug)]
struct Name {
    /// The index of any one variable with this name.
    variable: usize,
    occurrences: usize,
}

impl Permutations {
    /// Text that nests too deeply has nothing to permute.
    pub fn of(text: &str) -> Self {
        let variables = Variables::of(text);
        let mut places = Vec::new();
        let mut names = BTreeMap::new();
        let mut count = BigUint::one();
        for (place, variable) in variables.original_filling().into_iter().enumerate() {
            let spelled = variables.plain_name(variable);
            if spelled != "self" {
                let name = names.entry(spelled).or_insert(Name {
                    variable,
                    occurrences: 0,
                });
                name.occurrences += 1;
                places.push(place);
                // The multinomial coefficient. The division is exact at every step.
                count = count * places.len() / name.occurrences;
            }
        }
        let names = names.into_values().collect();
        Self {
            variables,
            places,
            names,
            count,
        }
    }

    /// The number of distinct programs. The original is one of them, so it is at least 1.
    pub fn count(&self) -> BigUint {
        self.count.clone()
    }

    /// The program of this rank, which must be less than the count. Distinct ranks give distinct
    /// programs.
    pub fn nth(&self, rank: &BigUint) -> String {
        assert!(*rank < self.count, "the rank is not less than the count");
        let mut filling = self.variables.original_filling();
        let mut unplaced = self.names.clone();
        let (mut rank, mut orders) = (rank.clone(), self.count.clone());
        for (done, &place) in self.places.iter().enumerate() {
            // A name that fills k of the `left` remaining places comes first in k / `left` of the
            // remaining orders.
            let left = self.places.len() - done;
            let position = (&rank * left / &orders)
                .to_usize()
                .expect("it is less than `left`");
            let mut before = 0;
            for name in &mut unplaced {
                if position < before + name.occurrences {
                    filling[place] = name.variable;
                    rank -= &orders * before / left;
                    orders = orders * name.occurrences / left;
                    name.occurrences -= 1;
                    break;
                }
                before += name.occurrences;
            }
        }
        self.variables.render(&filling)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn variants(text: &str) -> Vec<String> {
        let all = Permutations::of(text);
        (0..all.count().to_u64().unwrap())
            .map(|rank| all.nth(&rank.into()))
            .collect()
    }

    #[test]
    fn ranks_give_every_order_of_the_names_once() {
        let program = |names: &[char]| {
            let template = "fn f(@: u8) { let @ = true; @ + @; } fn g(&self, @: S) { self; @; }";
            let fill = |text: String, name: &char| text.replacen('@', &name.to_string(), 1);
            names.iter().fold(template.to_owned(), fill)
        };
        let original = ['a', 'b', 'a', 'a', 'c', 'c'];
        let sorted = |mut names: Vec<char>| {
            names.sort_unstable();
            names
        };
        let expected: BTreeSet<_> = (0..3_usize.pow(6))
            .map(|n| {
                (0..6)
                    .map(|digit| ['a', 'b', 'c'][n / 3_usize.pow(digit) % 3])
                    .collect()
            })
            .filter(|names: &Vec<char>| sorted(names.clone()) == sorted(original.into()))
            .map(|names| program(&names))
            .collect();
        assert_eq!(expected.len(), 60);
        assert_eq!(variants(&program(&original)), Vec::from_iter(expected));
    }

    #[test]
    fn text_with_one_name_or_none_is_its_only_variant() {
        for text in [
            "",
            "fn f(a: u8) { let r#a = a; a }",
            "} \"",
            &"(".repeat(20_000),
        ] {
            assert_eq!(variants(text), [text]);
        }
    }

    #[test]
    fn the_last_of_very_many_ranks_reverses_the_names() {
        let declare = |n: u32| format!("let v{n:02};");
        let body = |lets: String| format!("fn f() {{ {lets} }}");
        let all = Permutations::of(&body((0..25).map(declare).collect()));
        assert_eq!(all.count().to_string(), "15511210043330985984000000");
        assert_eq!(
            all.nth(&(all.count() - 1_u8)),
            body((0..25).rev().map(declare).collect())
        );
    }
}
