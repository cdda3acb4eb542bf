//! Random sequences of calls, held against a model that is simple enough to be plainly right.

use proptest::prelude::*;

use super::process::Process;
use crate::families::FAMILIES;
use crate::handles::{Actor, table};

#[derive(Clone, Copy, Debug)]
enum Step {
    CreateBuffer,
    Retain,
    Release,
    Malloc,
    MallocAsync,
    Free,
    SetDevice,
    Reset,
}

const STEPS: &[Step] = {
    use Step::*;
    &[CreateBuffer, Retain, Retain, Release, Release, Malloc, MallocAsync, Free, SetDevice, Reset]
};

struct Buffer {
    value: u64,
    size: u64,
    holder: Actor,
    references: Vec<Actor>,
}

#[derive(Default)]
struct Model {
    buffers: Vec<Buffer>,
    /// Value, size, holder, and the device whose reset frees it.
    memory: Vec<(u64, u64, Actor, Option<u64>)>,
    device: u64,
}

impl Model {
    fn apply(&mut self, step: Step, value: u64, size: u64, actor: Actor) {
        let buffer = self.buffers.iter_mut().find(|buffer| buffer.value == value);
        match (step, buffer) {
            (Step::CreateBuffer, _) => {
                self.buffers.retain(|buffer| buffer.value != value);
                self.buffers.push(Buffer { value, size, holder: actor, references: vec![actor] });
            }
            (Step::Retain, Some(buffer)) => buffer.references.push(actor),
            (Step::Release, Some(buffer)) => {
                let own = buffer.references.iter().position(|&by| by == actor);
                buffer.references.remove(own.unwrap_or(0));
                if !buffer.references.contains(&Actor::Library) {
                    buffer.holder = Actor::Application;
                }
                self.buffers.retain(|buffer| buffer.references.contains(&buffer.holder));
            }
            (Step::Retain | Step::Release, None) => {}
            (Step::Malloc | Step::MallocAsync, _) => {
                self.apply(Step::Free, value, size, actor);
                let device = matches!(step, Step::Malloc).then_some(self.device);
                self.memory.push((value, size, actor, device));
            }
            (Step::Free, _) => self.memory.retain(|block| block.0 != value),
            (Step::SetDevice, _) => self.device = value % 2,
            (Step::Reset, _) => self.memory.retain(|block| block.3 != Some(self.device)),
        }
    }

    fn allocations(&self) -> Vec<(String, u64, Actor)> {
        let buffers = self.buffers.iter();
        let buffers = buffers.flat_map(|b| [("buffer", 1, b.holder), ("device", b.size, b.holder)]);
        let memory = self.memory.iter().map(|&(_, size, holder, _)| ("device", size, holder));
        buffers.chain(memory).map(|(name, amount, by)| (name.into(), amount, by)).collect()
    }
}

fn perform(p: &mut Process, step: Step, value: u64, size: u64, fails: bool) {
    let (out, status) = (p.store(&[value]), u64::from(fails));
    let (symbol, args, result) = match step {
        Step::CreateBuffer => ("clCreateBuffer", vec![0, 0, size], if fails { 0 } else { value }),
        Step::Retain => ("clRetainMemObject", vec![value], status),
        Step::Release => ("clReleaseMemObject", vec![value], status),
        Step::Malloc => ("cudaMalloc", vec![out, size], status),
        Step::MallocAsync => ("cuMemAllocAsync", vec![out, size], status),
        Step::Free => ("cudaFree", vec![value], status),
        Step::SetDevice => ("cudaSetDevice", vec![value % 2], status),
        Step::Reset => ("cudaDeviceReset", vec![], status),
    };
    p.call_returning(symbol, &args, result);
}

fn sorted(mut allocations: Vec<(String, u64, Actor)>) -> Vec<(String, u64, Actor)> {
    allocations.sort_by_key(|(name, amount, holder)| (name.clone(), *amount, *holder as u8));
    allocations
}

proptest! {
    #![proptest_config(proptest::test_runner::Config {
 rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_registry_agrees_with_the_model(steps in prop::collection::vec(
        (prop::sample::select(STEPS), 1..4_u64, 1..1000_u64, any::<bool>(), prop::bool::weighted(0.2)),
        0..100,
    )) {
        let (mut p, mut model) = (Process::default(), Model::default());
        for (step, value, size, nested, fails) in steps {
            p.frame.outer = nested.then(Vec::new);
            perform(&mut p, step, value, size, fails);
            if !fails {
                model.apply(step, value, size, if nested { Actor::Library } else { Actor::Application });
            }
            let allocations = p.ledger.live.values().cloned().collect();
            prop_assert_eq!(sorted(allocations), sorted(model.allocations()));
        }
    }

    /// The recorder panics on a second free, and a debug build on any overflow.
    #[test]
    fn no_arguments_make_the_registry_panic_or_free_twice(calls in prop::collection::vec(
        (any::<prop::sample::Index>(), prop::collection::vec(0..6_usize, 14), 0..6_usize),
        0..100,
    )) {
        let tables = FAMILIES.iter().filter_map(table::of);
        let names = tables.flat_map(|table| table.rules).filter_map(|r| r.names.split(' ').next());
        let names = Vec::from_iter(names);
        let mut p = Process::default();
        let words = [0, 0, 1, u64::MAX, p.store(&[1; 9]), p.store(&[u64::MAX; 9])];
        for (name, args, result) in calls {
            let args = Vec::from_iter(args.into_iter().map(|word| words[word]));
            p.call_returning(names[name.index(names.len())], &args, words[result]);
        }
    }
}
