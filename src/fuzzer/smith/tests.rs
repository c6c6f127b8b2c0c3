//! Tests of the type-directed generator and of its borrow tracking.

use rand::SeedableRng;

use super::scope::{Access, Scope, Variable};
use super::ty::Ty;
use super::{LINES, program};
use crate::util::random::Rng;

fn of_seed(seed: u64) -> String {
    program(&mut Rng::seed_from_u64(seed))
}

/// A string, and a reference to it.
fn borrowed(access: Access) -> Scope {
    let reference = Variable {
        loans: vec![(0, access)],
        ..Variable::reference("r", &Ty::String, access)
    };
    Scope {
        variables: vec![Variable::owner("v", &Ty::String, true), reference],
        ..Scope::default()
    }
}

#[test]
fn the_seed_decides_the_program() {
    assert_eq!(of_seed(1), of_seed(1));
    assert_ne!(of_seed(1), of_seed(2));
}

#[test]
fn programs_are_safe_indented_and_hundreds_of_lines_long() {
    for text in (0..50).map(of_seed) {
        assert!(LINES.contains(&text.lines().count()));
        assert!(!text.contains("unsafe"));
        assert!(text.contains("\nfn main() {\n    run();\n"), "{text}");
    }
}

#[test]
fn every_construct_occurs() {
    let generated = |text: String| text.split_once("#[derive").unwrap().1.to_owned();
    let programs: String = (0..50).map(of_seed).map(generated).collect();
    let constructs = [
        "struct ",
        "enum ",
        ": (",
        ": [",
        "Box::new(",
        "vec![",
        "Rc::new(",
        ": &mut ",
        "= &",
        ".clone()",
        "fn generic",
        ", const N",
        "trait ",
        "as Box<dyn ",
        "::Output",
        "::SEED",
        "-> impl Fn",
        "move |",
        "match ",
        "if let ",
        " @ ",
        "[..] {",
        ": for ",
        ": while ",
        ": loop ",
        "continue '",
        "'block",
        ")?",
        "impl Drop",
        "Guard(",
        "const fn ",
        "static ",
        "macro_rules! ",
        "mod ",
        "std::ops::",
        ".fold(",
    ];
    for construct in constructs {
        assert!(programs.contains(construct), "no `{construct}`");
    }
}

#[test]
fn an_access_ends_the_borrows_that_it_conflicts_with() {
    for (loan, access, survives) in [
        (Access::Read, Access::Read, true),
        (Access::Read, Access::Write, false),
        (Access::Read, Access::Move, false),
        (Access::Write, Access::Read, false),
    ] {
        let mut scope = borrowed(loan);
        assert!(scope.permits(0, access));
        scope.access(0, access);
        assert_eq!(scope.permits(1, Access::Read), survives);
    }
}

#[test]
fn a_borrow_that_is_still_needed_protects_its_owner() {
    let mut in_loop = borrowed(Access::Write);
    in_loop.live_below = 2;
    assert!(!in_loop.permits(0, Access::Read));

    let mut in_call = borrowed(Access::Write);
    in_call.hold(1, Access::Read);
    assert!(!in_call.permits(0, Access::Read));
}
