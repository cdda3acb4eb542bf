//! No wait is given up here, and no recording stopped.

pub fn is_waiting_hopeless() -> bool {
    false
}

pub fn give_up_waiting() {
    panic!("a lock was never released");
}

pub fn stop(event: gputrack_ledger::Event) {
    panic!("{event:?}");
}
