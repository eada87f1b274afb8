//! The report of `explain --loads`, and how it differs from what a host sent.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use super::case::Fault;
use super::marker;
use super::observation::{Kind, Observation, Offer};
use crate::support::Sandbox;

#[derive(Deserialize)]
pub struct Prediction {
    pub model: Option<String>,
    pub files: Vec<File>,
}

/// One arrival of a file, or the reason why there is none.
#[derive(Deserialize)]
pub struct File {
    pub kind: String,
    pub path: String,
    pub name: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub listed: bool,
    pub loaded_bytes: usize,
    pub state: String,
    pub by: Option<String>,
    pub imported_by: Option<String>,
    pub reason: Option<String>,
    /// The markers in the part that arrives.
    #[serde(skip)]
    markers: Vec<String>,
}

impl Prediction {
    /// Reads the files at once, because a host may change some when it starts.
    pub fn read(report: &str, project: &Path) -> Result<Prediction, String> {
        let mut prediction: Prediction = serde_json::from_str(report).map_err(|error| error.to_string())?;
        for file in &mut prediction.files {
            if file.kind == "agent" {
                file.markers = marker::find(file.description.as_deref().unwrap_or_default());
                continue;
            }
            if !["loaded", "cut", "contested"].contains(&file.state.as_str()) {
                continue;
            }
            let path = project.join(&file.path);
            let mut bytes = fs::read(path).map_err(|error| format!("{}: {error}", file.path))?;
            if file.kind == "instructions" {
                bytes.truncate(file.loaded_bytes);
            }
            file.markers = marker::find(&String::from_utf8_lossy(&bytes));
        }
        Ok(prediction)
    }

    /// How often each marker should arrive as an instruction.
    pub fn text(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for file in &self.files {
            if file.kind == "instructions" && file.state != "contested" {
                for marker in &file.markers {
                    *counts.entry(marker.clone()).or_default() += 1;
                }
            }
        }
        counts
    }

    /// `models` are those that some settings name.
    pub fn differences(&self, seen: &Observation, models: &BTreeSet<String>) -> Vec<Fault> {
        let mut faults = Vec::new();
        let text = self.text();
        let markers: BTreeSet<&String> = text.keys().chain(seen.text.keys()).collect();
        for marker in markers {
            let (predicted, observed) = (text.get(marker).copied().unwrap_or(0), seen.count(marker));
            if predicted != observed {
                let detail = format!("{marker} is predicted {predicted} times, and arrives {observed} times");
                faults.push(Fault { kind: "text mispredicted", detail });
            }
        }

        faults.extend(self.offer_differences(Kind::Agent, seen));
        faults.extend(self.offer_differences(Kind::Skill, seen));

        if let Some(observed) = &seen.model {
            let agrees = match &self.model {
                // A host does not send the provider's part of an id.
                Some(model) => model.rsplit('/').next() == Some(observed),
                None => !models.contains(observed),
            };
            if !agrees {
                let detail = format!("{:?} is predicted, and {observed} is sent", self.model);
                faults.push(Fault { kind: "model mispredicted", detail });
            }
        }
        faults
    }

    fn offer_differences(&self, kind: Kind, seen: &Observation) -> Vec<Fault> {
        let (file_kind, fault_kind) = match kind {
            Kind::Agent => ("agent", "agent mispredicted"),
            Kind::Skill => ("skill", "skill mispredicted"),
        };
        let mut by_name: BTreeMap<&str, Vec<&File>> = BTreeMap::new();
        for offer in seen.offers.iter().filter(|offer| offer.kind == kind) {
            by_name.entry(&offer.name).or_default();
        }
        for file in &self.files {
            if file.kind == file_kind
                && (file.listed || file.state == "contested")
                && let Some(name) = &file.name
                && kind.is_from_layout(name)
            {
                by_name.entry(name).or_default().push(file);
            }
        }

        let mut faults = Vec::new();
        for (name, files) in by_name {
            let offers = seen.named(kind, name);
            if !explains(&files, offers.clone()) {
                let predicted: Vec<String> =
                    files.iter().map(|file| format!("{} ({})", file.path, file.state)).collect();
                let observed: Vec<String> = offers.iter().map(ToString::to_string).collect();
                let detail = format!("{name} is predicted from {predicted:?}, and the host has {observed:?}");
                faults.push(Fault { kind: fault_kind, detail });
            }
        }
        faults
    }
}

impl File {
    /// An entry with no marker comes from a file without a description, or from one whose
    /// frontmatter the host did not see.
    fn may_give(&self, offer: &Offer) -> bool {
        match &offer.marker {
            Some(marker) => self.markers.contains(marker),
            None => true,
        }
    }
}

/// Whether the offers of one name are one for each loaded file, and one for all contested ones.
fn explains(files: &[&File], mut offers: Vec<&Offer>) -> bool {
    let (contested, loaded): (Vec<&File>, Vec<&File>) =
        files.iter().partition(|file| file.state == "contested");
    for file in loaded {
        let Some(index) = offers.iter().position(|offer| file.may_give(offer)) else { return false };
        offers.remove(index);
    }
    match offers[..] {
        [] => contested.is_empty() || contested.iter().any(|file| !file.listed),
        // A winner that has no description takes that of a file which it hides.
        [offer] => contested.iter().any(|file| file.may_give(offer) || file.markers.is_empty()),
        _ => false,
    }
}

fn each_kind_of_wrong_prediction_is_noticed() {
    let sandbox = Sandbox::new();
    sandbox.write("text.md", "MARK001 MARK002");
    let seen = Observation {
        text: BTreeMap::from([("MARK001".to_owned(), 1)]),
        offers: vec![Offer { kind: Kind::Agent, name: "fixer".into(), marker: Some("MARK003".into()) }],
        model: Some("mine".into()),
        warns_of_hooks: false,
    };
    let check = |model: Option<&str>, files: &[&serde_json::Value], expected: &[&str]| {
        let report = json!({ "model": model, "files": files }).to_string();
        let prediction = Prediction::read(&report, &sandbox.project).unwrap();
        let faults = prediction.differences(&seen, &BTreeSet::from(["mine".to_owned()]));
        assert_eq!(faults.iter().map(|fault| fault.kind).collect::<Vec<_>>(), expected, "{report}");
    };
    let text =
        |bytes| json!({ "kind": "instructions", "path": "text.md", "state": "cut", "loaded_bytes": bytes });
    let agent = |description, state| {
        let listed = state != "hidden";
        json!({ "kind": "agent", "name": "fixer", "path": "a.md", "description": description, "state": state,
                "listed": listed, "loaded_bytes": 7 })
    };
    let (cut, first, second) = (text(14), agent("MARK003", "loaded"), agent("MARK004", "loaded"));
    let mine = Some("openai/mine");

    check(mine, &[&cut, &first, &agent("MARK004", "hidden")], &[]);
    check(mine, &[&cut, &agent("MARK004", "contested"), &agent("MARK003", "contested")], &[]);
    check(mine, &[&text(15), &first], &["text mispredicted"]);
    check(mine, &[&cut, &cut, &first], &["text mispredicted"]);
    check(mine, &[&first], &["text mispredicted"]);
    check(mine, &[&cut], &["agent mispredicted"]);
    check(mine, &[&cut, &second], &["agent mispredicted"]);
    check(mine, &[&cut, &first, &second], &["agent mispredicted"]);
    check(mine, &[&cut, &agent("MARK004", "contested")], &["agent mispredicted"]);
    check(None, &[&cut, &first], &["model mispredicted"]);
    check(Some("other"), &[&cut, &first], &["model mispredicted"]);
}

crate::tests! {
    each_kind_of_wrong_prediction_is_noticed,
}
