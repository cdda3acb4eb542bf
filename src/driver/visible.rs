//! Which of NVML's devices a process used, where NVML does not know the process.

use std::collections::{BTreeMap, BTreeSet};

/// A card, or a MIG instance of one.
#[derive(Clone)]
pub struct Identity {
    /// The card's place in the order of the PCI bus.
    pub index: usize,
    /// The card's, which starts with `GPU-`.
    pub uuid: String,
    pub model: String,
    /// The instance's UUID, which starts with `MIG-`.
    pub instance: Option<String>,
}

/// The positions in `devices` of those that a process with these variables used. Each entry of
/// `CUDA_VISIBLE_DEVICES` stands for one device. Where it could mean several, as its absence does,
/// the device is the one whose memory rose. If more than one rose, there is no telling.
pub fn used(
    devices: &[Identity],
    variables: &BTreeMap<String, String>,
    has_risen: impl Fn(usize) -> bool,
) -> Option<BTreeSet<usize>> {
    let meanings = |entry| meanings(devices, variables, entry);
    let entries = match variables.get("CUDA_VISIBLE_DEVICES") {
        // CUDA reads the list up to the first entry that names no device.
        Some(list) => list.split(',').map(meanings).take_while(|all| !all.is_empty()).collect(),
        None => vec![Vec::from_iter(0..devices.len())],
    };
    let mut used = BTreeSet::new();
    for mut candidates in entries {
        candidates.retain(|&at| has_risen(at));
        if candidates.len() > 1 {
            return None;
        }
        used.extend(candidates);
    }
    Some(used).filter(|used| !used.is_empty())
}

/// The positions in `devices` of those that may be the process's device of this index.
pub fn numbered(
    devices: &[Identity],
    variables: &BTreeMap<String, String>,
    index: u32,
) -> Vec<usize> {
    let entry = match variables.get("CUDA_VISIBLE_DEVICES") {
        Some(list) => list.split(',').nth(index as usize).unwrap_or_default(),
        None => &index.to_string(),
    };
    meanings(devices, variables, entry)
}

fn meanings(devices: &[Identity], variables: &BTreeMap<String, String>, entry: &str) -> Vec<usize> {
    // By default CUDA puts the fastest card first, and NVML does not say which that is.
    let is_in_bus_order = devices.iter().all(|device| device.model == devices[0].model)
        || variables.get("CUDA_DEVICE_ORDER").is_some_and(|order| order == "PCI_BUS_ID");
    let is_meant = |&at: &usize| devices[at].answers_to(entry.trim(), is_in_bus_order);
    Vec::from_iter((0..devices.len()).filter(is_meant))
}

impl Identity {
    /// Whether an entry of `CUDA_VISIBLE_DEVICES` may mean this device. A UUID can be cut short.
    fn answers_to(&self, entry: &str, is_in_bus_order: bool) -> bool {
        if let Ok(index) = entry.parse::<usize>() {
            return index == self.index || !is_in_bus_order;
        }
        // Before driver 470, an instance was named `MIG-GPU-UUID/1/0`, after its card.
        let of_card = entry.trim_start_matches("MIG-").split('/').next().unwrap_or_default();
        of_card.starts_with("GPU-") && self.uuid.starts_with(of_card)
            || entry.starts_with("MIG-")
                && self.instance.as_ref().is_some_and(|uuid| uuid.starts_with(entry))
    }
}

#[test]
fn an_index_names_a_card_only_where_cudas_order_is_known() {
    let card = |index, model: &str| Identity {
        index,
        uuid: format!("GPU-{index}abc"),
        model: model.to_owned(),
        instance: None,
    };
    let used = |second_model, list: &str, order: &str, risen: &[usize]| {
        let variables = [("CUDA_VISIBLE_DEVICES", list), ("CUDA_DEVICE_ORDER", order)];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let cards = [card(0, "T4"), card(1, second_model)];
        used(&cards, &variables, |at| risen.contains(&at)).map(Vec::from_iter)
    };
    assert_eq!(used("T4", "1", "", &[0, 1]), Some(vec![1]));
    assert_eq!(used("T4", "1,0", "", &[0, 1]), Some(vec![0, 1]));
    assert_eq!(used("T4", "", "", &[0, 1]), None);
    assert_eq!(used("H100", "0", "", &[0, 1]), None);
    assert_eq!(used("H100", "0", "", &[1]), Some(vec![1]));
    assert_eq!(used("H100", "0", "PCI_BUS_ID", &[0, 1]), Some(vec![0]));
    assert_eq!(used("H100", "GPU-1a", "", &[0, 1]), Some(vec![1]));
}
