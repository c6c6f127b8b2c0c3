//! A report as one page that needs no network and runs no script.

use anyhow::Result;
use minijinja::{Environment, Value, context};

use super::document::{Chapter, Document, FINDINGS};
use super::plot::Plot;
use super::svg;
use super::table::Table;
use crate::analysis::{Analysis, SignatureSummary};
use crate::record::{Hole, Program};
use crate::store::{Findings, Store};

/// The limit on each excerpt: the fill, the text on either side of it, and the compiler's output.
const EXCERPT_BYTES: usize = 4000;

/// Without a `store`, findings are listed without their programs.
pub fn page(document: &Document, analysis: &Analysis, store: Option<&Store>) -> Result<String> {
    let figures = |chapter: &Chapter| {
        let figures = chapter.figures.iter();
        figures
            .map(|own| figure(&own.caption(), &own.plot(analysis)))
            .collect()
    };
    let findings = analysis
        .signatures
        .iter()
        .filter_map(|found| finding(&store?.findings(), found));
    render(
        document,
        figures,
        context! { findings => findings.collect::<Vec<_>>() },
    )
}

pub fn figure(caption: &str, plot: &Plot) -> Result<Value> {
    Ok(context! { caption => caption.to_owned(), svg => Value::from_safe_string(svg::draw(plot)?) })
}

/// `details` has the run's `findings` or its `samples`.
pub fn render(
    document: &Document,
    figures: impl Fn(&Chapter) -> Result<Vec<Value>>,
    details: Value,
) -> Result<String> {
    let chapter = |chapter: &Chapter| {
        anyhow::Ok(context! {
            title => chapter.title,
            has_findings => chapter.title == FINDINGS,
            figures => figures(chapter)?,
            tables => chapter.tables.iter().map(table).collect::<Vec<_>>(),
        })
    };
    let (first, others): (Vec<_>, Vec<_>) =
        (document.chapters.iter()).partition(|own| own.title == FINDINGS);
    let chapters = document.with_each_note_once(first.into_iter().chain(others));
    let mut environment = Environment::new();
    // minijinja turns on HTML escaping because the names end in `.html`.
    environment.add_template("page.html", include_str!("page.html"))?;
    environment.add_template("samples.html", include_str!("detection/samples.html"))?;
    Ok(environment.get_template("page.html")?.render(context! {
        title => document.title.clone(),
        verdict => document.summary.clone(),
        facts => document.facts.clone(),
        notes => document.notes.clone(),
        chapters => chapters.iter().map(chapter).collect::<Result<Vec<_>>>()?,
        findings => details.get_attr("findings")?,
        samples => details.get_attr("samples")?,
    })? + "\n")
}

fn table(table: &Table) -> Value {
    let (headings, rows) = table.display_rows();
    let numeric: Vec<bool> = (0..headings.len())
        .map(|column| table.is_numeric(column))
        .collect();
    context! { name => table.name.clone(), title => table.title.clone(), headings => Vec::from_iter(headings.into_iter().map(String::from)), rows, numeric, notes => table.notes.clone() }
}

fn head(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(EXCERPT_BYTES)];
    if kept.len() < text.len() {
        format!("{kept}\n[…]")
    } else {
        text.to_owned()
    }
}

fn tail(text: &str) -> String {
    let kept = &text[text.ceil_char_boundary(text.len().saturating_sub(EXCERPT_BYTES))..];
    if kept.len() < text.len() {
        format!("[…]\n{kept}")
    } else {
        text.to_owned()
    }
}

fn finding(findings: &Findings, summary: &SignatureSummary) -> Option<Value> {
    let (record, evidence) = findings.get(&summary.signature)?;
    let reduced = findings
        .reduced(&summary.signature)
        .filter(|_| summary.triage.reduced.is_some());
    let parts = record
        .hole
        .zip(evidence.parent.as_deref())
        .and_then(|(hole, parent)| split(&evidence.program, parent, hole));
    let [before, fill, was, after] = parts.unwrap_or(["", "", "", &evidence.program]);
    Some(context! {
        name => summary.name(),
        signature => summary.signature.clone(),
        status => summary.status.name(),
        reduced => reduced.as_deref().map(head),
        fuzzer => record.fuzzer,
        parent => record.parent,
        has_fill => parts.is_some(),
        before => tail(before),
        fill => head(fill),
        was => head(was),
        after => head(after),
        command => evidence.command,
        stderr => head(&evidence.stderr),
    })
}

/// The text before the hole, its fill, its original content, and the text after it. The files have
/// directives, which the hole's offsets leave out. They come before the hole, unless that is in a
/// shebang line or the program has frontmatter.
fn split<'a>(program: &'a str, parent: &'a str, hole: Hole) -> Option<[&'a str; 4]> {
    let text = Program::from_file(parent).text;
    let shift = match parent.ends_with(text.get(hole.start..)?) {
        true => parent.len() - text.len(),
        false => 0,
    };
    let (start, end) = (shift + hole.start, shift + hole.end);
    let (before, after) = (parent.get(..start)?, parent.get(end..)?);
    Some([
        before,
        program.strip_prefix(before)?.strip_suffix(after)?,
        parent.get(start..end)?,
        after,
    ])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{CompileOptions, HoleKind};

    #[test]
    fn the_fill_is_found_wherever_the_directives_are() {
        let every_directive = CompileOptions {
            edition: 2015,
            flags: vec!["-O".into()],
            arguments: vec!["1".into()],
        };
        for options in [CompileOptions::default(), every_directive] {
            for top in ["", "#!/bin/sh\n", "---\n---\n", "// a\n//@ b\n"] {
                let text = format!("{top}fn f(old: u8) {{}}");
                let hole = Hole {
                    kind: HoleKind::Paren,
                    start: top.len() + 5,
                    end: top.len() + 12,
                };
                let options = options.clone();
                let seed = Program { text, options };
                let [program, parent] = [seed.with_text(hole.refill(&seed.text, "new: ()")), seed]
                    .map(|program| program.to_file());
                let [before, fill, was, after] = split(&program, &parent, hole).unwrap();
                assert_eq!((fill, was), ("new: ()", "old: u8"), "{parent}");
                assert_eq!([before, fill, after].concat(), program);
            }
        }
    }
}
