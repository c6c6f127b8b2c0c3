//! Tests of skeletal enumeration against known counts, rustc and a naive model.

use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::process::{Command, Stdio};

use num_traits::ToPrimitive;
use proptest::prelude::*;

use super::*;
use crate::util::testing::seeded_cases;

fn variants(text: &str) -> Vec<String> {
    let skeleton = Skeleton::of(text);
    (0..skeleton.count().to_u64().unwrap())
        .map(|rank| skeleton.nth(&rank.into()))
        .collect()
}

fn one_scope(holes: usize, variables: usize) -> String {
    let declarations: String = (0..variables)
        .map(|n| format!("let v{n} = {n}; "))
        .collect();
    format!(
        "fn main() {{ {declarations}{} }}",
        "drop(v0); ".repeat(holes)
    )
}

/// Sums of Stirling numbers of the second kind.
#[test]
fn one_scope_gives_the_set_partitions() {
    for (holes, variables, distinct) in [
        (3, 2, 4),
        (4, 3, 14),
        (5, 3, 41),
        (6, 2, 32),
        (8, 3, 1_094),
        (10, 4, 43_947),
    ] {
        let programs: HashSet<_> = variants(&one_scope(holes, variables)).into_iter().collect();
        assert_eq!(programs.len(), distinct);
        assert_eq!(
            Skeleton::of(&one_scope(holes, variables)).count(),
            distinct.into()
        );
    }
}

#[test]
fn an_inner_scope_adds_a_pool() {
    let text = "fn main() { let a = 1; let b = 2; f(a, b, a); { let c = 3; let d = 4; f(c, d); } }";
    assert_eq!(Skeleton::of(text).count(), 40_u8.into());
}

#[test]
fn the_original_stands_for_its_renamings() {
    let programs: BTreeSet<_> = variants("fn f(a: u8, b: u8) { b - a }")
        .into_iter()
        .collect();
    assert_eq!(
        Vec::from_iter(programs),
        [
            "fn f(a: u8, b: u8) { b - a }",
            "fn f(a: u8, b: u8) { b - b }"
        ]
    );
}

#[test]
fn text_without_holes_is_its_only_variant() {
    for text in ["", "fn f(a: u8) { a }", "} \"", &"(".repeat(20_000)] {
        assert_eq!(variants(text), [text]);
    }
}

#[test]
fn huge_counts_are_exact_and_can_be_unranked() {
    let skeleton = Skeleton::of(&one_scope(200, 2).repeat(30));
    assert_eq!(skeleton.count(), BigUint::from(2_u8).pow(199 * 30));
    let last = skeleton.nth(&(skeleton.count() - 1_u8));
    assert_eq!(last.matches("drop(v1)").count(), 199 * 30);
}

#[test]
fn past_the_limit_every_filling_counts() {
    let scopes: String = (0..30)
        .map(|n| format!("{{ let (a{n}, b{n}) = (0, 0); "))
        .collect();
    let text = format!(
        "fn f() {{ {scopes}{}{} }}",
        "a0; ".repeat(20),
        "}".repeat(30)
    );
    assert_eq!(Skeleton::of(&text).count(), BigUint::from(60_u8).pow(20));
}

#[test]
fn rustc_accepts_the_variants_of_well_typed_programs() {
    let seeds = [
        "fn f(a: i32, flag: bool) -> i32 { let mut b = 2; if flag { b += a; } let c = 0.5; \
            fn inner(d: f64) -> f64 { d } inner(c); b }",
        "struct P { x: u8 } fn f(x: u8, y: u8) -> P { println!(\"{x}\"); assert!(y > 0); P { x } }",
        "fn f(a: u8, o: Option<u8>) -> u8 { let Some(b) = o else { return a }; \
            let a = a > 0; let g = |c: u8| c; match o { Some(d) if a => d, _ => g(b) } }",
        "fn f(n: usize) { let late: usize; late = n; let mut v = [0usize; 3]; \
            for i in 0..late { v[i] = n; } }",
    ];
    let mut library = String::new();
    for (seed, text) in seeds.iter().enumerate() {
        let programs = variants(text);
        assert!(programs.len() > 1, "{text}");
        for (rank, program) in programs.iter().enumerate() {
            library += &format!("mod seed_{seed}_rank_{rank} {{ {program} }}\n");
        }
    }
    let scratch = tempfile::tempdir().unwrap();
    let mut rustc = Command::new("rustc")
        .args([
            "-",
            "--edition=2021",
            "--crate-type=lib",
            "--emit=metadata",
            "-Awarnings",
        ])
        .arg("--out-dir")
        .arg(scratch.path())
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    rustc
        .stdin
        .take()
        .unwrap()
        .write_all(library.as_bytes())
        .unwrap();
    let output = rustc.wait_with_output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[derive(Clone, Debug)]
enum Statement {
    Let {
        name: char,
        wide: bool,
        mutable: bool,
    },
    Read(prop::sample::Index),
    Write(prop::sample::Index),
    Open,
    Close,
}

#[derive(Clone, Copy)]
struct Declared {
    name: char,
    wide: bool,
    mutable: bool,
    block: usize,
}

/// A reference model: a program whose scopes are known by construction, without parsing.
#[derive(Default)]
struct Model {
    /// Has `@` for each hole.
    template: String,
    declared: Vec<Declared>,
    fits: Vec<Vec<usize>>,
    original: Vec<usize>,
}

impl Model {
    fn new(statements: &[Statement]) -> Self {
        let mut model = Self::default();
        let mut blocks = vec![0];
        for (position, statement) in statements.iter().enumerate() {
            match *statement {
                Statement::Let {
                    name,
                    wide,
                    mutable,
                } => {
                    let (keyword, bits) = (["", "mut"][mutable as usize], [8, 64][wide as usize]);
                    model.template += &format!("let {keyword} {name}: u{bits} = 0;");
                    model.declared.push(Declared {
                        name,
                        wide,
                        mutable,
                        block: blocks[blocks.len() - 1],
                    });
                }
                Statement::Read(pick) => model.add_hole(&blocks, pick, false),
                Statement::Write(pick) => model.add_hole(&blocks, pick, true),
                Statement::Open => {
                    blocks.push(position + 1);
                    model.template += "{";
                }
                Statement::Close if blocks.len() > 1 => {
                    blocks.pop();
                    model.template += "}";
                }
                Statement::Close => {}
            }
        }
        model.template = format!(
            "fn main() {{ {}{}",
            model.template,
            "}".repeat(blocks.len())
        );
        model
    }

    fn add_hole(&mut self, blocks: &[usize], pick: prop::sample::Index, writes: bool) {
        let all = &self.declared;
        let is_alive = |v: usize| blocks.contains(&all[v].block);
        let is_shadowed =
            |v: usize| (v + 1..all.len()).any(|w| is_alive(w) && all[w].name == all[v].name);
        let usable: Vec<_> = (0..all.len())
            .filter(|&v| is_alive(v) && !is_shadowed(v) && (all[v].mutable || !writes))
            .collect();
        if !usable.is_empty() && self.fits.len() < 5 {
            let original = *pick.get(&usable);
            self.fits.push(
                usable
                    .into_iter()
                    .filter(|&v| all[v].wide == all[original].wide)
                    .collect(),
            );
            self.original.push(original);
            self.template += if writes { "@ = 1;" } else { "drop(@);" };
        }
    }

    fn text(&self, filling: &[usize]) -> String {
        let fill =
            |text: String, &v: &usize| text.replacen('@', &self.declared[v].name.to_string(), 1);
        filling.iter().fold(self.template.clone(), fill)
    }

    fn naive_fillings(&self) -> Vec<Vec<usize>> {
        self.fits.iter().fold(vec![Vec::new()], |fillings, fits| {
            fillings
                .iter()
                .flat_map(|start| fits.iter().map(|&v| [&start[..], &[v]].concat()))
                .collect()
        })
    }

    /// What a renaming keeps: which holes are equal, and what sort of variable each holds.
    fn up_to_renaming(&self, filling: &[usize]) -> Vec<impl Ord + std::fmt::Debug + use<>> {
        let describe = |v: &usize| {
            let Declared {
                wide,
                mutable,
                block,
                ..
            } = self.declared[*v];
            let fits: Vec<_> = self.fits.iter().map(|fits| fits.contains(v)).collect();
            (
                filling.iter().position(|w| w == v),
                wide,
                mutable,
                block,
                fits,
            )
        };
        filling.iter().map(describe).collect()
    }
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    let rarely = || prop::bool::weighted(0.2);
    let declaration =
        (prop::char::range('a', 'h'), rarely(), rarely()).prop_map(|(name, wide, mutable)| {
            Statement::Let {
                name,
                wide,
                mutable,
            }
        });
    let statement = prop_oneof![
        7 => declaration,
        4 => any::<prop::sample::Index>().prop_map(Statement::Read),
        1 => any::<prop::sample::Index>().prop_map(Statement::Write),
        1 => Just(Statement::Open),
        1 => Just(Statement::Close),
    ];
    prop::collection::vec(statement, 4..18)
}

proptest! {
    #![proptest_config(seeded_cases(300))]

    #[test]
    fn ranks_give_each_class_of_naive_fillings_once(statements in statements()) {
        let model = Model::new(&statements);
        let class_of: HashMap<_, _> = model
            .naive_fillings()
            .iter()
            .map(|filling| (model.text(filling), model.up_to_renaming(filling)))
            .collect();
        let original = model.text(&model.original);
        let programs = variants(&original);
        prop_assert!(programs.contains(&original));

        let mut found: Vec<_> = programs.iter().map(|program| &class_of[program]).collect();
        found.sort();
        prop_assert_eq!(found, Vec::from_iter(BTreeSet::from_iter(class_of.values())));
    }
}
