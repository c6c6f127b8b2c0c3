//! A program's local variables, where they occur, and how to put one in another's place.

use std::ops::Range;

/// A local variable or a parameter.
#[derive(Debug)]
pub struct Variable {
    /// As it is declared, with any `r#`.
    pub name: String,
    /// The same for variables of one block, parameter list or match arm.
    pub scope: usize,
    pub mutable: bool,
}

#[derive(Debug)]
pub enum Spelling {
    Plain,
    /// `S { x }` or `S { ref x }`, where another variable needs `x: ` written before it.
    FieldShorthand {
        field_start: usize,
    },
    /// `"{x}"`, which takes no `r#`.
    FormatCapture,
}

/// A declaration or a use of a variable. Variables are named by their index.
#[derive(Debug)]
pub struct Occurrence {
    pub variable: usize,
    /// The variables whose scope, type and mutability let them stand here, this one among them.
    /// Empty for a declaration.
    pub candidates: Vec<usize>,
    pub range: Range<usize>,
    pub spelling: Spelling,
}

#[derive(Debug)]
pub struct Variables {
    text: String,
    pub declared: Vec<Variable>,
    /// In the order of the text.
    pub occurrences: Vec<Occurrence>,
}

impl Variables {
    /// Finds no variables if the text nests too deeply.
    pub fn of(text: &str) -> Self {
        let (declared, mut occurrences) = super::scopes::resolve(text).unwrap_or_default();
        occurrences.sort_by_key(|occurrence| occurrence.range.start);
        Self {
            text: text.into(),
            declared,
            occurrences,
        }
    }

    /// The variable at each occurrence in the text as it is.
    pub fn original_filling(&self) -> Vec<usize> {
        self.occurrences
            .iter()
            .map(|occurrence| occurrence.variable)
            .collect()
    }

    /// The text with the name of variable `filling[i]` at occurrence `i`.
    pub fn render(&self, filling: &[usize]) -> String {
        let mut program = String::with_capacity(self.text.len());
        let mut copied = 0;
        for (
            Occurrence {
                range, spelling, ..
            },
            &variable,
        ) in self.occurrences.iter().zip(filling)
        {
            let (old, mut new) = (
                &self.text[range.clone()],
                self.declared[variable].name.as_str(),
            );
            if without_raw_prefix(old) == without_raw_prefix(new) {
                continue;
            }
            match *spelling {
                Spelling::Plain => {}
                Spelling::FieldShorthand { field_start } => {
                    program.extend([&self.text[copied..field_start], old, ": "]);
                    copied = field_start;
                }
                Spelling::FormatCapture => new = without_raw_prefix(new),
            }
            program.extend([&self.text[copied..range.start], new]);
            copied = range.end;
        }
        program + &self.text[copied..]
    }

    /// The variable's name without any `r#`, so that equal names compare equal.
    pub fn plain_name(&self, variable: usize) -> &str {
        without_raw_prefix(&self.declared[variable].name)
    }
}

pub(super) fn without_raw_prefix(name: &str) -> &str {
    name.strip_prefix("r#").unwrap_or(name)
}
