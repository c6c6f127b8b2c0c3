//! Progress bars on stderr. They draw only on a terminal.

use std::fmt::Display;
use std::io::Write;

use indicatif::{ProgressBar, ProgressStyle};

pub fn items(label: &str, total: u64) -> ProgressBar {
    styled(label, total, "{prefix} [{bar:30}] {pos}/{len}, ETA {eta}")
}

pub fn bytes(label: &str, total: u64) -> ProgressBar {
    let template = "{prefix} [{bar:30}] {bytes}/{total_bytes}, {bytes_per_sec}, ETA {eta}";
    styled(label, total, template)
}

pub fn styled(label: &str, total: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is a constant");
    ProgressBar::new(total)
        .with_style(style.progress_chars("=> "))
        .with_prefix(label.to_owned())
        .with_finish(indicatif::ProgressFinish::AndClear)
}

pub fn spinner(label: &str) -> ProgressBar {
    let spinner = styled(label, 0, "{spinner} {prefix}, {elapsed}");
    spinner.enable_steady_tick(std::time::Duration::from_millis(200));
    spinner
}

/// A line for the user, on stderr.
pub fn remark(text: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(std::io::stderr(), "{text}");
}
