//! The names of a template that stand for something which the program declares or has written.

use ra_ap_parser::SyntaxKind::{self, CONST, FN, TYPE_ALIAS};
use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::writer::Writer;
use crate::language::rust::editing::{
    Constructor, Declaration, Fields, Generic, Member, Scope, Site,
};
use crate::language::rust::syntax::ParsedFile;

/// The longest piece of the program that a template repeats, in tokens.
const MOST_WRITTEN_TOKENS: usize = 24;

impl Writer<'_, '_> {
    /// `None` if nothing of that kind is visible.
    ///
    /// # Panics
    ///
    /// If there is no such name.
    pub(super) fn visible(&mut self, name: &str) -> Option<String> {
        let (scope, editor) = (&self.scope, &mut *self.editor);
        match name {
            "user_type" => editor
                .declared(&scope.types, |own| &own.path)
                .and_then(|own| self.instance(&own, "")),
            "user_trait" => editor
                .declared(&scope.traits, |own| &own.path)
                .and_then(|own| self.instance(&own, "")),
            "user_type_name" => Some(editor.declared(&scope.types, |own| &own.path)?.path),
            "user_trait_name" => Some(editor.declared(&scope.traits, |own| &own.path)?.path),
            "user_constant" => editor.declared(&scope.constants, String::as_str),
            "imported" => editor.declared(&scope.imports, String::as_str),
            "owner" => editor.pick(&scope.owners),
            "self_type" => scope.has_self_type.then(|| "Self".to_owned()),
            "local" => self.nearby(&scope.locals.clone()),
            "type_parameter" => self.generic(|kind| *kind == Generic::Type),
            "const_parameter" => self.generic(|kind| matches!(kind, Generic::Const(_))),
            "visible_lifetime" => self.generic(|kind| *kind == Generic::Lifetime),
            "visible_generics" => Some(self.all_generics(true)),
            "visible_arguments" => Some(self.all_generics(false)),
            "function" => editor
                .declared(&scope.functions, |own| &own.path)
                .and_then(|own| self.function(&own)),
            "call" => {
                let function = editor.declared(&scope.functions, |own| &own.path)?;
                Some(self.function(&function)? + &self.arguments(function.arity, "expression")?)
            }
            "constructor" => self.constructor("expression"),
            "constructor_pattern" => self.constructor("pattern"),
            "field" => match editor.pick(&scope.constructors)?.fields {
                Fields::Named(names) => editor.pick(&names),
                Fields::Unnamed(count @ 1..) => Some(editor.rng.random_range(0..count).to_string()),
                _ => None,
            },
            "associated_type" => Some(self.member(TYPE_ALIAS)?.declaration.path),
            "associated_const" => Some(self.member(CONST)?.declaration.path),
            "method" => Some(self.member(FN)?.declaration.path),
            "projection" => self.member(TYPE_ALIAS).and_then(|own| self.qualified(&own)),
            "member_constant" => self.member(CONST).and_then(|own| self.qualified(&own)),
            "member_function" => self.member(FN).and_then(|own| self.qualified(&own)),
            "member_call" => {
                let member = self.member(FN)?;
                let path = self.qualified(&member)?;
                Some(path + &self.arguments(member.declaration.arity, "expression")?)
            }
            "member_definition" => editor
                .pick(&scope.members)
                .and_then(|own| self.definition(&own)),
            "trait_with_binding" => self.trait_with_binding(),
            "implementation" => self.implementation(),
            "written_type" => self.written(Site::Type),
            "written_trait" => self.written(Site::Trait),
            "written_constant" => self.written(Site::Constant),
            "written_expression" => self.written(Site::Expression),
            _ => panic!("no template can name `${name}`"),
        }
    }

    fn generic(&mut self, is_wanted: fn(&Generic) -> bool) -> Option<String> {
        let wanted = self
            .scope
            .generics
            .iter()
            .filter(|(_, kind)| is_wanted(kind));
        self.nearby(&Vec::from_iter(wanted.map(|(name, _)| name.clone())))
    }

    fn all_generics(&self, as_parameters: bool) -> String {
        let mut generics = Vec::from_iter(&self.scope.generics);
        generics.sort_by_key(|(_, kind)| *kind != Generic::Lifetime);
        let written = generics.into_iter().map(|(name, kind)| match kind {
            Generic::Const(of_type) if as_parameters => format!("const {name}: {of_type}"),
            _ => name.clone(),
        });
        angled(&Vec::from_iter(written), "")
    }

    fn generic_arguments(&mut self, generics: &[Generic]) -> Option<Vec<String>> {
        let argument = |kind: &Generic| match kind {
            Generic::Lifetime => self
                .generic(|kind| *kind == Generic::Lifetime)
                .or(Some("'static".into())),
            Generic::Type => self.named("type"),
            Generic::Const(_) => self.named("const_argument"),
        };
        generics.iter().map(argument).collect()
    }

    /// The declaration's path with an argument for each generic parameter.
    fn instance(&mut self, of: &Declaration, turbofish: &str) -> Option<String> {
        Some(of.path.clone() + &angled(&self.generic_arguments(&of.generics)?, turbofish))
    }

    fn function(&mut self, function: &Declaration) -> Option<String> {
        // Lifetimes that are bound late take no argument, and the others can often be inferred.
        let (mut function, is_inferred) = (function.clone(), self.editor.rng.random_bool(0.4));
        function
            .generics
            .retain(|kind| *kind != Generic::Lifetime && !is_inferred);
        self.instance(&function, "::")
    }

    fn arguments(&mut self, count: usize, rule: &str) -> Option<String> {
        let arguments: Option<Vec<String>> = (0..count).map(|_| self.operand(rule)).collect();
        Some(format!("({})", arguments?.join(", ")))
    }

    /// A random expression seldom has the right type, so this is often one that has every type.
    fn operand(&mut self, rule: &str) -> Option<String> {
        match rule == "expression" && self.editor.rng.random_bool(0.3) {
            true => self.named("anything"),
            false => self.named(rule),
        }
    }

    fn constructor(&mut self, rule: &str) -> Option<String> {
        let Constructor { path, fields } = self.editor.pick(&self.scope.constructors)?;
        Some(match fields {
            Fields::None => path,
            Fields::Unnamed(count) => path + &self.arguments(count, rule)?,
            Fields::Named(names) => {
                let field = |name: &String| Some(format!("{name}: {}", self.operand(rule)?));
                let fields: Option<Vec<String>> = names.iter().map(field).collect();
                format!("({path} {{ {} }})", fields?.join(", "))
            }
        })
    }

    fn member(&mut self, kind: SyntaxKind) -> Option<Member> {
        let members = self
            .scope
            .members
            .iter()
            .filter(|member| member.kind == kind);
        Some(self.editor.pick(&Vec::from_iter(members))?.clone())
    }

    /// Such as `<T as Trait<u8>>::Output`.
    fn qualified(&mut self, member: &Member) -> Option<String> {
        let owner = match member.of_trait {
            Some(index) => {
                let of_trait = self.instance(&self.scope.traits[index].clone(), "")?;
                format!("{} as {of_trait}", self.named("type")?)
            }
            None => self.named("user_type")?,
        };
        let own = match member.kind {
            FN => self.function(&member.declaration)?,
            _ => self.instance(&member.declaration, "::")?,
        };
        Some(format!("<{owner}>::{own}"))
    }

    fn trait_with_binding(&mut self) -> Option<String> {
        let member = self.member(TYPE_ALIAS)?;
        let of_trait = self.scope.traits[member.of_trait?].clone();
        let mut arguments = self.generic_arguments(&of_trait.generics)?;
        let bound = self.instance(&member.declaration, "")?;
        arguments.push(format!("{bound} = {}", self.named("type")?));
        Some(of_trait.path + &angled(&arguments, ""))
    }

    fn definition(&mut self, member: &Member) -> Option<String> {
        let rest = self.expand(match member.kind {
            TYPE_ALIAS => "= $type;",
            CONST => "= $constant;",
            _ => "$body",
        })?;
        Some(format!("{} {rest}", member.head))
    }

    /// `Trait for Type { … }`, now and then with a member missing.
    fn implementation(&mut self) -> Option<String> {
        let index = self
            .editor
            .pick(&Vec::from_iter(0..self.scope.traits.len()))?;
        let of_trait = self.instance(&self.scope.traits[index].clone(), "")?;
        let (for_type, mut members) = (self.named("type")?, String::new());
        for member in self.scope.members.clone() {
            if member.of_trait == Some(index) && self.editor.rng.random_bool(0.8) {
                members += &(self.definition(&member)? + " ");
            }
        }
        Some(format!("{of_trait} for {for_type} {{ {members}}}"))
    }

    /// A piece of the program whose generics and variables are visible here too.
    fn written(&mut self, site: Site) -> Option<String> {
        let file = self.editor.file;
        let is_short = |node: &_| site.holds(*node) && node.tokens().len() <= MOST_WRITTEN_TOKENS;
        let piece = *Vec::from_iter(file.tree.nodes().filter(is_short)).choose(self.editor.rng)?;
        let there = Scope::at(piece, file);
        let mut names = ParsedFile::uses_in(piece).map(|name| file.text_of(name));
        names
            .all(|name| !there.binds(name) || self.scope.binds(name))
            .then(|| file.text_of(piece).to_owned())
    }
}

fn angled(arguments: &[String], turbofish: &str) -> String {
    match arguments {
        [] => String::new(),
        _ => format!("{turbofish}<{}>", arguments.join(", ")),
    }
}
