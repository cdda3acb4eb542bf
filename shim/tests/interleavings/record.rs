//! The shim's tables of blocks.

#[path = "../../src/record/heap"]
pub mod heap {
    mod address_map;
    pub mod blocks;
    pub mod nursery;
}

#[path = "../../src/record/sites"]
pub mod sites {
    pub mod allocation;

    /// All that a nursery knows of a call path.
    pub mod call_path {
        pub struct Path {
            pub stack: Option<()>,
        }

        impl Path {
            pub fn drop_stack(&mut self) {
                self.stack = None;
            }
        }
    }
}

mod ledger {
    use gputrack_ledger::SiteId;

    pub fn site_of(site: SiteId) -> SiteId {
        site
    }
}
