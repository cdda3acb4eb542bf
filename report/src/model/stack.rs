//! A call path. Its Python frames are among the native ones in memory, and in a list of their own in JSON.

use super::Verdict;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;

/// The call path of one block of a finding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stack {
    /// Innermost first, beginning with the allocator's caller. A Python frame is a user's frame
    /// with a file, line and function, and no module or offset; JSON has those in `python`.
    pub frames: Vec<Frame>,
    /// The verdict of this path alone.
    pub verdict: Verdict,
    /// This path's share of the finding's `per_call`.
    pub per_call: f64,
    /// What this path still keeps at the end, and in how many blocks.
    pub kept: u64,
    pub blocks: u64,
    /// Whether frames may be missing between the first one and the API's.
    pub partial: bool,
    /// Whether other call paths lead to the same place, so that it takes its callers to tell it.
    pub shared: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub role: FrameRole,
    /// The resolved path of the file that holds the code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// The return address, as a virtual address in that file. The API's frame has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_id: Option<String>,
    /// Demangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// As in the symbol table, where that differs from `function`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FrameRole {
    /// Below the API call, or on a vendor's thread.
    #[default]
    Vendor,
    /// The outermost GPU call itself.
    Api,
    /// Above the API call.
    User,
}

/// A [`Stack`] in JSON.
#[derive(Serialize, Deserialize)]
struct Written<'a> {
    frames: Vec<Cow<'a, Frame>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    python: Vec<Line<'a>>,
    #[serde(default)]
    verdict: Verdict,
    #[serde(default)]
    per_call: f64,
    #[serde(default)]
    kept: u64,
    #[serde(default)]
    blocks: u64,
    #[serde(default)]
    partial: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    shared: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Line<'a> {
    pub file: Cow<'a, str>,
    pub line: u32,
    pub function: Cow<'a, str>,
}

impl Frame {
    /// None for a native frame, which always has an offset unless it is the API's.
    pub fn python(&self) -> Option<Line<'_>> {
        if self.role != FrameRole::User || self.module.is_some() || self.offset.is_some() {
            return None;
        }
        let (file, function) = (self.file.as_deref()?.into(), self.function.as_deref()?.into());
        Some(Line { file, line: self.line?, function })
    }

    /// Whether it is CPython's own C code, above the API call.
    pub fn is_interpreters(&self) -> bool {
        let Some(module) = self.module.as_deref().and_then(|path| path.rsplit('/').next()) else {
            return false;
        };
        let is_named = |name: &str| name.starts_with("_PyEval_") || name.starts_with("PyEval_");
        self.role == FrameRole::User
            && (module.strip_prefix("lib").unwrap_or(module).starts_with("python3")
                || self.function.as_deref().is_some_and(is_named))
    }
}

/// Puts the Python frames where the native ones first reach the interpreter, or else at the end.
pub fn join<'a>(frames: &mut Vec<Frame>, lines: impl IntoIterator<Item = Line<'a>>) {
    let place = frames.iter().position(Frame::is_interpreters).unwrap_or(frames.len());
    let python = lines.into_iter().map(|Line { file, line, function }| Frame {
        role: FrameRole::User,
        function: Some(function.into_owned()),
        file: Some(file.into_owned()),
        line: Some(line),
        ..Frame::default()
    });
    frames.splice(place..place, python);
}

impl Serialize for Stack {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { ref frames, verdict, per_call, kept, blocks, partial, shared } = *self;
        let python = frames.iter().filter_map(Frame::python).collect();
        let frames = frames.iter().filter(|f| f.python().is_none()).map(Cow::Borrowed).collect();
        Written { frames, python, verdict, per_call, kept, blocks, partial, shared }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Stack {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Written { frames, python, verdict, per_call, kept, blocks, partial, shared } =
            Written::deserialize(deserializer)?;
        let mut frames = frames.into_iter().map(Cow::into_owned).collect();
        join(&mut frames, python);
        Ok(Self { frames, verdict, per_call, kept, blocks, partial, shared })
    }
}
