//! Exports a tally as an lcov tracefile or as HTML.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use super::tools::Tools;
use super::{Meter, Tally};

/// An lcov tracefile of line counts, with the paths under which the sources were built.
pub fn lcov(tally: &Tally) -> Result<String> {
    let (mut text, mut counts) = (String::new(), tally.line_counts().into_iter());
    for (file, source) in tally.map.files.iter().zip(&tally.map.sources) {
        writeln!(text, "SF:{}", source.display())?;
        let mut hit = 0;
        for (line, count) in file.lines.iter().zip(counts.by_ref()) {
            writeln!(text, "DA:{line},{count}")?;
            hit += usize::from(count > 0);
        }
        writeln!(text, "LF:{}\nLH:{hit}\nend_of_record", file.lines.len())?;
    }
    Ok(text)
}

/// Writes llvm-cov's HTML report, with an `index.html` in `out`.
pub fn html(meter: &Meter, tally: &Tally, out: &Path) -> Result<()> {
    let (tools, profiles) = (Tools::matching(meter)?, meter.profiles_of(tally)?);
    let out = std::path::absolute(out)?;
    if let Some(project) = &meter.subject.project {
        return project.report_html(&tools, profiles.path(), &out);
    }
    // Instances of generic functions would make the pages many times larger.
    let show = [
        "show",
        "-format=html",
        "-show-instantiations=false",
        "-output-dir",
    ];
    let mut show = show.map(Into::into).to_vec();
    show.push(out.into());
    tools.cov(meter, profiles.path(), &show).map(drop)
}
