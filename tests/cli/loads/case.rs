//! One layout on one host: predict and observe, write, and do both again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use walkdir::WalkDir;

use super::host::Host;
use super::layout::{Entry, Layout};
use super::observation::Observation;
use super::policy::Policy;
use super::prediction::Prediction;
use super::promises::Change;
use super::{agents, consent, instructions, policy, settings, skills};
use crate::support::{Run, Sandbox};

/// The characters of a file that a report shows, from its start and from its end.
const SHOWN: usize = 150;

pub struct Fault {
    /// The heading under which the tally counts it.
    pub kind: &'static str,
    pub detail: String,
}

pub struct Case {
    pub seed: u64,
    pub host: Host,
    /// Whether `generate` or `install` succeeded.
    pub written: bool,
    pub faults: Vec<Fault>,
    /// The layout, and all that was predicted and observed.
    pub report: String,
}

/// Every file and link of the sandbox, by its path from the project.
type Snapshot = BTreeMap<String, Entry>;

impl Case {
    pub fn run(seed: u64, host: Host) -> Case {
        let mut layout = Layout::new(seed);
        let policy = policy::add(&mut layout);
        instructions::add(&mut layout);
        settings::add(&mut layout);
        agents::add(&mut layout);
        skills::add(&mut layout);
        let sandbox = layout.build();
        consent::trust(&sandbox, &layout);

        let mut case = Case { seed, host, written: false, faults: Vec::new(), report: String::new() };
        case.note(&format!("\n==== LAYOUTS=1 LAYOUT_SEED={seed} LAYOUT_HOST={}", host.name()));
        let targets: Vec<&str> = policy.targets.iter().map(|target| target.name()).collect();
        case.note(&format!(
            "start: ./{}, repository: {}, targets: {targets:?}",
            layout.start, layout.is_repository
        ));
        case.note(&format!("variables: {:?} {:?}", layout.places, layout.switches));
        case.note_changes(&Snapshot::new(), &snapshot(&sandbox));
        case.compare_around_write(&sandbox, &layout, &policy);
        case.report = case.report.replace(sandbox.root.to_str().unwrap(), "..");
        case
    }

    fn compare_around_write(&mut self, sandbox: &Sandbox, layout: &Layout, policy: &Policy) {
        self.note("-- before");
        let Some(before) = self.compare(sandbox, layout) else { return };

        let old_files = snapshot(sandbox);
        let write = rolecast(sandbox, layout, policy.write_command());
        let new_files = snapshot(sandbox);
        let output = format!("{}{}", write.stdout, write.stderr);
        self.note(&format!("-- `{}` exits {}\n{output}", policy.write_command(), write.code));
        self.note_changes(&old_files, &new_files);
        match write.code {
            0 => self.written = true,
            2 if old_files == new_files => return,
            2 => return self.fail("refused after writing", "the files above have changed".to_owned()),
            code => return self.fail("unexpected exit code", code.to_string()),
        }

        // The user accepts the new agents before anything else.
        consent::accept_agents(sandbox, layout);
        let check = rolecast(sandbox, layout, policy.check_command());
        if check.code != 0 {
            self.fail("check fails", format!("{}{}", check.stdout, check.stderr));
        }

        self.note("-- after");
        let Some(after) = self.compare(sandbox, layout) else { return };
        if policy.targets.contains(&self.host) {
            let change = Change {
                host: self.host,
                layout,
                project: &sandbox.project,
                policy,
                before: &before,
                after: &after,
                output: &output,
            };
            for fault in change.broken_promises() {
                self.fail(fault.kind, fault.detail);
            }
        }
    }

    /// Compares the prediction with the host. Returns `None` if the host did not start.
    fn compare(&mut self, sandbox: &Sandbox, layout: &Layout) -> Option<Observation> {
        consent::accept_agents(sandbox, layout);
        let explain =
            rolecast(sandbox, layout, &format!("explain --host {} --loads --format json", self.host.name()));
        let prediction = match explain.code {
            0 => Prediction::read(&explain.stdout, &sandbox.project),
            _ => Err(explain.stdout + &explain.stderr),
        };

        let start = self.host.start(sandbox, layout);
        let Some(request) = start.request else {
            self.fail("no request", start.output);
            return None;
        };
        let seen = Observation::of(self.host, &request, &start.output);
        self.note_observation(&seen, layout);
        match prediction {
            Ok(prediction) => {
                self.note_prediction(&prediction);
                for fault in prediction.differences(&seen, &layout.models) {
                    self.fail(fault.kind, fault.detail);
                }
            }
            Err(reason) => self.fail("no prediction", reason),
        }
        Some(seen)
    }

    fn fail(&mut self, kind: &'static str, detail: String) {
        self.note(&format!("FAULT {kind}: {detail}"));
        self.faults.push(Fault { kind, detail });
    }

    fn note(&mut self, text: &str) {
        self.report += text.trim_end();
        self.report.push('\n');
    }

    fn note_changes(&mut self, old: &Snapshot, new: &Snapshot) {
        let paths: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
        for path in paths {
            match new.get(path) {
                entry if entry == old.get(path) => {}
                Some(Entry::File(bytes)) => {
                    self.note(&format!("  {path} ({}): {}", bytes.len(), shorten(bytes)))
                }
                Some(Entry::Link(target)) => self.note(&format!("  {path} -> {target}")),
                None => self.note(&format!("  {path} is gone")),
            }
        }
    }

    fn note_observation(&mut self, seen: &Observation, layout: &Layout) {
        self.note(&format!("observed: model {}", seen.model.as_deref().unwrap_or("not shown")));
        for (marker, count) in &seen.text {
            self.note(&format!("  {count} x {marker} of {}", layout.origins[marker]));
        }
        for offer in &seen.offers {
            match &offer.marker {
                Some(marker) => self.note(&format!("  {offer} of {}", layout.origins[marker])),
                None => self.note(&format!("  {offer}")),
            }
        }
    }

    fn note_prediction(&mut self, prediction: &Prediction) {
        self.note(&format!("predicted: model {}", prediction.model.as_deref().unwrap_or("not set")));
        for file in &prediction.files {
            let mut line = format!("  {} {} {} ({})", file.state, file.kind, file.path, file.loaded_bytes);
            let remarks = [
                ("named", &file.name),
                ("by", &file.by),
                ("imported by", &file.imported_by),
                ("since", &file.reason),
            ];
            for (label, value) in remarks {
                if let Some(value) = value {
                    line += &format!(", {label} {value}");
                }
            }
            self.note(&line);
        }
    }
}

fn rolecast(sandbox: &Sandbox, layout: &Layout, arguments: &str) -> Run {
    let mut command = sandbox.command(arguments);
    layout.enter(sandbox, &mut command);
    Run::of(&mut command)
}

fn snapshot(sandbox: &Sandbox) -> Snapshot {
    // These hold the hosts, their temporary files, and git's and Rolecast's private state.
    const SKIPPED: [&str; 4] = ["bin", "tmp", ".git", ".rolecast"];
    let mut entries = Snapshot::new();
    let walk = WalkDir::new(&sandbox.root).into_iter();
    for found in walk.filter_entry(|found| !SKIPPED.iter().any(|name| found.file_name() == *name)) {
        let path = found.unwrap().into_path();
        let entry = if let Ok(target) = fs::read_link(&path) {
            Entry::Link(target.display().to_string())
        } else if path.is_file() {
            Entry::File(fs::read(&path).unwrap())
        } else {
            continue;
        };
        let name = match path.strip_prefix(&sandbox.project) {
            Ok(inside) => inside.display().to_string(),
            Err(_) => format!("../{}", path.strip_prefix(&sandbox.root).unwrap().display()),
        };
        entries.insert(name, entry);
    }
    entries
}

/// A file on one line, without its indentation, and without its middle if it is long.
fn shorten(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let lines: Vec<&str> = text.split('\n').map(|line| line.trim_start_matches(' ')).collect();
    let line = lines.join("\\n").replace('\r', "\\r").replace('\u{feff}', "<BOM>");
    if line.len() <= 3 * SHOWN {
        return line;
    }
    let head = &line[..line.floor_char_boundary(SHOWN)];
    let tail = &line[line.floor_char_boundary(line.len() - SHOWN)..];
    format!("{head} [...] {tail}")
}
