//! What an owner is decided from, and where in the code a finding's blocks were asked for.

use crate::analysis::facts::Facts;
use crate::analysis::groups::Group;
use crate::model::callers::is_runtime;
use crate::model::{Finding, Frame, FrameRole, Pool};
use crate::platform::LoadedFile;

/// `findings` has one entry for each of `groups`.
pub struct Case<'a> {
    pub facts: &'a Facts<'a>,
    pub groups: &'a [Group],
    pub pools: &'a [Pool],
    pub findings: &'a [Finding],
}

impl Case<'_> {
    /// The file whose code made the GPU call, unless that is the program.
    pub fn calling_library(&self, index: usize) -> Option<&LoadedFile> {
        let module = self.groups[index].culprits().next()?.record.frames[2].module()?;
        self.facts.files.get(module).filter(|_| Some(module) != self.facts.program)
    }

    pub fn allocating_frame(&self, index: usize) -> Option<&Frame> {
        let frames = self.findings[index].stacks.first()?.frames.iter();
        frames.take_while(|frame| frame.role == FrameRole::Vendor).find(|frame| !is_runtime(frame))
    }

    /// Where the application allocated, if it did so itself in a callback.
    pub fn own_code(&self, index: usize) -> Option<&Frame> {
        let (group, frame) = (&self.groups[index], self.allocating_frame(index)?);
        let caller = group.culprits().next()?.record.frames[2].module();
        let is_here = |module: &usize| {
            let file = self.facts.files.get(*module);
            file.is_some_and(|file| {
                Some(&file.path) == frame.module.as_ref()
                    && file.family.is_none()
                    && !file.loaded_in_call
            })
        };
        let module = self.facts.program.into_iter().chain(caller).find(is_here)?;
        (Some(module) != self.facts.sources[group.source].module).then_some(frame)
    }
}
