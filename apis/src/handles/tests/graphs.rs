//! Captures, graphs' nodes, and the memory that launches allocate.

use super::process::Process;

const A: u64 = 0x7000_0000;
const B: u64 = 0x7100_0000;
const C: u64 = 0x7200_0000;
const GRAPH: u64 = 0x7300_0000;
const EXECUTABLE: u64 = 0x7400_0000;
const STREAM: u64 = 0x7500_0000;
const EVENT: u64 = 0x7600_0000;

/// A call of the runtime, which makes the driver's call of that name with the same arguments.
fn through_driver(p: &mut Process, name: &str, driver_name: &str, args: &[u64]) {
    let call = p.begin(name, args);
    p.nested(args, |p| p.call(driver_name, args));
    p.end(call, 0);
}

fn capture(p: &mut Process, graph: u64, record: impl FnOnce(&mut Process)) {
    through_driver(p, "cudaStreamBeginCapture", "cuStreamBeginCapture_v2", &[STREAM]);
    record(p);
    let out = p.store(&[graph]);
    through_driver(p, "cudaStreamEndCapture", "cuStreamEndCapture", &[STREAM, out]);
}

fn allocate(p: &mut Process, address: u64, size: u64, stream: u64) {
    let out = p.store(&[address]);
    through_driver(p, "cudaMallocAsync", "cuMemAllocAsync", &[out, size, stream]);
}

fn launch_and_destroy(p: &mut Process, launches: usize) {
    let out = p.store(&[EXECUTABLE]);
    through_driver(p, "cudaGraphInstantiate", "cuGraphInstantiateWithFlags", &[out, GRAPH]);
    through_driver(p, "cudaGraphDestroy", "cuGraphDestroy", &[GRAPH]);
    for _ in 0..launches {
        through_driver(p, "cudaGraphLaunch", "cuGraphLaunch", &[EXECUTABLE, STREAM]);
    }
    through_driver(p, "cudaGraphExecDestroy", "cuGraphExecDestroy", &[EXECUTABLE]);
}

#[test]
fn a_launch_allocates_what_was_captured_and_that_outlives_the_graph() {
    for (launches, left) in [(0, ""), (1, "device 64"), (3, "device 64")] {
        let mut p = Process::default();
        capture(&mut p, GRAPH, |p| {
            allocate(p, A, 64, STREAM);
            allocate(p, B, 1000, STREAM);
            through_driver(p, "cudaFreeAsync", "cuMemFreeAsync", &[B, STREAM]);
        });
        assert_eq!(p.held(), "graph 1");
        launch_and_destroy(&mut p, launches);
        assert_eq!(p.held(), left);
        p.call("cudaFree", &[A]);
        assert_eq!(p.held(), "");
    }
}

#[test]
fn a_captured_free_takes_effect_when_it_is_launched() {
    let mut p = Process::default();
    capture(&mut p, GRAPH, |p| allocate(p, A, 64, STREAM));
    launch_and_destroy(&mut p, 1);
    capture(&mut p, GRAPH, |p| p.call("cudaFreeAsync", &[A, STREAM]));
    assert_eq!(p.held(), "device 64, graph 1");
    launch_and_destroy(&mut p, 1);
    assert_eq!(p.held(), "");
}

#[test]
fn only_streams_that_wait_for_a_captured_event_join_the_capture() {
    let (mut p, joined, other) = (Process::default(), STREAM + 8, STREAM + 16);
    capture(&mut p, GRAPH, |p| {
        p.call("cudaEventRecord", &[EVENT, STREAM]);
        p.call("cudaStreamWaitEvent", &[joined, EVENT]);
        p.call("cudaStreamWaitEvent", &[other, EVENT + 8]);
        allocate(p, A, 100, joined);
        allocate(p, B, 20, other);
    });
    allocate(&mut p, C, 3, joined);
    assert_eq!(p.held(), "device 23, graph 1");
    launch_and_destroy(&mut p, 1);
    assert_eq!(p.held(), "device 123");
}

#[test]
fn nodes_count_until_they_or_their_graph_are_destroyed() {
    let mut p = Process::default();
    p.create("cudaGraphCreate", GRAPH, &[]);
    let mut allocation = [0; 17];
    (allocation[0], allocation[15], allocation[16]) = (10, 64, A);
    let (nodes, allocation) = ([1, 2, 3].map(|n| p.store(&[C + n])), p.store(&allocation));
    through_driver(&mut p, "cudaGraphAddEmptyNode", "cuGraphAddEmptyNode", &[nodes[0], GRAPH]);
    p.call("cuGraphAddNode_v3", &[nodes[1], GRAPH, 0, 0, 0, allocation]);
    // A loop's body is a part of its graph, and is never destroyed.
    p.call("cuGraphAddEmptyNode", &[nodes[2], B]);
    assert_eq!(p.held(), "graph 1, node 2");
    p.call("cudaGraphDestroyNode", &[C + 1]);
    assert_eq!(p.held(), "graph 1, node 1");
    launch_and_destroy(&mut p, 1);
    assert_eq!(p.held(), "device 64");
}

#[test]
fn a_capture_to_a_graph_adds_to_it_and_a_recapture_does_not() {
    let mut p = Process::default();
    p.create("cudaGraphCreate", GRAPH, &[]);
    let out = p.store(&[GRAPH]);
    for _ in 0..2 {
        let names = ("cudaStreamBeginCaptureToGraph", "cuStreamBeginCaptureToGraph");
        through_driver(&mut p, names.0, names.1, &[STREAM, GRAPH]);
        p.call("cudaStreamEndCapture", &[STREAM, out]);
    }
    let issued = p.ledger.live.clone();
    p.call("cuStreamBeginRecaptureToGraph", &[STREAM, 0, GRAPH]);
    allocate(&mut p, A, 64, STREAM);
    p.call("cuStreamEndCapture", &[STREAM, out]);
    assert_eq!((p.held().as_str(), &p.ledger.live), ("capture 2, graph 1", &issued));
    p.call("cudaGraphDestroy", &[GRAPH]);
    assert_eq!(p.held(), "");
}

#[test]
fn an_update_brings_the_new_graphs_memory() {
    let mut p = Process::default();
    capture(&mut p, GRAPH, |p| allocate(p, A, 1, STREAM));
    p.create("cudaGraphInstantiate", EXECUTABLE, &[GRAPH]);
    capture(&mut p, C, |p| allocate(p, B, 64, STREAM));
    p.call("cudaGraphExecUpdate", &[EXECUTABLE, C]);
    p.call("cudaGraphLaunch", &[EXECUTABLE]);
    assert_eq!(p.held(), "device 64, executable graph 1, graph 2");
}

#[test]
fn a_capture_ends_with_its_failure_its_stream_or_its_context() {
    for (ending, status) in
        [("cudaStreamEndCapture", 901), ("cudaStreamDestroy", 0), ("cudaDeviceReset", 0)]
    {
        let mut p = Process::default();
        p.create("cudaStreamCreate", STREAM, &[]);
        p.call("cudaStreamBeginCapture", &[STREAM]);
        p.call_returning(ending, &[STREAM, 0], status);
        p.create("cudaMallocAsync", A, &[1, STREAM]);
        assert!(p.held().starts_with("device 1"), "{ending}");
    }
}

#[test]
fn graphs_inside_graphs_belong_to_their_parents() {
    let mut p = Process::default();
    let body = p.store(&[A]);
    p.call("cudaStreamBeginCaptureToGraph", &[STREAM, A]);
    let end = p.begin("cudaStreamEndCapture", &[STREAM, body]);
    p.nested(&[], |p| p.call("cuStreamEndCapture", &[STREAM, body]));
    p.end(end, 0);
    assert_eq!(p.held(), "");

    p.create("cudaGraphCreate", B, &[]);
    for (moved, left) in [(0, "graph 1"), (1, "")] {
        let parameters = p.store(&[4, 0, B, moved]);
        p.call("cuGraphAddNode_v3", &[0, C, 0, 0, 0, parameters]);
        assert_eq!(p.held(), left);
    }
}
