//! Reads a unified diff, as `git diff`, `git format-patch` and `diff -u` write it.

use std::sync::LazyLock;

use regex::Regex;

static HUNK_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^@@ -\d+(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
        .expect("the pattern is a constant")
});

/// One stretch of a file, as it is after the change.
#[derive(Debug, PartialEq, Eq)]
pub struct Hunk<'a> {
    /// As the diff writes it, with any `b/`.
    pub path: &'a str,
    /// The line of the diff on which the hunk begins.
    pub place: usize,
    /// How many lines of the file come before it.
    pub start: usize,
    pub lines: Vec<&'a str>,
    /// Counted from 1 at the first of `lines`: each added line, and the line on each side of a removal.
    pub changed: Vec<usize>,
}

/// An error is a line of the diff, and what is wrong there.
pub fn hunks(diff: &str) -> Result<Vec<Hunk<'_>>, (usize, &'static str)> {
    let (mut lines, mut hunks, mut path) = ((1..).zip(diff.lines()), Vec::new(), None);
    while let Some((place, line)) = lines.next() {
        if let Some(named) = line.strip_prefix("+++ ") {
            path = named
                .split('\t')
                .next()
                .map(|name| name.trim().trim_matches('"'));
        } else if line.starts_with("@@") {
            let header = HUNK_HEADER.captures(line).ok_or((
                place,
                "this is not the header of a hunk between two versions",
            ))?;
            let [mut old, first, mut new]: [usize; 3] = [1, 2, 3].map(|group| {
                header
                    .get(group)
                    .and_then(|number| number.as_str().parse().ok())
                    .unwrap_or(1)
            });
            let mut hunk = Hunk {
                path: path.ok_or((place, "no `+++` line names the file of this hunk"))?,
                place,
                // An empty hunk gives the line before it.
                start: first.saturating_sub(usize::from(new > 0)),
                lines: Vec::new(),
                changed: Vec::new(),
            };
            let mut follows_removal = false;
            while old + new > 0 {
                let (place, line) = lines.next().ok_or((place, "this hunk is cut short"))?;
                // Editors strip the space from an unchanged blank line.
                let (sign, text) = line
                    .split_at_checked(1)
                    .unwrap_or((if line.is_empty() { " " } else { "?" }, ""));
                let (of_old, of_new) = match sign {
                    " " if old > 0 && new > 0 => (1, 1),
                    "-" if old > 0 => (1, 0),
                    "+" if new > 0 => (0, 1),
                    "\\" => continue,
                    _ => return Err((place, "this line does not fit the header of its hunk")),
                };
                (old, new) = (old - of_old, new - of_new);
                let before = hunk.lines.len();
                if sign == " " && follows_removal || sign == "-" && old + new == 0 {
                    hunk.changed.extend([before, before + 1]);
                }
                hunk.changed.extend((sign == "+").then_some(before + 1));
                hunk.lines.extend((of_new == 1).then_some(text));
                follows_removal = sign == "-";
            }
            hunks.push(hunk);
        }
    }
    Ok(hunks)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(body: &str) -> Result<Vec<usize>, (usize, &'static str)> {
        let diff = format!("--- a/x.rs\n+++ b/x.rs\n{body}");
        let hunks = hunks(&diff)?;
        Ok(hunks
            .iter()
            .flat_map(|hunk| hunk.changed.iter().map(|line| hunk.start + line))
            .collect())
    }

    #[test]
    fn added_lines_count_and_so_do_the_neighbours_of_removed_ones() {
        assert_eq!(
            changed("@@ -7,3 +9,4 @@ fn f\n a\n-b\n+B\n+++ C\n\n"),
            Ok(vec![10, 11])
        );
        assert_eq!(
            changed("@@ -7,4 +9,2 @@\n a\n-b\n--- c\n d\n"),
            Ok(vec![9, 10])
        );
        assert_eq!(
            changed("@@ -7 +6,0 @@\n-a\n@@ -9 +8 @@\n-b\n\\ No newline\n+c"),
            Ok(vec![6, 7, 8])
        );
    }

    #[test]
    fn a_damaged_hunk_is_refused_with_its_line() {
        let place = |body| changed(body).unwrap_err().0;
        assert_eq!(place("@@ -1,3 +1,3 @@\n a\n"), 3);
        assert_eq!(place("@@ -1,2 +1,2 @@\n a\né\n"), 5);
        assert_eq!(place("@@@ -1 -1 +1 @@@\n"), 3);
    }
}
