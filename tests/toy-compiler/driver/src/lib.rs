//! A stand-in for a compiler: it checks brackets and gives each word a score. It has what makes
//! coverage hard to count: generics, macros, closures, uninstantiated code, crashes and a hang.

use std::time::Duration;

macro_rules! scores {
    ($word:expr; $($known:literal => $score:expr),*) => {
        match $word {
            $($known => $score,)*
            other => other.len(),
        }
    };
}

pub fn compile(text: &str) -> Result<usize, String> {
    let depth = nesting(text)?;
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mut score = 0;
    for word in words.filter(|word| !word.is_empty()) {
        score += match word.parse::<u64>() {
            Ok(number) => number_score(number, depth),
            Err(_) => word_score(word)?,
        };
    }
    Ok(largest(score, depth) + usize::from(largest(text.as_bytes()[0], b'a')))
}

fn nesting(text: &str) -> Result<usize, String> {
    let (mut open, mut deepest) = (Vec::new(), 0);
    for c in text.chars() {
        match c {
            '(' => open.push(')'),
            '[' => open.push(']'),
            '{' => open.push('}'),
            ')' | ']' | '}' => {
                if open.pop() != Some(c) {
                    return Err(format!("stray {c}"));
                }
            }
            _ => continue,
        }
        deepest = deepest.max(open.len());
    }
    open.last()
        .map_or(Ok(deepest), |closer| Err(format!("no {closer}")))
}

/// Each depth of nesting has its own line, so a fuzzer gains coverage by nesting brackets deeper.
fn number_score(number: u64, depth: usize) -> usize {
    match depth {
        0..=2 if number == 0 => 0,
        0..=2 => 1,
        3 => 3,
        4 => 5,
        5 => 8,
        6 => 13,
        7 => 21,
        8 => 34,
        9 => 55,
        _ => 89,
    }
}

fn word_score(word: &str) -> Result<usize, String> {
    Ok(match word {
        "fn" | "struct" | "enum" => 2,
        "trait" => 3,
        "impl" => 4,
        "async" => 5,
        "unsafe" => 6,
        "macro_rules" => 7,
        "yield" => return Err("no coroutines".to_owned()),
        _ if word.starts_with("toy_") => misbehave(word),
        _ => scores!(word; "dyn" => 8, "where" => 9, "loop" => 10),
    })
}

fn misbehave(word: &str) -> usize {
    match word {
        "toy_panic" => panic!("asked to"),
        "toy_abort" => std::process::abort(),
        "toy_hang" => loop {
            std::hint::spin_loop();
        },
        "toy_slow" if cfg!(coverage) => std::thread::sleep(Duration::from_millis(1200)),
        "toy_noise" if cfg!(coverage) => return nondeterministic(),
        _ => {}
    }
    0
}

/// Reaches another line on each of its first four calls, counted in a file that outlives the run.
fn nondeterministic() -> usize {
    let calls = std::fs::read_to_string("../calls").unwrap_or_default() + ".";
    std::fs::write("../calls", &calls).unwrap();
    match calls.len() {
        1 => 10,
        2 => 20,
        3 => 30,
        _ => 40,
    }
}

fn largest<T: Ord>(a: T, b: T) -> T {
    if a > b {
        return a;
    }
    b
}

pub fn never_used<T: Default>() -> T {
    T::default()
}
