//! The shim's tables of blocks.

#[path = "../../src/record/address_map.rs"]
mod address_map;
#[path = "../../src/record/birth.rs"]
pub mod birth;
#[path = "../../src/record/blocks.rs"]
pub mod blocks;
#[path = "../../src/record/charge.rs"]
pub mod charge;
#[path = "../../src/record/nursery.rs"]
pub mod nursery;

mod ledger {
    use gputrack_ledger::SiteId;

    pub fn site_of(site: SiteId) -> SiteId {
        site
    }
}

/// All that a nursery knows of a call path.
mod call_path {
    pub struct Path {
        pub stack: Option<()>,
    }

    impl Path {
        pub fn drop_stack(&mut self) {
            self.stack = None;
        }
    }
}
