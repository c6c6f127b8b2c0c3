//! A report as a LaTeX document, and its tables as floats that a paper can `\input`.

use super::document::Document;
use super::escape::latex;
use super::table::Table;

/// A column with a longer cell wraps.
const WIDEST_CELL: usize = 48;
/// A float cannot break across pages, so a table with more lines than this is continued in another.
const MOST_LINES: usize = 40;

const PREAMBLE: &str = r"\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,float}
\setlength{\parindent}{0pt}
\begin{document}
";

pub fn document(document: &Document) -> String {
    let lines = document
        .summary
        .iter()
        .chain(&document.facts)
        .chain(&document.notes);
    let heading = format!("\\section*{{{}}}\n\n", latex(&document.title));
    let parts = [PREAMBLE.to_owned(), heading]
        .into_iter()
        .chain(lines.map(|line| latex(line) + "\n\n"))
        .chain(
            document
                .tables_in_sequence()
                .map(|table| floats(&table, "H")),
        );
    parts.chain(["\\end{document}\n".to_owned()]).collect()
}

pub fn alone(table: &Table) -> String {
    let needs = r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,graphicx}.";
    format!("{needs}\n{}", floats(table, "tbp"))
}

fn floats(table: &Table, placement: &str) -> String {
    let (headings, rows) = table.display_rows();
    let is_long = |cell: &String| cell.chars().count() > WIDEST_CELL;
    let alignment = |column: usize| match table.is_numeric(column) {
        true => "r",
        false if rows.iter().any(|row| is_long(&row[column])) => "p{7cm}",
        false => "l",
    };
    let line = |cells: &[&str]| {
        Vec::from_iter(cells.iter().map(|cell| latex(cell))).join(" & ") + " \\\\\n"
    };
    let lines_in_a_row = if rows.iter().flatten().any(is_long) {
        3
    } else {
        1
    };
    let pieces = Vec::from_iter(rows.chunks(MOST_LINES / lines_in_a_row));
    let float = |(at, rows): (usize, &&[Vec<String>])| {
        let title = latex(&table.title);
        let caption = match at {
            0 => format!("\\caption{{{title}}}\n\\label{{tab:{}}}", table.name),
            _ => format!(
                "\\caption{{{title}, continued}}\n\\label{{tab:{}-{}}}",
                table.name,
                at + 1
            ),
        };
        let body = rows
            .iter()
            .map(|row| line(&Vec::from_iter(row.iter().map(String::as_str))));
        let notes = table.notes.iter().filter(|_| at + 1 == pieces.len());
        format!(
            r"\begin{{table}}[{placement}]
\centering
{caption}
\smallskip
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
\begin{{tabular}}{{{}}}
\toprule
{}\midrule
{}\bottomrule
\end{{tabular}}}}\par\smallskip
{{\footnotesize\raggedright
{}}}
\end{{table}}

",
            (0..headings.len()).map(alignment).collect::<String>(),
            line(&headings),
            body.collect::<String>(),
            notes
                .map(|note| latex(note) + "\\par\n")
                .collect::<String>(),
        )
    };
    pieces.iter().enumerate().map(float).collect()
}
