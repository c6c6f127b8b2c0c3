//! Feature gates.

use super::flags::gate_of;
use super::syntax;
use crate::record::Program;

/// These change how the compiler treats code which does not mention them. A compiler knows only
/// some of them, so it is asked before any is used.
pub const FAR_REACHING: &[&str] = &[
    "adt_const_params",
    "arbitrary_self_types",
    "associated_const_equality",
    "associated_type_defaults",
    "async_drop",
    "async_fn_in_dyn_trait",
    "async_fn_in_trait",
    "const_precise_live_drops",
    "const_trait_impl",
    "deref_patterns",
    "dyn_compatible_for_dispatch",
    "effects",
    "exhaustive_patterns",
    "generic_arg_infer",
    "generic_assert",
    "generic_associated_types_extended",
    "generic_const_exprs",
    "generic_const_items",
    "generic_const_parameter_types",
    "impl_trait_in_assoc_type",
    "impl_trait_in_bindings",
    "inherent_associated_types",
    "lazy_type_alias",
    "min_generic_const_args",
    "min_specialization",
    "never_patterns",
    "never_type",
    "non_lifetime_binders",
    "object_safe_for_dispatch",
    "pin_ergonomics",
    "return_position_impl_trait_in_trait",
    "specialization",
    "trait_upcasting",
    "trivial_bounds",
    "type_alias_impl_trait",
    "type_changing_struct_update",
    "unboxed_closures",
    "unsized_const_params",
    "unsized_fn_params",
    "unsized_locals",
    "with_negative_coherence",
];

/// The gates that a program turns on, in its text or by its flags.
pub fn enabled_in(program: &Program) -> Vec<String> {
    let flags = program.options.flags.iter();
    let mut gates = syntax::features(&program.text);
    gates.extend(flags.filter_map(|flag| gate_of(flag)).map(String::from));
    gates
}
