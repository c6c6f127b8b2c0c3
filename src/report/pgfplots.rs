//! Curves and box plots as pgfplots pictures, which take the fonts of the paper that they are put in.

use super::escape::{latex, printable};
use super::plot::{self, Curve, Plot};

const COMMON_OPTIONS: &str = r"width=0.7\linewidth, xmin=0, grid style={black!10}, scaled ticks=false, tick label style={/pgf/number format/fixed}";
/// They tell curves apart in black and white.
const DASHES: [&str; 5] = ["solid", "dashed", "dotted", "dashdotted", "densely dashed"];

pub fn draw(plot: &Plot, caption: &str) -> String {
    let (count, options, body) = match plot {
        Plot::Curves { curves, x, y } => (
            curves.len(),
            format!(
                r"height=0.5\linewidth, ymin=0, grid=major, xlabel={{{}}}, ylabel={{{}}}, legend pos=outer north east, legend cell align=left, legend style={{draw=none, font=\footnotesize}}",
                latex(x),
                latex(y)
            ),
            curves.iter().enumerate().map(curve).collect::<String>(),
        ),
        Plot::Boxes { rows, axis } => (
            rows.len(),
            format!(
                "y=0.6cm, y dir=reverse, ymin=0.4, ymax={}.6, xmajorgrids, xlabel={{{}}}, ytick={{{}}}, yticklabels={{{}}}",
                rows.len(),
                latex(axis),
                Vec::from_iter((1..=rows.len()).map(|place| place.to_string())).join(","),
                Vec::from_iter(rows.iter().map(|(name, _)| format!("{{{}}}", latex(name))))
                    .join(",")
            ),
            (rows.iter().enumerate())
                .filter_map(|(index, (_, values))| box_plot(index, values))
                .collect(),
        ),
    };
    let colours = (0..count).map(|index| {
        let [red, green, blue] = plot::colour(index);
        format!("\\definecolor{{row{index}}}{{RGB}}{{{red},{green},{blue}}}\n")
    });
    format!(
        r"% {}
% Needs \usepackage[T1]{{fontenc}}, \usepackage{{pgfplots}} and \pgfplotsset{{compat=1.16}}.
\begin{{tikzpicture}}
{}\begin{{axis}}[{COMMON_OPTIONS}, {options}]
{body}\end{{axis}}
\end{{tikzpicture}}
",
        printable(caption),
        colours.collect::<String>()
    )
}

fn add_plot(style: &str, points: impl IntoIterator<Item = (f64, f64)>) -> String {
    let rounded = |number: f64| (number * 1e4).round() / 1e4;
    let points = points
        .into_iter()
        .map(|(x, y)| format!("({},{})", rounded(x), rounded(y)));
    format!(
        "\\addplot[{style}] coordinates {{{}}};\n",
        Vec::from_iter(points).join(" ")
    )
}

fn curve((index, curve): (usize, &Curve)) -> String {
    // pgfplots drops a plot without points, and would give its legend entry to the next.
    if curve.points.is_empty() {
        return String::new();
    }
    let edge = |end: usize| {
        (curve.points.iter()).filter_map(move |(x, estimate)| Some((*x, estimate.interval?[end])))
    };
    let band = edge(0).next().map(|_| {
        add_plot(
            &format!("forget plot, draw=none, fill=row{index}, fill opacity=0.12"),
            edge(0).chain(edge(1).rev()),
        )
    });
    let marks = if curve.has_dots() {
        "mark=*, mark size=1pt, mark options={solid}"
    } else {
        "no marks"
    };
    let line = add_plot(
        &format!(
            "row{index}, thick, {}, {marks}",
            DASHES[index % DASHES.len()]
        ),
        curve
            .points
            .iter()
            .map(|(x, estimate)| (*x, estimate.value)),
    );
    format!(
        "{}{line}\\addlegendentry{{{}}}\n",
        band.unwrap_or_default(),
        latex(&curve.name)
    )
}

fn box_plot(index: usize, values: &[f64]) -> Option<String> {
    let ([least, lower, middle, upper, most], y) =
        (plot::five_numbers(values)?, index as f64 + 1.0);
    let corners = [
        (lower, y - 0.3),
        (upper, y - 0.3),
        (upper, y + 0.3),
        (lower, y + 0.3),
    ];
    let parts = [
        add_plot(&format!("draw=none, fill=row{index}!25"), corners),
        add_plot(&format!("row{index}"), [(least, y), (most, y)]),
        add_plot(
            &format!("row{index}, very thick"),
            [(middle, y - 0.36), (middle, y + 0.36)],
        ),
        add_plot(
            &format!("row{index}, only marks, mark size=1.2pt"),
            values.iter().map(|&value| (value, y)),
        ),
    ];
    Some(parts.concat())
}
