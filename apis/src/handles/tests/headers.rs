//! Holds the table against the vendors' own headers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::convention::{REGISTERS, arrange};
use super::excuses::{HARMLESS, NOT_IN_HEADERS, UNCOUNTED};
use super::prototypes::{Headers, Parameter, Prototype, compile, have_headers, read_all};
use crate::families::lookup::NVENC_TABLE;
use crate::families::{FAMILIES, base_name, lookup, static_function};
use crate::handles::brackets::BRACKETS;
use crate::handles::evidence::{has_unknown_duty, is_covered};
use crate::handles::rule::size::Size;
use crate::handles::rule::{Also, GraphOp, Kind, Op, Place, Quirk, Rule, Success};
use crate::handles::{rule, table};

static PROTOTYPES: LazyLock<Vec<Prototype>> = LazyLock::new(|| {
    if !have_headers() {
        return Vec::new();
    }
    let mut functions = read_all();
    arrange(&mut functions);
    functions
});

fn mentions(name: &str, parts: &str) -> bool {
    parts.split(' ').any(|part| name.contains(part))
}

fn ruled() -> impl Iterator<Item = (&'static Prototype, &'static Rule)> {
    PROTOTYPES
        .iter()
        .filter_map(|function| Some((function, rule(function.family, &function.symbol)?)))
}

fn at(function: &Prototype, position: u8) -> &Parameter {
    let parameter = function.parameters.get(usize::from(position) - 1);
    parameter.unwrap_or_else(|| panic!("{} has no argument {position}", function.symbol))
}

/// The C type of the object in that place, under one name where a vendor has several.
fn object_type(function: &Prototype, place: Place) -> String {
    let c_type = match place {
        Place::Returned => &function.returns,
        Place::Arg(n) | Place::Arg32(n) => &at(function, n).c_type,
        // The offsets are checked apart.
        Place::Field(..) => "field",
        Place::At(n) | Place::At32(n) => {
            at(function, n).c_type.strip_suffix('*').unwrap_or("not a pointer")
        }
    };
    match c_type {
        "CUdeviceptr" | "hipDeviceptr_t" | "cudaPitchedPtr" | "hipPitchedPtr" => "void*".into(),
        "hipGraphicsResource*" => "hipGraphicsResource_t".into(),
        _ => c_type.replace("cusparseConst", "cusparse"),
    }
}

/// The C types that are released, by the address of their kind.
fn released_types() -> BTreeMap<*const Kind, BTreeSet<String>> {
    let mut types = BTreeMap::<_, BTreeSet<_>>::new();
    for (function, rule) in ruled() {
        let (kind, place) = match rule.op {
            Op::Release(kind, place) => (kind, place),
            Op::ReleaseArray(kind, array, _) => (kind, Place::At(array)),
            _ => continue,
        };
        types.entry(std::ptr::from_ref(kind)).or_default().insert(object_type(function, place));
    }
    types
}

#[track_caller]
fn assert_none<'a>(problem: &str, names: impl Iterator<Item = &'a str>) {
    let names = Vec::from_iter(names);
    assert!(names.is_empty(), "{problem}: {}", names.join(" "));
}

#[test]
fn every_function_that_suggests_a_duty_has_a_rule_or_a_reason() {
    let released = BTreeSet::from_iter(released_types().into_values().flatten());
    let hands_out_an_object = |function: &Prototype| {
        let outputs = function.parameters.iter().filter(|parameter| !parameter.is_const);
        let mut types =
            outputs.filter_map(|p| p.c_type.strip_suffix('*')).chain([&*function.returns]);
        let is_plain = |c_type| ["void*", "GLuint", "unsignedlonglong"].contains(&c_type);
        types.any(|c_type| !is_plain(c_type) && released.contains(c_type))
    };
    let ending = "Destroy destroy Delete Free Release Unload Unregister Deregister Close Unmap";
    let missing = PROTOTYPES.iter().filter(|function| {
        let (family, name) = (function.family, base_name(&function.symbol));
        let suspect = has_unknown_duty(family, name)
            || mentions(name, ending)
            || name.starts_with("glGen")
            || (hands_out_an_object(function) && !mentions(name, "Get"));
        let has_reason = |(families, parts, _): &(&str, &str, &str)| {
            table::lists(families, family.name) && mentions(name, parts)
        };
        suspect
            && rule(family, &function.symbol).is_none()
            && !is_covered(family, name)
            && !UNCOUNTED.iter().chain(HARMLESS).any(has_reason)
    });
    assert_none("no rule, and no reason", missing.map(|function| &*function.symbol));
}

#[test]
fn every_rule_names_real_functions_once() {
    let declared = PROTOTYPES.iter().flat_map(|f| [&f.symbol, base_name(&f.symbol)]);
    let declared = BTreeSet::from_iter(declared);
    for table in FAMILIES.iter().filter_map(table::of) {
        let names = || table.rules.iter().flat_map(|rule| rule.names.split(' '));
        let mut seen = BTreeSet::new();
        assert_none("listed twice", names().filter(|name| !seen.insert(*name)));
    }
    let tables = FAMILIES.iter().filter_map(table::of).filter(|_| !declared.is_empty());
    let names = tables.flat_map(|table| table.rules).flat_map(|rule| rule.names.split(' '));
    let brackets = BRACKETS.iter().flat_map(|bracket| [bracket.opens, bracket.closes]);
    let names =
        names.chain(brackets.flat_map(|names| names.split(' ')).filter(|_| !declared.is_empty()));
    let unknown = names.filter(|name| !declared.contains(name) && !mentions(name, NOT_IN_HEADERS));
    assert_none("in no header", BTreeSet::from_iter(unknown).into_iter());
}

#[test]
fn what_a_rule_creates_is_what_another_releases() {
    let released = released_types();
    let mut created = BTreeSet::new();
    for (function, rule) in ruled() {
        let (kind, place) = match (rule.creation(), rule.op) {
            (Some(create), _) => (create.kind, create.place),
            (_, Op::Retain(kind, place)) => (kind, place),
            _ => continue,
        };
        let (kind, c_type) = (std::ptr::from_ref(kind.namespace()), object_type(function, place));
        let name = &function.symbol;
        if c_type == "field" {
            created.extend(released[&kind].iter().map(|c_type| (kind, c_type.clone())));
            continue;
        }
        let c_type = if c_type.starts_with("Npp") { "void*".to_owned() } else { c_type };
        assert!(released[&kind].contains(&c_type), "{name} makes a {c_type} that nothing releases");
        if let Place::At(out) = place {
            assert!(!at(function, out).is_const, "{name} cannot write argument {out}");
        }
        created.insert((kind, c_type));
    }
    // Graphics resources come from headers that need a window system's.
    for (kind, types) in released {
        let orphans = types.iter().filter(|c_type| !created.contains(&(kind, c_type.to_string())));
        assert_none("never created", orphans.map(|c| &**c).filter(|c| !c.contains("raphicsRes")));
    }
}

#[test]
fn sizes_lengths_and_statuses_are_where_the_rules_say() {
    for (function, rule) in ruled() {
        let symbol = &function.symbol;
        let expect = |position, c_type: &str, name| {
            let found = at(function, position);
            let fits = found.c_type.ends_with(c_type) && mentions(&found.name.to_lowercase(), name);
            assert!(fits, "{symbol}: argument {position} is {found:?}");
        };
        assert_eq!(function.returns == "void", matches!(rule.success, Success::Always), "{symbol}");
        let has_status =
            mentions(&function.returns, "rror esult tatus STATUS Return cl_int EGLint void");
        let has_status = has_status && function.returns != "void*";
        assert_eq!(
            !has_status,
            matches!(rule.success, Success::NotNull | Success::True),
            "{symbol}"
        );
        match rule.also {
            Also::Event(event) => assert!(object_type(function, event.place).contains("event")),
            Also::InStream(stream) => expect(stream, "", "stream"),
            Also::Instantiates(_) | Also::Extends(_) => expect(2, "", "graph"),
            Also::SharesWith(context) => expect(context, "Context", "share"),
            Also::Nothing | Also::DeliversLate => {}
        }
        match rule.op {
            Op::Graph(_, GraphOp::AddAny(node)) => expect(node, "CUgraphNodeParams*", "params"),
            Op::Graph(_, GraphOp::AddAllocation) => expect(5, "*", "params"),
            Op::Graph(_, GraphOp::AddFree) => expect(5, "", "ptr"),
            Op::Graph(_, GraphOp::AddNode | GraphOp::Update) => expect(2, "", "graph"),
            Op::Empty(_, parent) => expect(parent, "Pool", "pool"),
            Op::MakeCurrent(_, context) => expect(context, "Context", "ctx"),
            Op::Export(export) => export.only_if.iter().for_each(|&(n, _)| expect(n, "", "type")),
            _ => {}
        }
        let Some(create) = rule.creation() else { continue };
        match create.bytes.map(|(_, size)| size) {
            Some(Size::Arg(size)) => expect(size, "size_t", "size"),
            Some(Size::Field(description, _)) => expect(description, "*", "desc info"),
            Some(Size::Pitch) => expect(4, "size_t", "height"),
            Some(Size::ClBuffer(flags)) => expect(flags + 1, "size_t", "size"),
            Some(Size::ClImage(flags)) => expect(flags + 2, "cl_image_desc*", "desc"),
            _ => {}
        }
        match create.quirk {
            Quirk::Array(length) => expect(length, "", "count n"),
            Quirk::ArrayCountedAt(length) => expect(length, "cl_uint*", "num"),
            Quirk::CountedIfDefaultQueue(list) => expect(list, "*", "properties"),
            Quirk::FromPool(..) => expect(2, "AllocateInfo*", "info"),
            Quirk::Within(_, parent) => expect(parent, "", "comm context coder dpy"),
            _ => {}
        }
    }
}

#[test]
fn the_trampoline_copies_every_functions_arguments() {
    let too_long =
        PROTOTYPES.iter().filter(|f| f.parameters.len() > REGISTERS + f.family.stack_words);
    assert_none("more words than the family has", too_long.map(|function| &*function.symbol));
}

#[test]
fn lookups_and_static_names_match_the_headers() {
    for function in PROTOTYPES.iter() {
        let symbol = &function.symbol;
        if let Some(lookup) = lookup(symbol) {
            let c_type = |position: usize| &*function.parameters[position - 1].c_type;
            assert!(["char*", "GLubyte*"].contains(&c_type(lookup.name_arg)), "{symbol}");
            assert!(lookup.out_arg.is_none_or(|out| c_type(out) == "void**"), "{symbol}");
            assert!(lookup.version_arg.is_none_or(|n| c_type(n).ends_with("int")), "{symbol}");
        }
        if matches!(function.family.name, "cudart" | "cufft" | "unified-runtime") {
            assert!(static_function(symbol).is_some(), "{symbol}");
        }
    }
}

#[test]
fn the_offsets_and_constants_that_the_registry_reads_are_the_vendors() {
    let facts = "offsetof(struct cudaPitchedPtr, pitch) == 8
        offsetof(struct cudaExternalMemoryBufferDesc, size) == 8
        offsetof(CUDA_ARRAY_DESCRIPTOR, Format) == 16
        offsetof(CUDA_ARRAY3D_DESCRIPTOR, Format) == 24
        offsetof(CUDA_ARRAY3D_DESCRIPTOR, Flags) == 32
        (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) == 5 && (cudaArrayLayered | cudaArrayCubemap) == 5
        (cudaArraySparse | cudaArrayDeferredMapping) == 0xc0
        offsetof(CUmemAllocationProp, location.type) == 8 && CU_MEM_LOCATION_TYPE_DEVICE == 1
        offsetof(CUgraphNodeParams, graph.graph) == 16 && CU_GRAPH_NODE_TYPE_GRAPH == 4
        offsetof(CUgraphNodeParams, graph.ownership) == 24 && CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE == 1
        CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN == 6
        CU_GRAPH_NODE_TYPE_MEM_ALLOC == 10 && offsetof(CUgraphNodeParams, alloc.bytesize) == 16 + 104
        CU_GRAPH_NODE_TYPE_MEM_FREE == 11 && offsetof(CUgraphNodeParams, free.dptr) == 16
        offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, bytesize) == 104 && offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, dptr) == 112
        offsetof(struct cudaMemAllocNodeParams, bytesize) == 104 && offsetof(struct cudaMemAllocNodeParams, dptr) == 112
        CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR == 1 && cudaMemHandleTypePosixFileDescriptor == 1
        CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD == 1
        CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR == 0x2055 && CL_SEMAPHORE_HANDLE_SYNC_FD_KHR == 0x2058
        offsetof(NV_ENC_CREATE_INPUT_BUFFER, inputBuffer) == 24 && offsetof(NV_ENC_CREATE_MV_BUFFER, mvBuffer) == 8
        offsetof(NV_ENC_CREATE_BITSTREAM_BUFFER, bitstreamBuffer) == 16
        offsetof(NV_ENC_REGISTER_RESOURCE, registeredResource) == 32
        offsetof(NV_ENC_MAP_INPUT_RESOURCE, mappedResource) == 24
        cudaErrorCudartUnloading == 4 && CUDA_ERROR_DEINITIALIZED == 4 && ncclInProgress == 7
        sizeof(cufftHandle) == 4 && sizeof(ncclRedOp_t) == 4 && sizeof(clfftPlanHandle) == 8
        offsetof(cl_image_desc, image_array_size) == 32 && offsetof(cl_image_desc, buffer) == 64
        CL_MEM_USE_HOST_PTR == 8 && CL_QUEUE_PROPERTIES == 0x1093 && CL_QUEUE_ON_DEVICE_DEFAULT == 8
        CL_MEM_OBJECT_IMAGE2D == 0x10F1 && CL_MEM_OBJECT_IMAGE1D_ARRAY == 0x10F5
        CL_R == 0x10B0 && CL_DEPTH == 0x10BD && CL_sRGB == 0x10BF && CL_ABGR == 0x10C3
        CL_SNORM_INT8 == 0x10D0 && CL_FLOAT == 0x10DE && CL_UNORM_INT_101010_2 == 0x10E0
        offsetof(VkMemoryAllocateInfo, allocationSize) == 16
        offsetof(VkCommandBufferAllocateInfo, commandPool) == 16 && offsetof(VkCommandBufferAllocateInfo, commandBufferCount) == 28
        offsetof(VkDescriptorSetAllocateInfo, descriptorPool) == 16 && offsetof(VkDescriptorSetAllocateInfo, descriptorSetCount) == 24
        offsetof(ze_physical_mem_desc_t, size) == 24";
    if have_headers() {
        // The last two are newer than the header.
        let table = NVENC_TABLE.split(' ').enumerate().take(NVENC_TABLE.split(' ').count() - 2);
        let table = table.map(|(word, name)| {
            format!("offsetof(NV_ENCODE_API_FUNCTION_LIST, {name}) == 8 * {word}")
        });
        let asserts = facts
            .lines()
            .map(str::to_owned)
            .chain(table)
            .map(|fact| format!("_Static_assert({fact}, \"{fact}\");\n"));
        compile("-fsyntax-only", Headers::Others, &String::from_iter(asserts));
    }
}
