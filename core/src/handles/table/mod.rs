//! The table of functions that create, retain or release something: one file per vendor.
//!
//! Names are never guessed at, because vendors break their own patterns. A row lists the functions
//! that share a rule, with spaces between them. It serves every `_v2` or `_ptsz` of a name, unless
//! that version has a row of its own.
//!
//! A finding is keyed by the outermost call and the type's name. So where a library makes its
//! object out of another family's, the two types need different names.

mod cuda;
mod hip;
mod level_zero;
mod nvidia_libraries;
mod opencl;
mod vulkan;

pub(super) use cuda::CONTEXT as CUDA_CONTEXT;

use super::rule::{Create, Kind, Op, Place, Rule, Success, Twist};
use super::size::Size;
use crate::api::{Ecosystem, Family, base_name, without_stream_suffix};
use crate::report::Resource;

pub(super) struct Table {
    pub rules: &'static [Rule],
    /// Functions that sound as if they made something for the caller to release, but don't.
    pub creates_nothing: &'static str,
    /// Whether the rules reach every kind of object, so that no growth in handles is evidence.
    pub is_complete: bool,
}

pub(super) fn of(family: &Family) -> Option<&'static Table> {
    Some(match (family.ecosystem, family.name) {
        (Ecosystem::Cuda, "cudart" | "cuda") => &cuda::TABLE,
        (Ecosystem::Cuda, _) => &nvidia_libraries::TABLE,
        (Ecosystem::OpenCl, _) => &opencl::TABLE,
        (Ecosystem::Hip, _) => &hip::TABLE,
        (Ecosystem::LevelZero, _) => &level_zero::TABLE,
        (Ecosystem::Vulkan, _) => &vulkan::TABLE,
        (Ecosystem::Other, _) => return None,
    })
}

/// What an exported function does to handles, if anything.
pub fn rule(family: &Family, symbol: &str) -> Option<&'static Rule> {
    let rules = of(family)?.rules;
    let named = |name| rules.iter().find(|rule| lists(rule.names, name));
    let (exact, base) = (without_stream_suffix(symbol), base_name(symbol));
    named(exact).or_else(|| if base == exact { None } else { named(base) })
}

pub(super) fn lists(names: &str, name: &str) -> bool {
    names.contains(name) && names.split(' ').any(|listed| listed == name)
}

const fn row(op: Op, names: &'static str) -> Rule {
    Rule { names, op, success: Success::Zero }
}

const fn made(kind: &'static Kind, place: Place) -> Create {
    Create { kind, place, bytes: None, twist: Twist::None }
}

/// Leaves a new object where the argument points.
const fn create(kind: &'static Kind, out: u8, names: &'static str) -> Rule {
    row(Op::Create(made(kind, Place::At(out))), names)
}

/// Takes the object as the argument.
const fn release(kind: &'static Kind, position: u8, names: &'static str) -> Rule {
    row(Op::Release(kind, Place::Arg(position)), names)
}

/// Takes a pointer to the object as its first argument.
const fn release_at(kind: &'static Kind, names: &'static str) -> Rule {
    row(Op::Release(kind, Place::At(1)), names)
}

impl Rule {
    const fn when(self, success: Success) -> Self {
        Self { success, ..self }
    }

    const fn bytes(mut self, resource: Resource, size: Size) -> Self {
        let Op::Create(create) = &mut self.op else { panic!("only a creation has bytes") };
        create.bytes = Some((resource, size));
        self
    }

    const fn twist(mut self, twist: Twist) -> Self {
        let Op::Create(create) = &mut self.op else { panic!("only a creation has a twist") };
        create.twist = twist;
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::FAMILIES;

    fn type_made_by(function: &str) -> &'static str {
        let mut families = FAMILIES.iter().filter(|family| family.has_function(function));
        let rule = families.find_map(|family| rule(family, function)).expect(function);
        rule.creation().and_then(|create| create.kind.handle.as_ref()).expect(function).name
    }

    #[test]
    fn layered_libraries_name_their_objects_apart() {
        for layers in [
            "hipfftPlan1d rocfft_plan_create hipModuleLoadData hipStreamCreate",
            "cusolverSpCreate cusparseCreate cublasCreate cublasLtCreate cudaStreamCreate",
            "cudnnCreate cublasCreate cublasLtCreate cudaStreamCreate cudaEventCreate",
            "cufftPlanMany nvrtcCreateProgram nvJitLinkCreate cuModuleLoadData",
            "clfftCreateDefaultPlan clCreateProgramWithSource clCreateKernel clCreateBuffer",
        ] {
            let mut seen = std::collections::BTreeSet::new();
            for function in layers.split(' ') {
                assert!(seen.insert(type_made_by(function)), "{function} in {layers}");
            }
        }
    }
}
