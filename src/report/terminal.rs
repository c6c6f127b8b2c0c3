//! Text and tables that fit a terminal. Lines break only between words, so a table that is too wide
//! is stacked in parts, or loses its last columns.

use std::sync::LazyLock;

use comfy_table::presets;
use regex::Regex;
use textwrap::core::{Word, display_width};
use textwrap::{Options, WordSeparator, WordSplitter};

use super::escape::printable;
use super::table::Table;

/// A column's padding and one of its borders.
const FRAME: usize = 3;
/// A column with a longer cell holds sentences, and is hard to read if it is narrower than this.
const SENTENCE: usize = 36;
/// In a cell, a longer word may break after a slash.
const LONG_PATH: usize = 24;

/// A word, or a range or an interval in brackets, with the spaces after it.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r" *(?:\([-+]?\d[^()]{0,24}\)[^ ]*(?: \*)?|[^ ]+) *")
        .expect("the pattern is a constant")
});

fn words(text: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let words = Vec::from_iter(WORD.find_iter(text).map(|word| Word::from(word.as_str())));
    Box::new(words.into_iter())
}

fn words_of_cell(text: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let mut pieces = Vec::new();
    for word in WORD.find_iter(text).map(|word| word.as_str()) {
        match word.len() > LONG_PATH {
            true => pieces.extend(word.split_inclusive('/').map(Word::from)),
            false => pieces.push(Word::from(word)),
        }
    }
    Box::new(pieces.into_iter())
}

fn options(width: usize) -> Options<'static> {
    let options = Options::new(width).word_splitter(WordSplitter::NoHyphenation);
    options.word_separator(WordSeparator::Custom(words))
}

/// Each of the `paragraphs` on lines of its own.
pub fn lines(paragraphs: &[impl AsRef<str>], width: Option<u16>) -> String {
    let filled = |paragraph: String| match width {
        Some(width) => textwrap::fill(&paragraph, options(width.into()).break_words(false)),
        None => paragraph,
    };
    (paragraphs.iter())
        .map(|own| filled(printable(own.as_ref())) + "\n")
        .collect()
}

/// A heading, then a cell for each row.
#[derive(Clone)]
struct Column {
    cells: Vec<String>,
    width: usize,
}

fn widest(cells: &[String]) -> usize {
    cells
        .iter()
        .map(|cell| display_width(cell))
        .max()
        .unwrap_or(0)
}

impl Column {
    fn wrapped(&self, cell: usize) -> String {
        let options = options(self.width).word_separator(WordSeparator::Custom(words_of_cell));
        textwrap::fill(&self.cells[cell], options)
    }

    /// Each displayed column, as narrow as it can be. Only a word wider than `most` is broken.
    fn all(table: &Table, most: usize) -> Vec<Self> {
        let (headings, rows) = table.display_rows();
        let column = |(at, heading): (usize, &str)| {
            let cells = [heading]
                .into_iter()
                .chain(rows.iter().map(|row| &*row[at]));
            let cells = Vec::from_iter(cells.map(printable));
            let longest_word = cells
                .iter()
                .flat_map(|cell| words_of_cell(cell))
                .map(|word| display_width(&word))
                .max();
            let readable = if at > 0 && widest(&cells[1..]) > SENTENCE {
                SENTENCE
            } else {
                1
            };
            Self {
                width: longest_word.unwrap_or(0).max(readable).min(most),
                cells,
            }
        };
        headings.into_iter().enumerate().map(column).collect()
    }
}

fn width_of(columns: &[Column]) -> usize {
    1 + columns
        .iter()
        .map(|column| column.width + FRAME)
        .sum::<usize>()
}

/// Splits the columns into parts that fit. Each part begins with the first column, which names the rows.
fn parts(table: &Table, width: usize) -> Vec<Vec<Column>> {
    let room = width.saturating_sub(1 + 2 * FRAME).max(2);
    let mut columns = Column::all(table, room).into_iter();
    let Some(mut first) = columns.next() else {
        return Vec::new();
    };
    first.width = first.width.min(room * 2 / 3);
    let mut parts = vec![vec![first.clone()]];
    for mut column in columns {
        column.width = column.width.min(room - first.width);
        match parts.last_mut() {
            Some(part) if part.len() == 1 || width_of(part) + column.width + FRAME <= width => {
                part.push(column)
            }
            _ => parts.push(vec![first.clone(), column]),
        }
    }
    parts
}

/// Shares out the room that is left: first so that cells fit on one line, then headings.
fn widen(columns: &mut [Column], width: usize) {
    let mut spare = width.saturating_sub(width_of(columns));
    for first_cell in [1, 0] {
        let lack =
            |column: &Column| widest(&column.cells[first_cell..]).saturating_sub(column.width);
        let mut neediest_last = Vec::from_iter(columns.iter_mut());
        neediest_last.sort_by_key(|column| lack(column));
        for column in neediest_last {
            let more = lack(column).min(spare);
            (column.width, spare) = (column.width + more, spare - more);
        }
    }
}

fn drawn(mut columns: Vec<Column>, width: usize) -> String {
    widen(&mut columns, width);
    let row = |at: usize| Vec::from_iter(columns.iter().map(|column| column.wrapped(at)));
    let mut drawn = comfy_table::Table::new();
    drawn
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_header(row(0));
    drawn.add_rows((1..columns[0].cells.len()).map(row));
    format!("{drawn}\n")
}

fn first_parts(table: &Table, width: Option<u16>, most_parts: usize) -> String {
    let room = width.map_or(usize::MAX / 4, usize::from);
    let parts = parts(table, room).into_iter().take(most_parts);
    let body: String = parts.map(|part| drawn(part, room)).collect();
    lines(&[&table.title], width) + &body + &lines(&table.notes, width)
}

/// The whole table, in as many parts as the `width` takes.
pub fn terminal(table: &Table, width: Option<u16>) -> String {
    first_parts(table, width, usize::MAX)
}

/// As many of the table's columns as fit.
pub fn abridged(table: &Table, width: Option<u16>) -> String {
    first_parts(table, width, 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::util::testing::seeded_cases(100))]
        #[test]
        fn a_table_fits_and_keeps_each_word_whole(
            rows in prop::collection::vec(prop::collection::vec(r"[a-z-]{1,16}( [a-z]{1,12}){0,6}|[0-9]{1,4} \([0-9]\.[0-9] to [0-9]{2}\)", 9), 2..5),
            width in 44..120_u16,
        ) {
            let headings = Vec::from_iter(rows[0].iter().map(String::as_str));
            let drawn = terminal(&Table::of_text("", &headings, rows[1..].to_vec()), Some(width));
            prop_assert!(drawn.lines().all(|line| line.chars().count() <= width.into()), "{drawn}");
            for cell in rows.iter().flatten() {
                let pieces = match cell.split_once(" (") {
                    Some((value, interval)) => vec![value.to_owned(), format!("({interval}")],
                    None => cell.split(' ').map(String::from).collect(),
                };
                prop_assert!(pieces.iter().all(|piece| drawn.contains(&format!(" {piece} "))), "{cell} in {drawn}");
            }
        }
    }
}
