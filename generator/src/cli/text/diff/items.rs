//! The changes as sentences, in the order in which to read them.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use crate::policy::diff::{
    Concern, Diff, Edit, KeyChange, RecoveryChange, RoleChange, RouteChange, TextChange,
};
use crate::routing::compare::{Condition, RecoveryStep};

/// The most conditions that are shown for one change of route.
const MAX_CONDITIONS: usize = 12;

/// The most characters that are shown of one value.
const MAX_VALUE_CHARS: usize = 1000;

/// Two lists that share this many entries are shown by what they do not share.
const MIN_SHARED_ENTRIES: usize = 4;

pub struct Item {
    pub concern: Option<Concern>,
    /// Its heading, unless it has a concern.
    pub topic: &'static str,
    pub text: String,
    pub details: Vec<String>,
}

struct Writer<'a> {
    diff: &'a Diff,
    /// Sets off what a user wrote. It is given one line.
    quote: fn(&str) -> String,
    items: Vec<Item>,
}

pub fn items(diff: &Diff, quote: fn(&str) -> String) -> Vec<Item> {
    let Diff { changed: _, hosts: _, roles, routes, unsolved, recovery, keys, texts } = diff;
    let mut writer = Writer { diff, quote, items: Vec::new() };
    writer.roles(roles);
    for stage in unsolved {
        let text =
            format!("stage {} is too hard to compare in full, so it may differ in more", writer.name(stage));
        writer.push(Some(Concern::Unknown), "Routes", text);
    }
    writer.routes(routes);
    writer.recovery(recovery);
    for KeyChange { key, from, to, hosts, concern } in keys {
        // A host's own settings have its name in their key.
        let place = if key.starts_with("hosts.") { String::new() } else { writer.on(hosts) };
        let text = format!("{}{place}: {}", writer.name(key), writer.change(from, to));
        writer.push(*concern, "Settings", text);
    }
    for TextChange { name, edit, hosts, concern } in texts {
        let edit = match edit {
            Edit::Added => "added",
            Edit::Changed => "changed",
            Edit::Removed => "removed",
        };
        let text = format!("{}{}: {edit}", writer.name(name), writer.on(hosts));
        writer.push(*concern, "Texts and files", text);
    }
    writer.items.sort_by_key(|item| Concern::rank(item.concern));
    writer.items
}

impl Writer<'_> {
    fn push(&mut self, concern: Option<Concern>, topic: &'static str, text: String) {
        self.items.push(Item { concern, topic, text, details: Vec::new() });
    }

    fn roles(&mut self, changes: &[RoleChange]) {
        let mut by_role: IndexMap<&str, IndexMap<&str, Vec<&RoleChange>>> = IndexMap::new();
        for change in changes {
            by_role.entry(&change.role).or_default().entry(&change.host).or_default().push(change);
        }
        for (role, by_host) in by_role {
            let mut sentences: IndexMap<_, Vec<String>> = IndexMap::new();
            for (host, changes) in by_host {
                for sentence in self.role_sentences(&changes) {
                    sentences.entry(sentence).or_default().push(host.to_owned());
                }
            }
            for ((concern, sentence), hosts) in sentences {
                self.push(concern, "Roles", format!("{}{}: {sentence}", self.name(role), self.on(&hosts)));
            }
        }
    }

    /// A new role has all its fields in one sentence, but for those that are a concern by themselves.
    fn role_sentences(&self, changes: &[&RoleChange]) -> Vec<(Option<Concern>, String)> {
        let enabled = changes.iter().find(|change| change.field == "enabled");
        let mut sentences = Vec::new();
        let mut fields = Vec::new();
        for RoleChange { field, from, to, concern, .. } in changes {
            if field == "enabled" {
                continue;
            }
            if enabled.is_some() && concern.is_none() {
                fields.push(format!("{} {}", self.name(field), self.value(to)));
            } else {
                sentences.push((*concern, format!("{} {}", self.name(field), self.change(from, to))));
            }
        }
        if let Some(enabled) = enabled {
            let mut sentence = if enabled.to == true { "new role" } else { "role removed" }.to_owned();
            if !fields.is_empty() {
                sentence += &format!(" with {}", fields.join(", "));
            }
            sentences.insert(0, (enabled.concern, sentence));
        }
        sentences
    }

    fn routes(&mut self, changes: &[RouteChange]) {
        let mut groups: IndexMap<_, Vec<&Condition>> = IndexMap::new();
        for RouteChange { stage, facts, from, to, complete, hosts, concern } in changes {
            groups.entry((stage, from, to, *complete, hosts, *concern)).or_default().push(facts);
        }
        for ((stage, from, to, complete, hosts, concern), conditions) in groups {
            let from = from.as_ref().map_or("(new value)".to_owned(), |from| self.name(from.as_str()));
            let text =
                format!("stage {}{}: {from} -> {}", self.name(stage), self.on(hosts), self.name(to.as_str()));
            let mut details: Vec<_> =
                conditions.iter().take(MAX_CONDITIONS).map(|facts| self.condition(facts)).collect();
            if !complete {
                details.push("and for other facts, too many to list".to_owned());
            } else if conditions.len() > MAX_CONDITIONS {
                details.push(format!(
                    "and {} more, which the JSON report lists",
                    conditions.len() - MAX_CONDITIONS
                ));
            }
            self.items.push(Item { concern, topic: "Routes", text, details });
        }
    }

    fn condition(&self, facts: &Condition) -> String {
        if facts.is_empty() {
            return "for all facts".to_owned();
        }
        let terms: Vec<_> =
            facts.iter().map(|(fact, values)| format!("{fact}={}", values.join("|"))).collect();
        format!("when {}", self.name(&terms.join(" ")))
    }

    fn recovery(&mut self, changes: &[RecoveryChange]) {
        let mut groups: IndexMap<_, Vec<String>> = IndexMap::new();
        for RecoveryChange { role, outcome, from, to, hosts, concern } in changes {
            groups.entry((outcome, from, to, hosts, *concern)).or_default().push(self.name(role.as_str()));
        }
        for ((outcome, from, to, hosts, concern), roles) in groups {
            let text = format!("after {} for {}{}", self.name(outcome), roles.join(", "), self.on(hosts));
            let mut details = Vec::from_iter(from.iter().map(|from| format!("was: {}", self.steps(from))));
            if from.as_ref() == Some(to) {
                details
                    .push("now: the same, but counted together with other outcomes than before".to_owned());
            } else {
                details.push(format!("now: {}", self.steps(to)));
            }
            self.items.push(Item { concern, topic: "Recovery", text, details });
        }
    }

    fn steps(&self, steps: &[RecoveryStep]) -> String {
        if steps.is_empty() {
            return "a success".to_owned();
        }
        let step = |RecoveryStep { to, max }: &RecoveryStep| match max {
            None => self.name(to.as_str()),
            Some(1) => format!("{} once", self.name(to.as_str())),
            Some(max) => format!("{} {max} times", self.name(to.as_str())),
        };
        steps.iter().map(step).collect::<Vec<_>>().join(", then ")
    }

    fn change(&self, from: &Value, to: &Value) -> String {
        if let (Some(from), Some(to)) = (from.as_array(), to.as_array()) {
            let only_in = |one: &[Value], other: &[Value]| -> Vec<Value> {
                let other: HashSet<_> = other.iter().collect();
                one.iter().filter(|entry| !other.contains(entry)).cloned().collect()
            };
            let (gained, lost) = (only_in(to, from), only_in(from, to));
            let is_long = from.len() - lost.len() >= MIN_SHARED_ENTRIES;
            let mut parts = Vec::new();
            for (verb, entries) in [("gains", gained), ("loses", lost)] {
                if !entries.is_empty() {
                    parts.push(format!("{verb} {}", self.value(&entries.into())));
                }
            }
            if is_long && !parts.is_empty() {
                return parts.join(" and ");
            }
        }
        format!("{} -> {}", self.value(from), self.value(to))
    }

    fn value(&self, value: &Value) -> String {
        if value.is_null() {
            return "(not set)".to_owned();
        }
        let text = flow(value);
        match text.char_indices().nth(MAX_VALUE_CHARS) {
            Some((end, _)) => format!("{} (cut short; the JSON report has all)", self.name(&text[..end])),
            None => self.name(&text),
        }
    }

    /// Nothing, if these are all the hosts.
    fn on(&self, hosts: &[String]) -> String {
        if hosts.is_empty() || hosts.len() >= self.diff.hosts.len() {
            return String::new();
        }
        let mut hosts: Vec<_> = hosts.iter().collect();
        hosts.sort_by_key(|host| self.diff.hosts.iter().position(|known| known == *host));
        format!(" on {}", hosts.iter().map(|host| self.name(host)).collect::<Vec<_>>().join(", "))
    }

    /// A line break in a user's text could pass for another line of the report.
    fn name(&self, text: &str) -> String {
        (self.quote)(&text.replace('\n', "\\n").replace('\r', "\\r"))
    }
}

/// A value on one line, much as a policy would write it.
fn flow(value: &Value) -> String {
    let is_plain = |text: &str| !text.is_empty() && !text.contains([' ', ',', '"', '[', '{', '\n']);
    let word = |text: &str| if is_plain(text) { text.to_owned() } else { Value::from(text).to_string() };
    match value {
        Value::String(text) => word(text),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(map) if !map.is_empty() => {
            let entries: Vec<_> =
                map.iter().map(|(key, item)| format!("{}: {}", word(key), flow(item))).collect();
            format!("{{ {} }}", entries.join(", "))
        }
        _ => value.to_string(),
    }
}
