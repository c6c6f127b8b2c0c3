//! The signatures by which functions, `impl` blocks and traits are labelled. They are found among the
//! tokens, so those in the bodies of macros are found too.

use std::ops::Range;

use super::syntax::Source;

const QUALIFIERS: [&str; 7] = [
    "pub", "unsafe", "const", "async", "extern", "default", "auto",
];

pub struct Signature {
    /// From its visibility to its `where` clause or its body, on one line.
    pub text: String,
    /// The offset of its keyword.
    pub keyword: usize,
    /// The bytes of the whole item.
    pub item: Range<usize>,
    /// `None` unless it is a function.
    pub function_name: Option<String>,
}

/// Outer items come before those within them.
pub fn signatures(text: &str) -> Vec<Signature> {
    let source = Source::new(text);
    let signature = |keyword: usize| {
        let start = start_of_item(&source, keyword)?;
        let header = header_end(&source, keyword);
        let mut rest = source.outermost(header..source.all().end);
        let body = rest.find(|&token| matches!(source.word(token), "{" | ";"))?;
        let spaced = (start..header).map(|token| match source.touches_next(token) {
            true => source.word(token).to_owned(),
            false => format!("{} ", source.word(token)),
        });
        let last = source.closer_of(body).unwrap_or(body);
        Some(Signature {
            text: spaced.collect::<String>().trim_end().to_owned(),
            keyword: source.range(keyword).start,
            item: source.range(start).start..source.range(last).end,
            function_name: (source.word(keyword) == "fn")
                .then(|| source.name(keyword + 1).to_owned()),
        })
    };
    source.all().filter_map(signature).collect()
}

/// The first token of the item, if `keyword` introduces one. `fn` and `impl` also occur in types.
fn start_of_item(source: &Source, keyword: usize) -> Option<usize> {
    let is_named = source.is_ident(keyword + 1) || source.word(keyword + 1) == "$";
    match source.word(keyword) {
        "fn" | "trait" | "struct" | "enum" if is_named => {}
        "impl" => {}
        _ => return None,
    }
    let mut start = keyword;
    while let Some(before) = start.checked_sub(1) {
        start = match source.word(before) {
            word if QUALIFIERS.contains(&word) || word.starts_with('"') => before,
            ")" if before >= 3 && source.word(before - 3) == "pub" => before - 3,
            "}" | ";" | "{" | "]" => break,
            _ if source.word(keyword) == "impl" => return None,
            _ => break,
        };
    }
    Some(start)
}

fn header_end(source: &Source, keyword: usize) -> usize {
    let end = source.all().end;
    (source.outermost(keyword..end))
        .find(|&token| matches!(source.word(token), "{" | ";" | "where"))
        .unwrap_or(end)
}

/// What two spellings of one signature have in common: its tokens from the keyword to the `where`
/// clause or the body, without trailing commas.
pub fn normal_form(signature: &str) -> String {
    let source = Source::new(signature);
    let is_keyword = |&token: &usize| {
        matches!(
            source.word(token),
            "fn" | "impl" | "trait" | "struct" | "enum"
        )
    };
    let Some(keyword) = source.outermost(source.all()).find(is_keyword) else {
        return signature.trim().to_owned();
    };
    // The comma of `(u8,)` makes it a tuple, but no two items of a file differ by that alone.
    let is_trailing =
        |token: usize| source.word(token) == "," && matches!(source.word(token + 1), ")" | ">");
    let tokens = (keyword..header_end(&source, keyword)).filter(|&token| !is_trailing(token));
    Vec::from_iter(tokens.map(|token| source.name(token))).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_found_and_types_are_not() {
        let text = "unsafe impl<T> Send for A<T> where T: Copy {}\n\
            macro_rules! m { () => { pub(crate) unsafe fn $name(a: [u8; 2]) {} } }\n\
            pub trait B: Sized { fn f(g: fn(u8), h: impl Fn()) -> impl Copy; }\n\
            #[inline] pub extern \"C\" fn g(\n    a: u8, // why\n) {}";
        assert_eq!(
            Vec::from_iter(signatures(text).into_iter().map(|found| found.text)),
            [
                "unsafe impl<T> Send for A<T>",
                "pub(crate) unsafe fn $name(a: [u8; 2])",
                "pub trait B: Sized",
                "fn f(g: fn(u8), h: impl Fn()) -> impl Copy",
                "pub extern \"C\" fn g( a: u8, )",
            ]
        );
    }

    #[test]
    fn only_a_change_of_syntax_makes_another_signature() {
        let form = normal_form("pub fn get<T>(&self, at: usize) -> Vec<Vec<T>>");
        for same in [
            "fn get<T>(&self,at:usize)->Vec<Vec<T> >",
            "#[inline]\npub(crate) unsafe fn get<T,>(\n &self,\n at: usize, /* index */\n) -> Vec<Vec<T>> {",
            "fn get<T>(&self, at: usize) -> Vec<Vec<T>> where T: Copy { todo!() }",
        ] {
            assert_eq!(normal_form(same), form, "{same}");
        }
        for other in [
            "get",
            "fn get<T>(&mut self, at: usize) -> Vec<Vec<T>>",
            "fn get<T>(&self, at: usize)",
        ] {
            assert_ne!(normal_form(other), form, "{other}");
        }
    }
}
