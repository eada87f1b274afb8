//! The files that decide what a host does for this user in this folder, as they are.

mod file;
mod gather;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub use self::file::{FileKind, HostFile, is_yaml, join, parse, read_keys, read_text};
use super::Probe;
use super::strict::StrictReader;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::format::document;
use crate::host::hook::RULES_FILE;
use crate::host::place::UsersPart;
use crate::host::review;
use crate::host::view::{DiskReader, HostView, Reader, Search, Site};
use crate::pack::{Above, Agents, HostSpec};
use crate::policy::{Host, Policy, Role};
use crate::render::launch::Changes;
use crate::render::output::{Desired, Output};
use crate::routing::MAIN;
use crate::system::{self, History, Sources, Tree};

/// What a host would read of the user's files.
pub struct Setup<'a> {
    pub subject: Subject<'a>,
    pub probe: Arc<Probe>,
    /// The host's user-wide folder, then each folder from the repository's root to where it starts.
    pub layers: Vec<PathBuf>,
    /// The layer that holds Rolecast's outputs.
    pub output_layer: usize,
    /// In the host's order of precedence, weakest first.
    pub files: Vec<HostFile>,
    /// It is there for a probe that is not built in.
    pub strict_reader: Option<StrictReader<'a>>,
    disk: DiskReader<'static>,
    /// Where the user's own sessions start.
    pub site: Site,
    /// The user's texts that the host would get in a run without Rolecast, each with its shown path.
    pub users_instructions: Vec<(String, String)>,
}

/// One host of a policy, and where its outputs should be.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub policy: &'a Policy,
    pub host: &'a Host,
    pub desired: &'a Desired,
    /// The policy's folder, or the host's home for a user-wide installation.
    pub tree: &'a Tree,
    pub sources: &'a Sources,
    /// Where the user is in the project. `None` for a user-wide installation.
    pub cwd: Option<&'a Path>,
    /// Whether the outputs set the main agent's model and effort.
    pub pins_main: bool,
    /// For a variant of the policy. `policy` and `host` are then the variant's, and `desired` stays what
    /// the project's files should be.
    pub launched: Option<&'a Launched>,
}

/// What `launch` would make of a variant on one host.
pub struct Launched {
    pub changes: Changes,
    /// What it would say, or refuse for.
    pub findings: Diagnostics,
}

impl Subject<'_> {
    /// Whether the main agent gets its model in an argument, which beats every setting and variable.
    pub fn passes_main_model(&self) -> bool {
        self.launched.is_some_and(|launched| launched.changes.main.model.is_some())
    }
}

/// The value that a key ends up with.
pub struct SettingInForce<'a> {
    /// The strongest file that has the key.
    pub file: &'a HostFile,
    pub value: &'a Value,
}

/// The layer of the host's user-wide folder.
pub const USER_LAYER: usize = 0;

impl<'a> Setup<'a> {
    pub fn read(subject: Subject<'a>, probe: &Arc<Probe>) -> Result<Setup<'a>> {
        let spec = probe.host();
        let site = site(subject, spec, subject.cwd);
        // A host with no folder of its own there has the user's home itself.
        let home = site.main_home.as_ref().map(|home| &home.folder).or(site.users_home.as_ref());
        let Some(home) = home else {
            return Err(Diagnostic::error(Code::MissingFile, "you have no home folder").into());
        };
        let strict_reader =
            if probe.is_builtin() { None } else { Some(StrictReader::new(subject, probe, home)) };
        let mut layers = vec![home.clone()];
        layers.extend(site.layers.iter().filter(|layer| !layer.is_home()).map(|layer| layer.folder.clone()));
        let output_layer =
            layers.iter().rposition(|folder| folder == subject.tree.dir()).unwrap_or(USER_LAYER);
        let mut setup = Setup {
            subject,
            probe: Arc::clone(probe),
            layers,
            output_layer,
            files: Vec::new(),
            strict_reader,
            disk: DiskReader::anywhere(),
            site,
            users_instructions: Vec::new(),
        };

        let run_site =
            self::site(subject, spec, subject.cwd.map(|_| setup.layers[setup.run_layer()].as_path()));
        setup.files = setup.gather(&HostView::new(spec, &run_site, setup.reader()), setup.reader())?;

        let lock = History::of_lock(subject.tree).map(|history| history.known).unwrap_or_default();
        let users_files = UsersPart::of(setup.reader(), vec![(subject.tree.dir(), &lock)]);
        let instructions = HostView::new(spec, &run_site, &users_files).instructions(Search::Everywhere);
        drop(users_files);
        for instruction in instructions {
            let is_copied = setup.files.iter().any(|file| file.path == instruction.path);
            let text = instruction.sent_text();
            let may_be_lost =
                subject.policy.allow.accepts_for(&Code::HidesFile, &subject.tree.show(&instruction.path));
            if is_copied && !may_be_lost && !text.trim().is_empty() && !review::holds_text(&instruction) {
                setup.users_instructions.push((setup.show(&instruction.path), text.to_owned()));
            }
        }
        Ok(setup)
    }

    /// The layer in which a run starts. A host whose settings count only there starts beside the policy.
    pub fn run_layer(&self) -> usize {
        if self.program_spec().above == Above::Everything { self.layers.len() - 1 } else { self.output_layer }
    }

    /// Where the user's files are read from.
    pub fn reader(&self) -> &dyn Reader {
        match &self.strict_reader {
            Some(reader) => reader,
            None => &self.disk,
        }
    }

    /// What the real program reads and how it behaves. With a built-in probe this is never from a
    /// project's pack, which could otherwise have any file copied or run.
    pub fn program_spec(&self) -> &HostSpec {
        self.probe.host()
    }

    /// How the real program finds role files.
    pub fn program_agents(&self) -> Option<&Agents> {
        self.program_spec().agents.as_ref()
    }

    pub fn title(&self) -> &'a str {
        &self.subject.host.spec().title
    }

    pub fn roles(&self) -> impl Iterator<Item = &'a Role> + use<'a> {
        self.subject.host.team.roles.values()
    }

    /// The id of every role, and `main`.
    pub fn all_agents(&self) -> Vec<&'a str> {
        let mut agents: Vec<&str> = self.roles().map(|role| role.id.as_str()).collect();
        agents.push(MAIN);
        agents
    }

    pub fn in_project(&self) -> bool {
        self.subject.cwd.is_some()
    }

    /// The host's user-wide folder.
    pub fn host_home(&self) -> &Path {
        &self.layers[USER_LAYER]
    }

    /// The command that writes the outputs.
    pub fn write_command(&self) -> &'static str {
        if self.in_project() { "rolecast generate" } else { "rolecast install" }
    }

    /// A path as the user is shown it: relative to the policy if it is below that.
    pub fn show(&self, path: &Path) -> String {
        if self.in_project()
            && let Ok(relative) = path.strip_prefix(self.subject.tree.dir())
        {
            return system::with_slashes(relative);
        }
        path.display().to_string()
    }

    pub fn file(&self, layer: usize, name: &str) -> Option<&HostFile> {
        self.files.iter().find(|file| file.layer == layer && file.name == name)
    }

    /// The files of one kind, weakest first.
    pub fn files_of(&self, kind: FileKind) -> Vec<&HostFile> {
        self.files.iter().filter(|file| file.kind == kind).collect()
    }

    pub fn setting(&self, key: &[&str]) -> Option<SettingInForce<'_>> {
        for file in self.files_of(FileKind::Settings).into_iter().rev() {
            if let Some(value) = file.get(key) {
                return Some(SettingInForce { file, value });
            }
        }
        None
    }

    /// Whether the policy put all of this value at a key of a file.
    pub fn is_from_policy(&self, file: &HostFile, key: &[&str], value: &Value) -> bool {
        if !file.is_output {
            return false;
        }
        let Some(Output::Keys(output)) = self.subject.desired.get(file.name.as_str()) else { return false };
        let mut rendered = 0;
        for rendered_key in &output.keys {
            let overlaps = rendered_key.path.iter().zip(key).all(|(one, other)| one == other);
            if overlaps {
                rendered += 1;
            }
        }
        // Each entry that the policy adds to a list is a key of its own in the output.
        match value {
            Value::Array(entries) => rendered >= entries.len(),
            _ => rendered >= 1,
        }
    }

    /// The role whose file is the output at this path, if it is one of this host's.
    pub fn role_at(&self, path: &str) -> Option<&'a Role> {
        let Some(Output::File(file)) = self.subject.desired.get(path) else { return None };
        let (host, role) = file.role?.find(self.subject.policy);
        if host.name == self.subject.host.name { Some(role) } else { None }
    }

    /// Whether an output's path is one that the probe's pack can give.
    pub fn is_packs_output(&self, path: &str) -> bool {
        self.probe.pack.can_write(path, self.in_project()) || self.role_at(path).is_some()
    }

    /// The file that Rolecast renders for a role, if it exists.
    pub fn role_file(&self, role: &Role) -> Option<&HostFile> {
        let is_its_file =
            |file: &&HostFile| self.role_at(&file.name).is_some_and(|other| other.id == role.id);
        self.files.iter().filter(|file| file.is_output).find(is_its_file)
    }

    /// The standing texts among the outputs. A host has to get one of them.
    pub fn routing_texts(&self) -> Vec<&'a str> {
        let mut texts = Vec::new();
        for output in self.subject.desired.values() {
            let text = match output {
                Output::Block(block) if block.is_standing_text => block.text.as_str(),
                Output::File(file) if file.is_standing_text => {
                    str::from_utf8(&file.bytes).unwrap_or_default()
                }
                _ => continue,
            };
            texts.push(document::split_frontmatter(text).map_or(text, |(_, body)| body));
        }
        texts
    }

    /// Whether the policy registers the guard with this host.
    pub fn is_guarded(&self) -> bool {
        self.guard_rules().is_some_and(|path| self.subject.desired.contains_key(path))
    }

    /// Where the guard's rules go among the outputs.
    pub fn guard_rules(&self) -> Option<&str> {
        guard_rules_path(&self.probe, self.in_project())
    }
}

/// It is the guard that reads its rules, and not the host, so they are found among the pack's outputs.
fn guard_rules_path(probe: &Probe, in_project: bool) -> Option<&str> {
    probe.guard_name()?;
    let outputs = probe.pack.manifest.outputs.iter();
    let mut paths =
        outputs.filter_map(|output| if in_project { output.path.as_deref() } else { output.user.as_deref() });
    paths.find(|path| path.rsplit('/').next() == Some(RULES_FILE))
}

/// Where the host looks when it is started in `cwd`, or with none in an empty project.
fn site(subject: Subject<'_>, spec: &HostSpec, cwd: Option<&Path>) -> Site {
    let tree = subject.tree;
    let Some(cwd) = cwd else { return Site::default().with_home(spec) };
    // Without a repository, hosts disagree on whether to look above the working directory. The policy's
    // folder is then taken for the start, as it is for a host that never looks there.
    let looks_above = spec.above != Above::Nothing && system::is_repository(tree.root());
    let start = if looks_above && cwd.starts_with(tree.dir()) { cwd } else { tree.dir() };
    Site::in_repository(tree, start).with_home(spec)
}
