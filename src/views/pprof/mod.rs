//! Reports as one heap profile, for pprof and the tools that read its format.

mod proto;
mod samples;

use flate2::Compression;
use flate2::write::GzEncoder;
use gputrack_report::text::{frames, overview, printable};
use gputrack_report::{Frame, FrameRole, Report};
use prost::Message;
use samples::Sample;
use std::collections::HashMap;
use std::hash::Hash;
use std::io::{self, Write};

const SAMPLE_TYPES: [(&str, &str); 4] = [
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
    ("peak_objects", "count"),
    ("peak_space", "bytes"),
];
/// Where each pair of values begins in those.
const IN_USE: usize = 0;
const PEAK: usize = 2;

/// The one mapping. It says that the frames have their names, so pprof looks for no files.
const PROGRAM: u64 = 1;

/// Numbers its items from 1, in the order in which they first come.
#[derive(Default)]
struct Table<T>(HashMap<T, u64>);

impl<T: Eq + Hash> Table<T> {
    fn id(&mut self, item: T) -> u64 {
        let next = self.0.len() as u64 + 1;
        *self.0.entry(item).or_insert(next)
    }

    fn in_order(self) -> impl Iterator<Item = (T, u64)> {
        let mut items = Vec::from_iter(self.0);
        items.sort_by_key(|item| item.1);
        items.into_iter()
    }
}

#[derive(Default)]
pub struct Profile {
    strings: Table<String>,
    /// By name and file.
    functions: Table<(u64, u64)>,
    /// By function and line.
    locations: Table<(u64, u32)>,
    samples: Vec<proto::Sample>,
}

impl Profile {
    /// A merged report has only the worst process's figures, so each process is added by itself.
    pub fn add(&mut self, report: &Report) {
        samples::kept(report).into_iter().for_each(|sample| self.add_sample(sample, IN_USE));
        samples::at_peaks(report).for_each(|sample| self.add_sample(sample, PEAK));
    }

    fn add_sample(&mut self, Sample { source, stack, count, bytes, labels }: Sample, place: usize) {
        let shown = Vec::from_iter(stack.into_iter().flat_map(frames::shown));
        let has_api = shown.iter().any(|(_, role)| *role == FrameRole::Api);
        let source = (!has_api).then(|| Frame { function: Some(source), ..Frame::default() });
        let path = source.iter().chain(shown.into_iter().map(|(frame, _)| frame));
        let locations = path.map(|frame| self.location(frame)).collect();
        let mut values = vec![0; SAMPLE_TYPES.len()];
        values[place..place + 2]
            .copy_from_slice(&[count, bytes].map(|it| it.try_into().unwrap_or(i64::MAX)));
        let label = |(key, text): (_, String)| proto::Label {
            key: self.string(key),
            text: self.string(&text),
        };
        let labels = labels.into_iter().map(label).collect();
        self.samples.push(proto::Sample { locations, values, labels });
    }

    fn location(&mut self, frame: &Frame) -> u64 {
        let name = frame.function.clone().unwrap_or_else(|| frames::long(frame));
        let function = (self.string(&name), self.string(frame.file.as_deref().unwrap_or_default()));
        let function = self.functions.id(function);
        self.locations.id((function, frame.line.unwrap_or(0)))
    }

    /// The format has the empty string first.
    fn string(&mut self, text: &str) -> u64 {
        if text.is_empty() { 0 } else { self.strings.id(printable(text).into_owned()) }
    }

    /// Gives the compressed file. `whole` is the merge of all that was added.
    pub fn finish(mut self, whole: &Report) -> io::Result<Vec<u8>> {
        let sample_types = SAMPLE_TYPES.map(|(name, unit)| proto::ValueType {
            name: self.string(name),
            unit: self.string(unit),
        });
        let answer = format!("{}: {}", overview::watched(whole), overview::answer(whole).1);
        let warnings = whole.warnings.iter().map(|it| format!("{}: {}", it.code, it.message));
        let comments = [answer].into_iter().chain(warnings).map(|it| self.string(&it)).collect();
        let file = self.string(whole.processes.first().map_or("", |process| process.program()));
        let location = |((function, line), id): ((_, u32), _)| {
            let lines = vec![proto::Line { function, line: line.into() }];
            proto::Location { id, mapping: PROGRAM, lines }
        };
        let function = |((name, file), id)| proto::Function { id, name, file };
        let profile = proto::Profile {
            default_sample_type: sample_types[IN_USE + 1].name,
            sample_types: sample_types.into(),
            samples: self.samples,
            mappings: vec![proto::Mapping { id: PROGRAM, file, has_functions: true }],
            locations: self.locations.in_order().map(location).collect(),
            functions: self.functions.in_order().map(function).collect(),
            strings: [String::new()]
                .into_iter()
                .chain(self.strings.in_order().map(|it| it.0))
                .collect(),
            time_nanos: whole
                .breakdown
                .as_ref()
                .map_or(0, |it| ((it.started + it.duration) * 1e9) as i64),
            comments,
        };
        let mut file = GzEncoder::new(Vec::new(), Compression::default());
        file.write_all(&profile.encode_to_vec())?;
        file.finish()
    }
}
