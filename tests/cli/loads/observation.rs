//! What a host's first request shows of a layout.

use std::collections::BTreeMap;
use std::fmt;

use rolecast::internals::ModelRequest;
use serde_json::Value;

use super::host::Host;
use super::{agents, marker, policy, skills};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Agent,
    Skill,
}

/// An entry in a host's list of agents or skills.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offer {
    pub kind: Kind,
    pub name: String,
    /// The marker in its description, if it has one.
    pub marker: Option<String>,
}

pub struct Observation {
    /// How often each marker arrives outside the lists of agents and skills.
    pub text: BTreeMap<String, usize>,
    /// Without those that are built into the host. An entry that is listed twice is here twice.
    pub offers: Vec<Offer>,
    /// `None` where the stand-in's setup decides the model.
    pub model: Option<String>,
    /// Whether the host warned of hooks in two files of one layer.
    pub warns_of_hooks: bool,
}

/// Where a list is in a request, and how an entry of it is spelled.
struct List {
    /// The list runs from this text to `end`, or to the end of its string in the request.
    start: &'static str,
    end: &'static str,
    before_name: &'static str,
    after_name: &'static str,
}

impl Kind {
    /// Tells the entries of a layout from those that are built into a host.
    pub fn is_from_layout(self, name: &str) -> bool {
        match self {
            Kind::Agent => agents::NAMES.iter().chain(&policy::ROLES).any(|word| name.contains(word)),
            Kind::Skill => skills::NAMES.iter().chain(&[policy::SKILL]).any(|word| name.contains(word)),
        }
    }
}

impl Observation {
    pub fn of(host: Host, request: &ModelRequest, output: &str) -> Observation {
        let mut strings = Vec::new();
        collect_strings(&request.body, &mut strings);

        let mut offers = Vec::new();
        let mut markers = Vec::new();
        for string in strings {
            markers.extend(marker::find(string));
            for kind in [Kind::Agent, Kind::Skill] {
                offers.extend(List::of(host, kind).read(kind, string));
            }
        }
        offers.sort();

        // An entry that a list's reader misses stays among these, and so shows as a difference.
        for offer in &offers {
            if let Some(index) = markers.iter().position(|marker| offer.marker.as_ref() == Some(marker)) {
                markers.remove(index);
            }
        }
        let mut text = BTreeMap::new();
        for marker in markers {
            *text.entry(marker).or_default() += 1;
        }

        let model = if host == Host::Copilot { None } else { Some(request.model.clone()) };
        Observation { text, offers, model, warns_of_hooks: output.contains("loading hooks from both") }
    }

    pub fn count(&self, marker: &str) -> usize {
        self.text.get(marker).copied().unwrap_or(0)
    }

    pub fn named(&self, kind: Kind, name: &str) -> Vec<&Offer> {
        self.offers.iter().filter(|offer| offer.kind == kind && offer.name == name).collect()
    }
}

impl List {
    fn of(host: Host, kind: Kind) -> List {
        let bullets = |start, end| List { start, end, before_name: "\n- ", after_name: ":" };
        let elements = |start, end| List { start, end, before_name: "<name>", after_name: "</name>" };
        match (host, kind) {
            (Host::Codex, Kind::Agent) => {
                List { start: "Available roles:", end: "\n\n\n", before_name: "\n}\n", after_name: ":" }
            }
            (Host::Codex, Kind::Skill) => bullets("### Available skills", "</skills_instructions>"),
            (Host::Claude, Kind::Agent) => bullets("Available agent types", "When you launch multiple"),
            (Host::Claude, Kind::Skill) => bullets("The following skills are available", "\n\n\n"),
            (Host::OpenCode | Host::Kilo, Kind::Agent) => bullets("Available agent types", "\n\n\n"),
            (Host::Gemini, Kind::Agent) => elements("<available_subagents>", "</available_subagents>"),
            (Host::Copilot, Kind::Agent) => {
                List { start: "custom agents:", end: "\n\n\n", before_name: "\n- **", after_name: "**" }
            }
            (Host::Qwen, Kind::Agent) => List {
                start: "Available agent types",
                end: "When using the",
                before_name: "\n- **",
                after_name: "**",
            },
            (_, Kind::Skill) => elements("<available_skills>", "</available_skills>"),
        }
    }

    fn read(&self, kind: Kind, string: &str) -> Vec<Offer> {
        let mut offers = Vec::new();
        let Some((_, rest)) = string.split_once(self.start) else { return offers };
        let list = rest.split(self.end).next().unwrap();
        for entry in list.split(self.before_name) {
            let Some((name, description)) = entry.split_once(self.after_name) else { continue };
            // Claude Code puts a skill's other name in brackets after that of its folder.
            let name = name.split(" (").next().unwrap().trim();
            if kind.is_from_layout(name) {
                let marker = marker::find(description).into_iter().next();
                offers.push(Offer { kind, name: name.to_owned(), marker });
            }
        }
        offers
    }
}

fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(string) => strings.push(string),
        Value::Array(items) => {
            for item in items {
                collect_strings(item, strings);
            }
        }
        Value::Object(keys) => {
            for item in keys.values() {
                collect_strings(item, strings);
            }
        }
        _ => {}
    }
}

impl fmt::Display for Offer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{:?} {} with {}",
            self.kind,
            self.name,
            self.marker.as_deref().unwrap_or("no marker")
        )
    }
}
