//! Finds the definition that each name in a module stands for.

use std::collections::HashMap;

use super::tree::{Kind, Node, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sort {
    Variable,
    /// A function or a constant of the module.
    Definition,
    Constructor,
    Type,
    /// All labels with one name count as one, since only types tell them apart.
    Label,
}

/// Something that has a name.
pub struct Symbol<'a> {
    pub name: &'a str,
    pub sort: Sort,
    /// A variable has several if it is bound in each alternative of a clause.
    pub bindings: Vec<&'a Node<'a>>,
    pub uses: Vec<&'a Node<'a>>,
    /// The function, constant, type or variant that it names. For a variable, the function that it is in.
    pub owner: &'a Node<'a>,
}

pub struct Symbols<'a> {
    pub all: Vec<Symbol<'a>>,
    /// How many variables, constructors and types nothing defines.
    pub unbound: usize,
    /// Indexes into `all`, by where a name starts.
    places: HashMap<usize, usize>,
}

const PRELUDE: [&str; 13] = [
    "True",
    "False",
    "Nil",
    "Ok",
    "Error",
    "Int",
    "Float",
    "String",
    "Bool",
    "List",
    "Result",
    "BitArray",
    "UtfCodepoint",
];

impl<'a> Symbols<'a> {
    pub fn of(module: &'a Node<'a>) -> Self {
        let symbols = Self {
            all: Vec::new(),
            unbound: 0,
            places: HashMap::new(),
        };
        let mut resolver = Resolver {
            symbols,
            global: HashMap::new(),
            variables: Vec::new(),
            first_alternative: None,
            owner: module,
        };
        for definition in &module.children {
            let sort = match definition.kind {
                Kind::TypeDefinition => Sort::Type,
                _ => Sort::Definition,
            };
            resolver.define(definition, sort);
            for variant in definition.children_of(Kind::Variant) {
                resolver.define(variant, Sort::Constructor);
            }
        }
        for definition in &module.children {
            resolver.owner = definition;
            resolver.visit(definition);
        }
        resolver.symbols
    }

    /// The symbol that a name binds or uses.
    pub fn at(&self, name: &Node) -> Option<&Symbol<'a>> {
        let index = self
            .places
            .get(&name.span.start)
            .filter(|_| name.children.is_empty());
        index.map(|&index| &self.all[index])
    }

    /// Whether a variable has the name of another in its function, or that of a function or constant.
    pub fn is_namesake(&self, symbol: &Symbol) -> bool {
        let clashes = |other: &Symbol| match other.sort {
            Sort::Variable => {
                std::ptr::eq(other.owner, symbol.owner) && other.start() < symbol.start()
            }
            sort => sort == Sort::Definition,
        };
        symbol.sort == Sort::Variable
            && self
                .all
                .iter()
                .any(|other| other.name == symbol.name && clashes(other))
    }
}

impl<'a> Symbol<'a> {
    pub fn start(&self) -> usize {
        self.bindings[0].span.start
    }

    pub fn mentions(&self) -> impl Iterator<Item = &'a Node<'a>> {
        self.bindings.iter().chain(&self.uses).copied()
    }
}

struct Resolver<'a> {
    symbols: Symbols<'a>,
    global: HashMap<(Sort, &'a str), usize>,
    /// The variables in scope, innermost last.
    variables: Vec<usize>,
    /// Within a later alternative of a clause: where in `variables` those of its first begin.
    first_alternative: Option<usize>,
    owner: &'a Node<'a>,
}

impl<'a> Resolver<'a> {
    fn add(&mut self, name: &'a Node<'a>, sort: Sort, owner: &'a Node<'a>) -> usize {
        let index = self.symbols.all.len();
        self.symbols.places.insert(name.span.start, index);
        self.symbols.all.push(Symbol {
            name: name.name(),
            sort,
            bindings: vec![name],
            uses: Vec::new(),
            owner,
        });
        index
    }

    fn define(&mut self, owner: &'a Node<'a>, sort: Sort) {
        if let Some(name) = owner.child(Kind::Name) {
            let index = self.add(name, sort, owner);
            self.global.insert((sort, name.text), index);
        }
    }

    fn variable(&self, name: &str, since: usize) -> Option<usize> {
        let mut innermost_first = self.variables[since..].iter().rev().copied();
        innermost_first.find(|&index| self.symbols.all[index].name == name)
    }

    fn refer(&mut self, name: &'a Node<'a>, sort: Sort) {
        let variable = self
            .variable(name.name(), 0)
            .filter(|_| sort == Sort::Definition);
        match variable.or_else(|| self.global.get(&(sort, name.name())).copied()) {
            Some(index) => {
                self.symbols.places.insert(name.span.start, index);
                self.symbols.all[index].uses.push(name);
            }
            None if sort == Sort::Label => {
                let index = self.add(name, sort, self.owner);
                self.global.insert((sort, name.text), index);
            }
            None => self.symbols.unbound += usize::from(!PRELUDE.contains(&name.text)),
        }
    }

    fn visit(&mut self, node: &'a Node<'a>) {
        let outer = self.variables.len();
        match node.kind {
            Kind::Variable => self.refer(node, Sort::Definition),
            Kind::Constructor => self.refer(node, Sort::Constructor),
            Kind::TypeName if node.text.starts_with(char::is_uppercase) => {
                self.refer(node, Sort::Type)
            }
            Kind::Label => self.refer(node, Sort::Label),
            Kind::Binding => self.bind(node),
            // What is assigned cannot see what it is assigned to.
            Kind::Let | Kind::LetAssert | Kind::Use => {
                let binds =
                    |part: &&Node| part.role == Role::Pattern || part.kind == Kind::Parameter;
                let (binders, others): (Vec<_>, Vec<_>) = node.children.iter().partition(binds);
                others
                    .into_iter()
                    .chain(binders)
                    .for_each(|part| self.visit(part));
            }
            Kind::Clause => {
                for (place, part) in node.children.iter().enumerate() {
                    self.first_alternative =
                        (place > 0 && part.kind == Kind::Alternative).then_some(outer);
                    self.visit(part);
                }
            }
            _ => node.children.iter().for_each(|child| self.visit(child)),
        }
        if matches!(
            node.kind,
            Kind::Function | Kind::Closure | Kind::Block | Kind::Clause
        ) {
            self.variables.truncate(outer);
        }
    }

    fn bind(&mut self, name: &'a Node<'a>) {
        match self
            .first_alternative
            .map(|since| self.variable(name.name(), since))
        {
            Some(Some(index)) => {
                self.symbols.places.insert(name.span.start, index);
                self.symbols.all[index].bindings.push(name);
            }
            Some(None) => self.symbols.unbound += 1,
            None => {
                let index = self.add(name, Sort::Variable, self.owner);
                self.variables.push(index);
            }
        }
    }
}
