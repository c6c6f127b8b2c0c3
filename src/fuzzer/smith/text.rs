//! Layout and parentheses. No generated literal holds an unmatched bracket, so counting brackets is
//! enough to find the nesting depth.

const LIST_WIDTH: usize = 64;

/// Items between brackets, one to a line if they are long.
pub fn list(open: &str, items: &[String], close: &str) -> String {
    let joined = items.join(", ");
    if items.len() < 2 || joined.len() <= LIST_WIDTH && !joined.contains('\n') {
        return format!("{open}{joined}{close}");
    }
    let (open, close) = (open.trim_end(), close.trim_start());
    format!("{open}\n{},\n{close}", items.join(",\n"))
}

pub fn tuple(items: &[String]) -> String {
    list("(", items, if items.len() == 1 { ",)" } else { ")" })
}

pub fn braces(lines: &[String]) -> String {
    if lines.is_empty() {
        return "{}".into();
    }
    format!("{{\n{}\n}}", lines.join("\n"))
}

fn has_outside_brackets(text: &str, wanted: u8) -> bool {
    let mut depth = 0;
    text.bytes().any(|byte| {
        let found = depth == 0 && byte == wanted;
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            _ => {}
        }
        found
    })
}

/// Adds parentheses if `text` needs them to be an operand or a method receiver.
pub fn as_operand(text: &str) -> String {
    if text.starts_with(['-', '!', '*', '&', '{']) || has_outside_brackets(text, b' ') {
        format!("({text})")
    } else {
        text.into()
    }
}

/// Adds parentheses if `text` needs them between `if` or `match` and the opening brace.
pub fn as_condition(text: &str) -> String {
    if has_outside_brackets(text, b'{') {
        format!("({text})")
    } else {
        text.into()
    }
}

pub fn indent(text: &str) -> String {
    let mut indented = String::with_capacity(text.len() * 2);
    let mut depth = 0usize;
    for line in text.lines().map(str::trim_start) {
        if line.starts_with([')', ']', '}']) {
            depth = depth.saturating_sub(1);
        }
        if !line.is_empty() {
            indented.extend(std::iter::repeat_n("    ", depth));
        }
        indented.push_str(line);
        indented.push('\n');
        if line.ends_with(['(', '[', '{']) {
            depth += 1;
        }
    }
    indented
}
