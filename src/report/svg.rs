//! Curves and box plots as SVG.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::escape::printable;
use super::plot::{self, Curve, Plot};

const WIDTH: u32 = 720;
/// The room for the rows' names, and how many characters fit in it.
const NAMES: (u32, usize) = (170, 22);
const FONT: (&str, u32) = ("sans-serif", 16);

pub fn draw(plot: &Plot) -> Result<String> {
    match plot {
        Plot::Curves {
            curves: lines,
            x,
            y,
        } => curves(lines, x, y),
        Plot::Boxes { rows, axis } => boxes(rows, axis),
    }
}

fn colour(index: usize) -> RGBColor {
    let [red, green, blue] = plot::colour(index);
    RGBColor(red, green, blue)
}

/// Shortens a long name in the middle, since its end tells sweeps and checkpoints apart.
fn label(name: &str) -> String {
    let name: Vec<char> = printable(name).chars().collect();
    match name.len() > NAMES.1 {
        true => name[..NAMES.1 / 2]
            .iter()
            .chain(&['…'])
            .chain(&name[name.len() + 1 - NAMES.1 / 2..])
            .collect(),
        false => name.into_iter().collect(),
    }
}

fn tick(value: &f64) -> String {
    ((value * 1e6).round() / 1e6).to_string()
}

/// An axis from zero to a little beyond the largest value.
fn axis_range(values: impl Iterator<Item = f64>) -> std::ops::Range<f64> {
    0.0..values.fold(1.0, f64::max) * 1.03
}

fn curves(curves: &[Curve], x: &str, y: &str) -> Result<String> {
    let mut svg = String::new();
    let root = SVGBackend::with_string(&mut svg, (WIDTH, 340.max(30 + 20 * curves.len() as u32)))
        .into_drawing_area();
    root.fill(&WHITE)?;
    let (area, legend) = root.split_horizontally(WIDTH - NAMES.0 - 20);
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let heights =
        points().map(|(_, estimate)| estimate.interval.map_or(estimate.value, |[_, high]| high));
    let mut chart = ChartBuilder::on(&area)
        .margin(10)
        .x_label_area_size(42)
        .y_label_area_size(72)
        .build_cartesian_2d(
            axis_range(points().map(|point| point.0)),
            axis_range(heights),
        )?;
    chart
        .configure_mesh()
        .x_desc(x)
        .y_desc(y)
        .x_labels(7)
        .y_labels(7)
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
        .label_style(FONT)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .draw()?;
    for (index, curve) in curves.iter().enumerate() {
        let edge = |end: usize| {
            curve
                .points
                .iter()
                .filter_map(move |(x, estimate)| Some((*x, estimate.interval?[end])))
        };
        chart.draw_series([Polygon::new(
            edge(0).chain(edge(1).rev()).collect::<Vec<_>>(),
            colour(index).mix(0.12),
        )])?;
    }
    for (index, curve) in curves.iter().enumerate() {
        let (stroke, y) = (colour(index).stroke_width(2), 20 + 20 * index as i32);
        chart.draw_series(LineSeries::new(
            curve
                .points
                .iter()
                .map(|(x, estimate)| (*x, estimate.value)),
            stroke,
        ))?;
        let dots = curve.points.iter().filter(|_| curve.has_dots());
        chart.draw_series(
            dots.map(|(x, estimate)| Circle::new((*x, estimate.value), 3, colour(index).filled())),
        )?;
        legend.draw(&PathElement::new([(0, y), (16, y)], stroke))?;
        legend.draw_text(
            &label(&curve.name),
            &TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center)),
            (22, y),
        )?;
    }
    root.present()?;
    drop((chart, legend));
    drop(area);
    drop(root);
    Ok(svg)
}

fn boxes(rows: &[(String, Vec<f64>)], axis: &str) -> Result<String> {
    let mut svg = String::new();
    let root =
        SVGBackend::with_string(&mut svg, (WIDTH, 70 + 28 * rows.len() as u32)).into_drawing_area();
    root.fill(&WHITE)?;
    let (across, down) = (
        axis_range(rows.iter().flat_map(|(_, values)| values.iter().copied())),
        0.0..rows.len().max(1) as f64,
    );
    let mut chart = ChartBuilder::on(&root)
        .margin(10)
        .margin_left(NAMES.0 + 10)
        .margin_right(24)
        .x_label_area_size(42)
        .build_cartesian_2d(across, down)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .x_desc(axis)
        .x_labels(7)
        .x_label_formatter(&tick)
        .label_style(FONT)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .draw()?;
    for (index, (name, values)) in rows.iter().enumerate() {
        let (y, colour) = ((rows.len() - index) as f64 - 0.5, colour(index));
        root.draw_text(
            &label(name),
            &TextStyle::from(FONT).pos(Pos::new(HPos::Right, VPos::Center)),
            (NAMES.0 as i32, chart.backend_coord(&(0.0, y)).1),
        )?;
        let Some([least, lower, middle, upper, most]) = plot::five_numbers(values) else {
            continue;
        };
        chart.draw_series([Rectangle::new(
            [(lower, y + 0.3), (upper, y - 0.3)],
            colour.mix(0.25).filled(),
        )])?;
        chart.draw_series([
            PathElement::new([(least, y), (most, y)], colour),
            PathElement::new(
                [(middle, y - 0.36), (middle, y + 0.36)],
                colour.stroke_width(3),
            ),
        ])?;
        chart.draw_series(
            values
                .iter()
                .map(|&value| Circle::new((value, y), 3, colour.mix(0.7).filled())),
        )?;
    }
    root.present()?;
    drop(chart);
    drop(root);
    Ok(svg)
}
