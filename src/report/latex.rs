//! A report as a LaTeX document, whose `tabular`s can be copied into a paper.

use super::document::Document;
use super::escape::latex;
use super::table::Table;

/// A column with a longer cell wraps.
const WIDEST_CELL: usize = 48;

const PREAMBLE: &str = r"\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\newsavebox{\fitbox}
\newenvironment{fitted}{\begin{lrbox}{\fitbox}}{\end{lrbox}%
  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\usebox{\fitbox}}\par\smallskip}
\setlength{\parindent}{0pt}
\begin{document}
";

pub fn document(document: &Document) -> String {
    let paragraphs = document
        .summary
        .iter()
        .chain(&document.facts)
        .map(|line| latex(line) + "\n\n");
    let heading = format!("\\section*{{{}}}\n\n", latex(&document.title));
    let parts = [PREAMBLE.to_owned(), heading]
        .into_iter()
        .chain(paragraphs)
        .chain(document.tables().map(table));
    parts.chain(["\\end{document}\n".to_owned()]).collect()
}

fn table(table: &Table) -> String {
    let (headings, rows) = table.display_rows();
    let alignment = |column: usize| match table.is_numeric(column) {
        true => "r",
        false
            if rows
                .iter()
                .any(|row| row[column].chars().count() > WIDEST_CELL) =>
        {
            "p{7cm}"
        }
        false => "l",
    };
    let line = |cells: Vec<String>| cells.join(" & ") + " \\\\\n";
    format!(
        "\\subsection*{{{}}}\n\\begin{{fitted}}\n\\begin{{tabular}}{{{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n\\end{{fitted}}\n{{\\small\n{}}}\n\n",
        latex(&table.title),
        (0..headings.len()).map(alignment).collect::<String>(),
        line(headings.iter().map(|heading| latex(heading)).collect()),
        rows.iter()
            .map(|row| line(row.iter().map(|cell| latex(cell)).collect()))
            .collect::<String>(),
        table
            .notes
            .iter()
            .map(|note| latex(note) + "\\par\n")
            .collect::<String>(),
    )
}
