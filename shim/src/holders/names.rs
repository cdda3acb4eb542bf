//! Names the references from one object to others, in Python's notation where that has one.

use super::objects::{Heap, Kind, Object, field};
use super::roots::Module;
use super::step::{Scope, Step};
use crate::python::{self, Locals};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

/// The items of a container are written as one from this many on, or if it is this long.
const MANY_ITEMS: usize = 4;
const LONG: usize = 64;
/// The same for an object's attributes.
const MANY_ATTRIBUTES: usize = 32;
/// A key may be a secret. Of one that is longer than a name, only the start is shown.
const LONGEST_KEY: usize = 16;
const START_OF_KEY: usize = 6;
const LARGEST_NUMBER: u64 = 9999;

const CLOSURE: &str = ".<closure>";
const CACHE: &str = ".<cache>";

/// By the address that each leads to.
type Steps = FxHashMap<usize, Step>;

pub struct Namer<'a> {
    heap: &'a Heap<'a>,
    modules: &'a [Module],
    classes: RefCell<FxHashMap<usize, Scope>>,
}

impl<'a> Namer<'a> {
    pub fn new(heap: &'a Heap<'a>, modules: &'a [Module]) -> Self {
        Self { heap, modules, classes: RefCell::default() }
    }

    /// The step to each of `children`. `before` is the step that led to `parent`, from `above`.
    pub fn steps(
        &self,
        above: Option<Object>,
        before: &Step,
        parent: Object,
        children: &[Object],
    ) -> Vec<Step> {
        let (heap, kind) = (self.heap, self.heap.type_of(parent).kind);
        let length = || heap.field(parent.address(), 0).unwrap_or(0);
        let are_many = || children.len() >= MANY_ITEMS || length() >= LONG;
        let all =
            |text, length| vec![Step::many(text, heap.short_name(parent), length); children.len()];
        let mut steps = match (kind, &before.names) {
            (Kind::Dict, Some((dot, _))) if children.len() >= MANY_ATTRIBUTES => {
                return all(if dot.is_empty() { "*" } else { ".*" }, length());
            }
            (Kind::Dict, Some((dot, scope))) => self.by_key(parent, children, |key| {
                let name = format!("{dot}{}", heap.string(key.address())?);
                Some(Step::variable(name.clone(), &name, scope))
            }),
            (Kind::Dict, _) if before.text == CACHE => return all("[*]", length()),
            (Kind::Dict, _) if are_many() => {
                let step = Step::many("[*]", heap.short_name(parent), length());
                self.by_key(parent, children, |_| Some(step.clone()))
            }
            (Kind::Dict, _) => self.by_key(parent, children, |key| Some(self.item(key))),
            (Kind::Tuple, _) if before.text == CLOSURE => {
                self.closure(above, parent).unwrap_or_default()
            }
            (Kind::List | Kind::Tuple, _) if are_many() => return all("[*]", length()),
            (Kind::List | Kind::Tuple, _) => self.by_index(parent, length()),
            (Kind::Collection, _) => return all("[*]", self.items(parent).len()),
            (Kind::Frame | Kind::Generator, _) => self.locals(parent).unwrap_or_default(),
            _ => Steps::default(),
        };
        steps.extend(self.attributes(parent));
        let step = |&child: &Object| {
            let named = steps.remove(&child.address());
            named.unwrap_or_else(|| self.by_kinds(parent, child, children.len()))
        };
        children.iter().map(step).collect()
    }

    fn items(&self, container: Object) -> Vec<Object> {
        let (mut items, kind) = (Vec::new(), self.heap.type_of(container));
        self.heap.each_referent(container, &kind, |item| {
            items.extend((item.address() != kind.address).then_some(item))
        });
        items
    }

    fn by_key(
        &self,
        dict: Object,
        children: &[Object],
        step: impl Fn(Object) -> Option<Step>,
    ) -> Steps {
        let mut wanted: FxHashSet<_> = children.iter().collect();
        let items = self.heap.items(dict).filter(|(_, value)| wanted.remove(value));
        items.filter_map(|(key, value)| Some((value.address(), step(key)?))).collect()
    }

    fn item(&self, key: Object) -> Step {
        let (objects, at) = (self.heap.objects(), key.address());
        Step::plain(match (objects.start_of_string(at, LONGEST_KEY + 1), self.heap.integer(key)) {
            (Some(text), _) if text.chars().count() <= LONGEST_KEY => format!("['{text}']"),
            (Some(text), _) => {
                format!("['{}...']", String::from_iter(text.chars().take(START_OF_KEY)))
            }
            (_, Some(number)) if number.unsigned_abs() <= LARGEST_NUMBER => format!("[{number}]"),
            _ => format!("[<{}>]", self.heap.short_name(key)),
        })
    }

    /// Lists and tuples are traversed from their end, after anything that a subclass adds.
    fn by_index(&self, sequence: Object, length: usize) -> Steps {
        let items = self.items(sequence).into_iter().rev().take(length).enumerate().rev();
        items.map(|(index, item)| (item.address(), Step::plain(format!("[{index}]")))).collect()
    }

    fn closure(&self, function: Option<Object>, cells: Object) -> Option<Steps> {
        let (objects, parts) = (self.heap.objects(), self.items(function?));
        let code = parts.into_iter().find_map(|part| Locals::of_code(objects, part.address()))?;
        let step = |(cell, &name): (Object, &usize)| {
            let name = self.heap.string(name)?;
            Some((
                cell.address(),
                Step::variable(format!(".{name}"), &name, &Scope::of_function(&code)),
            ))
        };
        // Free variables are the last of the names.
        self.items(cells).into_iter().zip(code.names.iter().rev()).map(step).collect()
    }

    fn locals(&self, owner: Object) -> Option<Steps> {
        let (heap, kind) = (self.heap, self.heap.type_of(owner));
        let frame = match heap.short_name(owner).as_str() {
            "generator" => ".gi_frame",
            "coroutine" => ".cr_frame",
            "async_generator" => ".ag_frame",
            _ => "",
        };
        let size = (kind.kind == Kind::Generator).then_some(kind.size);
        let locals = python::locals_in(heap.objects(), owner.address(), size)?;
        let scope = Scope::of_function(&locals);
        let step = |(name, value)| {
            let name = heap.string(name)?;
            Some((value, Step::variable(format!("{frame}.f_locals['{name}']"), &name, &scope)))
        };
        locals.variables(heap.objects()).map(step).collect()
    }

    /// The file of a class, or of an object's class.
    fn scope_of(&self, object: Object) -> Scope {
        let (heap, kind) = (self.heap, self.heap.type_of(object));
        let class = if kind.kind == Kind::Type { object.address() } else { kind.address };
        let find = || {
            // SAFETY: a class has a reference to its dictionary, if it has one.
            let dict = unsafe { Object::at(heap.field(class, field::DICT).filter(|&it| it != 0)?) };
            let name = heap.early_text(dict, "__module__")?;
            Some(self.modules.iter().find(|module| module.name == name)?.scope.clone())
        };
        self.classes.borrow_mut().entry(class).or_insert_with(|| find().unwrap_or_default()).clone()
    }

    /// Its slots and members, and the attributes that it keeps with no dictionary.
    fn attributes(&self, object: Object) -> Steps {
        /// A `PyMemberDef` begins with a name, a type and an offset, and these types are objects.
        const MEMBER: usize = 40;
        const OBJECTS: [u32; 2] = [6, 16];
        let (heap, at, kind) = (self.heap, object.address(), self.heap.type_of(object));
        let word = |member: usize, index: usize| heap.word(member + 8 * index).unwrap_or(0);
        let tables = heap.bases(kind.address).filter_map(|base| heap.field(base, field::MEMBERS));
        let members = tables
            .flat_map(|table| (table..).step_by(MEMBER).take_while(|&member| word(member, 0) != 0))
            .filter(|&member| OBJECTS.contains(&(word(member, 1) as u32)))
            .map(|member| (word(at + word(member, 2), 0), heap.text(word(member, 0))));
        let buffer = heap.field(kind.address, field::BUFFER).unwrap_or(0);
        let inline = python::inline_attributes(heap.objects(), at, (kind.flags, kind.size, buffer));
        let inline =
            inline.into_iter().filter_map(|(name, value)| Some((value, heap.string(name)?)));
        let step = |name: String| match &*name {
            ".__closure__" => Step::plain(CLOSURE),
            ".__dict__" => Step::namespace("", ".", self.scope_of(object)),
            _ => Step::variable(name.clone(), &name, &self.scope_of(object)),
        };
        members.chain(inline).map(|(value, name)| (value, step(format!(".{name}")))).collect()
    }

    /// For a reference that has no name to be read.
    fn by_kinds(&self, parent: Object, child: Object, siblings: usize) -> Step {
        let (heap, outer) = (self.heap, self.heap.type_of(parent));
        let lies_before =
            |words: usize| heap.word(parent.address() - 8 * words) == Some(child.address());
        let is_namespace = heap.namespace(parent) == Some(child)
            || (outer.has_dict_before() && (1..=4).any(lies_before));
        let many = |text, length| Step::many(text, heap.short_name(parent), length);
        Step::plain(match (outer.kind, heap.type_of(child).kind) {
            (_, Kind::Dict) if is_namespace => {
                return Step::namespace("", ".", self.scope_of(parent));
            }
            (Kind::Cache, Kind::Dict) if siblings == 1 => CACHE,
            (Kind::Cache, _) => return Step::many(&format!("{CACHE}[*]"), String::new(), 0),
            (Kind::Dict, _) => {
                return many(".keys()[*]", heap.field(parent.address(), 0).unwrap_or(0));
            }
            (Kind::Cell, _) => "",
            (Kind::Numpy, _) => ".base",
            (Kind::Exception, Kind::Traceback) => ".__traceback__",
            (Kind::Exception, Kind::Exception) => ".__context__",
            (Kind::Exception, Kind::Tuple) => ".args",
            (Kind::Traceback, Kind::Traceback) => ".tb_next",
            (Kind::Frame, Kind::Frame) => ".f_back",
            (Kind::Function, Kind::Tuple) => ".__defaults__",
            (Kind::Function, Kind::Dict) => ".__kwdefaults__",
            (_, Kind::Type) if child.address() == outer.address => ".__class__",
            _ if siblings >= MANY_ITEMS => return many("[*]", siblings),
            _ => return Step::plain(format!(".<{}>", heap.short_name(child))),
        })
    }
}
