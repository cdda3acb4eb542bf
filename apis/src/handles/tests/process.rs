//! A made-up process in which the tests make calls, with a recorder that checks every free.

use crate::handles::objects::parent::ParentId;
use std::collections::BTreeMap;

use crate::Resource;
use crate::families::FAMILIES;
use crate::handles::{
    self, Actor, Call, HandleType, Pending, Recorder, Registry, Rule, ThreadScope,
};

/// What the upper half of a register may hold beside a 32-bit value.
pub const JUNK: u64 = 0xdead_beef << 32;
const SUPPLIED_WORD: u64 = 0x800;

#[derive(Default)]
pub struct Ledger {
    /// By allocation: the handle type or resource, the amount and the holder.
    pub live: BTreeMap<u32, (String, u64, Actor)>,
    pub descriptors: Vec<(i32, Actor)>,
    issued: u32,
}

impl Recorder for Ledger {
    type Allocation = u32;

    fn record(
        &mut self,
        resource: Resource,
        handle_type: Option<&'static HandleType>,
        amount: u64,
        holder: Actor,
        _: ParentId,
    ) -> Option<u32> {
        assert_eq!(handle_type.is_some(), resource == Resource::Handle);
        let name = handle_type.map_or(format!("{resource:?}").to_lowercase(), |t| t.name.into());
        self.issued += 1;
        self.live.insert(self.issued, (name, amount, holder));
        Some(self.issued)
    }

    fn free(&mut self, allocation: u32) {
        assert!(self.live.remove(&allocation).is_some(), "freed twice");
    }

    fn transfer(&mut self, allocation: u32, holder: Actor) -> u32 {
        let (name, amount, _) = self.live.remove(&allocation).expect("transferred after its free");
        self.issued += 1;
        self.live.insert(self.issued, (name, amount, holder));
        self.issued
    }

    fn out_of_memory(&mut self) {
        panic!("out of memory");
    }

    fn hand_out_descriptor(&mut self, descriptor: i32, holder: Actor) {
        self.descriptors.push((descriptor, holder));
    }
}

/// The call being made, and the memory that it can read.
#[derive(Clone, Default)]
pub struct Frame {
    args: Vec<u64>,
    memory: BTreeMap<u64, u32>,
    /// The outermost call's arguments, while calls are nested.
    pub outer: Option<Vec<u64>>,
    pub instance: u32,
}

impl Call for Frame {
    fn arg(&self, position: usize) -> u64 {
        self.args.get(position - 1).copied().unwrap_or(0)
    }
    fn supply_out_arg(&mut self, position: usize) {
        self.args[position - 1] = SUPPLIED_WORD;
    }
    fn read_u32(&self, address: u64) -> Option<u32> {
        self.memory.get(&address).copied()
    }
    fn read_u64(&self, address: u64) -> Option<u64> {
        Some(u64::from(self.read_u32(address)?) | u64::from(self.read_u32(address + 4)?) << 32)
    }
    fn actor(&self) -> Actor {
        if self.outer.is_some() { Actor::Library } else { Actor::Application }
    }
    fn library_instance(&self) -> u32 {
        self.instance
    }
    fn is_outer_argument(&self, pointer: u64) -> bool {
        self.outer.iter().flatten().any(|&arg| arg == pointer)
    }
}

pub struct InFlight {
    rule: &'static Rule,
    pub args: Vec<u64>,
    /// None for a call that the registry need not hear of.
    pending: Option<Pending<u32>>,
}

#[derive(Default)]
pub struct Process {
    registry: Registry<u32>,
    pub ledger: Ledger,
    pub frame: Frame,
    pub scope: ThreadScope,
}

impl Process {
    /// Puts words in fresh memory, and gives their address.
    pub fn store(&mut self, words: &[u64]) -> u64 {
        let last = self.frame.memory.keys().next_back().copied().unwrap_or(0);
        let start = (last + 0x1000) & !0xff;
        self.write(start, words);
        start
    }

    pub fn write(&mut self, start: u64, words: &[u64]) {
        for (address, word) in (start..).step_by(8).zip(words) {
            self.frame.memory.extend([(address, *word as u32), (address + 4, (word >> 32) as u32)]);
        }
    }

    /// Takes the shortcuts that the shim takes.
    pub fn begin(&mut self, symbol: &str, args: &[u64]) -> InFlight {
        let mut families = FAMILIES.iter().filter(|family| family.has_function(symbol));
        let rule = families.find_map(|family| handles::rule(family, symbol)).expect(symbol);
        self.frame.args = args.to_vec();
        let pending = (!rule.is_idle(&self.frame)).then(|| {
            if rule.acts_before(&self.frame) {
                self.registry.before(rule, &mut self.frame, &mut self.scope, &mut self.ledger)
            } else {
                Pending::default()
            }
        });
        InFlight { rule, args: self.frame.args.clone(), pending }
    }

    pub fn end(&mut self, call: InFlight, result: u64) {
        self.frame.args = call.args;
        if let Some(pending) = call.pending {
            let Self { registry, frame, scope, ledger } = self;
            registry.after(call.rule, frame, result, pending, scope, ledger);
        }
    }

    pub fn call_returning(&mut self, symbol: &str, args: &[u64], result: u64) {
        let call = self.begin(symbol, args);
        self.end(call, result);
    }

    /// A call whose status is zero.
    pub fn call(&mut self, symbol: &str, args: &[u64]) {
        self.call_returning(symbol, args, JUNK);
    }

    /// A call that leaves `value` where its first argument points.
    pub fn create(&mut self, symbol: &str, value: u64, rest: &[u64]) {
        let out = self.store(&[value]);
        self.call(symbol, &[&[out], rest].concat());
    }

    /// Makes calls from inside a library's call that has these arguments.
    pub fn nested(&mut self, outer: &[u64], calls: impl FnOnce(&mut Self)) {
        self.frame.outer = Some(outer.to_vec());
        calls(self);
        self.frame.outer = None;
    }

    /// All live allocations, summed: `device 4096, event 1, library's module 1`.
    pub fn held(&self) -> String {
        let mut sums = BTreeMap::<_, u64>::new();
        for (name, amount, holder) in self.ledger.live.values() {
            let whose = if *holder == Actor::Library { "library's " } else { "" };
            *sums.entry((whose, name)).or_default() += amount;
        }
        let parts = sums.iter().map(|((whose, name), sum)| format!("{whose}{name} {sum}"));
        parts.collect::<Vec<_>>().join(", ")
    }
}
