//! Tests of the MIR generator and of its aliasing rule.

use rand::SeedableRng;

use super::machine::Machine;
use super::scalar::U8;
use super::types::PointerKind::{Mut, Shared, Unique};
use super::value::{Target, Value};
use super::*;

fn program_of(seed: u64) -> String {
    program(&mut Rng::seed_from_u64(seed))
}

fn machine_with_a_local() -> (Machine, Target) {
    let mut machine = Machine::default();
    let slot = machine.allocate(Value::Scalar(U8.of(1)));
    (machine, Target::whole(slot))
}

#[test]
fn a_seed_decides_the_program() {
    assert_eq!(program_of(1), program_of(1));
    assert_ne!(program_of(1), program_of(2));
}

#[test]
fn programs_are_hundreds_of_lines_and_state_their_output() {
    for program in (0..50).map(program_of) {
        assert!((400..1000).contains(&program.lines().count()));
        assert!(program.starts_with("// expected: checksum "));
    }
}

#[test]
fn every_construct_occurs() {
    let programs: String = (0..50).map(program_of).collect();
    let constructs = [
        ".f1",
        "[i",
        "[round",
        "(*p",
        "Variant(",
        "= Discriminant(",
        "SetDiscriminant(",
        "union ",
        "packed",
        "&raw const ",
        "&raw mut ",
        "= &mut ",
        ": &'static mut ",
        "Offset(",
        "PtrMetadata(",
        "StaticMut(",
        "Move(",
        " as f32;",
        "CastTransmute(",
        "CastPtrToPtr(",
        "Checked(",
        "Assume(",
        "StorageDead(",
        "= fn1(",
        "= callee",
        "const fn ",
        "extern \"C\" fn ",
        "intrinsics::bswap(",
        "intrinsics::volatile_store(",
        "= black_box(",
        " => bb",
        "Unreachable()\n",
        "Drop(guard",
        "UnwindCleanup(",
    ];
    for construct in constructs {
        assert!(programs.contains(construct), "{construct}");
    }
}

#[test]
fn a_direct_read_ends_a_unique_loan_and_its_children() {
    let (mut machine, local) = machine_with_a_local();
    let reference = machine.borrow(&local, Unique).unwrap();
    let pointer = machine.borrow(&reference, Mut).unwrap();
    assert!(machine.access(&pointer, true).is_some());
    assert!(machine.access(&local, false).is_some());
    assert!(machine.access(&pointer, false).is_none());
}

#[test]
fn nothing_writes_behind_a_reference_argument_until_its_function_returns() {
    let (mut machine, local) = machine_with_a_local();
    let pointer = machine.borrow(&local, Mut).unwrap();
    let reference = Value::Pointer(machine.borrow(&pointer, Shared).unwrap());
    let caller = machine.enter();
    machine.protect(&reference, Shared).unwrap();
    assert!(machine.access(&pointer, true).is_none());
    machine.leave(caller);
    assert!(machine.access(&pointer, true).is_some());
}
