//! The survey of the mutation operators.

use super::table::{Cell, Table, Unit};
use super::tables::plain;
use crate::record::OperatorSurvey;
use crate::util::text::counted;

pub fn survey(rows: &[OperatorSurvey], compiler: &str) -> Table {
    let share = |part: usize, whole: usize| {
        Cell::Number((whole > 0).then(|| part as f64 / whole as f64), Unit::Share)
    };
    let mut table = Table::titled(format!(
        "Mutants of {}, checked by {compiler}",
        counted(rows.first().map_or(0, |row| row.programs), "program")
    ));
    table.add("", "operator", rows, |row| plain(&*row.operator));
    table.add("", "have its construct", rows, |row| {
        plain(row.with_construct)
    });
    table.add("", "applied", rows, |row| plain(row.applied));
    table.add("", "%", rows, |row| share(row.applied, row.with_construct));
    table.add("", "passed", rows, |row| plain(row.passed));
    table.add("", "%", rows, |row| share(row.passed, row.applied));
    table.add("", "also run", rows, |row| plain(row.run));
    table.add("", "findings", rows, |row| plain(row.findings));
    table
}
