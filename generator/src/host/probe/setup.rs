//! The files that decide what a host does for this user in this folder, as they are.

mod file;
mod locations;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub use self::file::{FileKind, HostFile, join, read_keys, read_text};
pub use self::locations::ReadLocation;
use self::locations::{in_host_home, in_project_folder};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::format::{Format, document};
use crate::host::drivers::Driver;
use crate::host::home::host_home;
use crate::pack::{Above, Agents, HostSpec, Pack};
use crate::policy::{Host, Policy, Role};
use crate::render::output::{Desired, Output};
use crate::routing::MAIN;
use crate::system::{Sources, Tree};

/// What a host would read of the user's files.
pub struct Setup<'a> {
    pub subject: Subject<'a>,
    pub driver: &'static Driver,
    /// The host's user-wide folder, then each folder from the repository's root to where it starts.
    pub layers: Vec<PathBuf>,
    /// The layer that holds Rolecast's outputs.
    pub output_layer: usize,
    /// In the host's order of precedence, weakest first.
    pub files: Vec<HostFile>,
    /// The driver's built-in pack.
    program_pack: Arc<Pack>,
    /// What the host reads in the layer that holds the outputs.
    output_locations: Vec<ReadLocation>,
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
}

/// The value that a key ends up with.
pub struct SettingInForce<'a> {
    /// The strongest file that has the key.
    pub file: &'a HostFile,
    pub value: &'a Value,
}

/// The output that carries the routing to a host's main agent.
pub struct RoutingText<'a> {
    pub file_name: &'a str,
    pub text: &'a str,
}

/// The layer of the host's user-wide folder.
pub const USER_LAYER: usize = 0;

impl<'a> Setup<'a> {
    pub fn read(subject: Subject<'a>, driver: &'static Driver) -> Result<Setup<'a>> {
        let program_pack = driver.pack();
        let spec = spec_of(&program_pack);
        let layers = layers(subject, spec)?;
        let output_layer =
            layers.iter().rposition(|folder| folder == subject.tree.dir()).unwrap_or(USER_LAYER);
        let output_locations = match subject.cwd {
            Some(_) => in_project_folder(&program_pack),
            None => in_host_home(&program_pack),
        };
        let mut setup = Setup {
            subject,
            driver,
            layers,
            output_layer,
            files: Vec::new(),
            program_pack,
            output_locations,
        };
        for layer in 0..setup.layers.len() {
            setup.read_layer(layer)?;
        }
        if setup.in_project() {
            setup.read_roles_with_paths()?;
        }
        Ok(setup)
    }

    /// What the real program reads and how it behaves. This comes from the driver's built-in pack,
    /// since a project's pack could otherwise have any file copied or run.
    pub fn program_spec(&self) -> &HostSpec {
        spec_of(&self.program_pack)
    }

    /// How the real program finds role files.
    pub fn program_agents(&self) -> &Agents {
        self.program_spec().agents.as_ref().expect("a driver's host has role files")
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

    /// What the host reads in the layer that holds the outputs.
    pub fn output_locations(&self) -> &[ReadLocation] {
        &self.output_locations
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
            return relative.display().to_string();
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

    /// Whether a path among the outputs is where a role's file goes.
    pub fn is_file_of(&self, role: &Role, path: &str) -> bool {
        if self.in_project()
            && let Some(role_path) = &role.path
        {
            return role_path.as_str() == path;
        }
        // Roles are rendered into the first of the host's folders.
        match self.output_locations.iter().find(|location| location.kind == FileKind::Role) {
            Some(folder) => path.starts_with(&format!("{}/{}.", folder.path, role.id)),
            None => false,
        }
    }

    /// The file that Rolecast renders for a role, if it exists.
    pub fn role_file(&self, role: &Role) -> Option<&HostFile> {
        self.files.iter().find(|file| file.is_output && self.is_file_of(role, &file.name))
    }

    /// The first of the host's instruction files that is an output.
    pub fn routing(&self) -> Option<RoutingText<'_>> {
        for location in &self.output_locations {
            if location.kind != FileKind::Instructions {
                continue;
            }
            let text = match self.subject.desired.get(location.path.as_str()) {
                Some(Output::Block(block)) => Some(block.text.as_str()),
                Some(Output::File(file)) => str::from_utf8(&file.bytes).ok(),
                Some(Output::Keys(_)) | None => None,
            };
            if let Some(text) = text {
                return Some(RoutingText { file_name: &location.path, text });
            }
        }
        None
    }

    /// Whether the policy registers the guard with this host.
    pub fn is_guarded(&self) -> bool {
        self.output_locations.iter().any(|location| {
            location.kind == FileKind::GuardRules && self.subject.desired.contains_key(location.path.as_str())
        })
    }

    fn read_layer(&mut self, layer: usize) -> Result<()> {
        let locations = if layer == USER_LAYER {
            in_host_home(&self.program_pack)
        } else {
            in_project_folder(&self.program_pack)
        };
        let reads_everything = layer == USER_LAYER
            || layer == self.output_layer
            || self.program_spec().above == Above::Everything;
        for location in locations {
            if location.kind == FileKind::Role {
                self.read_role_folder(layer, &location.path)?;
            } else if reads_everything {
                self.read_file(layer, location.path, location.kind)?;
            }
        }
        Ok(())
    }

    fn read_role_folder(&mut self, layer: usize, folder: &str) -> Result<()> {
        for file in Tree::open(&self.layers[layer])?.files(folder)? {
            let agents = self.program_agents();
            if file.ends_with(&agents.suffix) && !agents.skips(&file) {
                self.read_file(layer, format!("{folder}/{file}"), FileKind::Role)?;
            }
        }
        Ok(())
    }

    /// Reads the role files that the policy puts outside the host's folders.
    fn read_roles_with_paths(&mut self) -> Result<()> {
        for role in self.roles() {
            let Some(path) = &role.path else { continue };
            // A file with another ending is no role to the host, and might be a script that it runs.
            let is_role_file = path.as_str().ends_with(&self.program_agents().suffix);
            if is_role_file && self.file(self.output_layer, path.as_str()).is_none() {
                self.read_file(self.output_layer, path.to_string(), FileKind::Role)?;
            }
        }
        Ok(())
    }

    /// Adds a file to the setup, if it exists.
    fn read_file(&mut self, layer: usize, name: String, kind: FileKind) -> Result<()> {
        let path = join(&self.layers[layer], &name);
        let shown = self.show(&path);
        let text = read_text(&path).map_err(|error| Diagnostic::io("read", &shown, &error))?;
        let Some(text) = text else { return Ok(()) };

        let format = if kind == FileKind::Role { self.program_agents().format() } else { Format::of(&name) };
        let document = document::parse(format, &text);
        let is_link = path.is_symlink();
        let is_output = layer == self.output_layer && self.subject.desired.contains_key(name.as_str());
        self.files.push(HostFile { layer, name, path, shown, kind, text, is_link, is_output, document });
        Ok(())
    }
}

fn spec_of(program_pack: &Pack) -> &HostSpec {
    program_pack.spec().expect("a driver's pack is a host")
}

/// The folders that the host reads, weakest first.
fn layers(subject: Subject<'_>, spec: &HostSpec) -> Result<Vec<PathBuf>> {
    let tree = subject.tree;
    let Some(cwd) = subject.cwd else { return Ok(vec![tree.dir().to_owned()]) };
    let Some(home) = host_home(spec) else {
        return Err(Diagnostic::error(Code::MissingFile, "you have no home folder").into());
    };

    let mut layers = Vec::new();
    if spec.above == Above::Nothing {
        layers.push(tree.dir().to_owned());
    } else {
        // Without a repository, hosts disagree on whether to look above the working directory. The
        // policy's folder is then taken for the start.
        let is_in_repository = tree.root().join(".git").exists();
        let start = if is_in_repository && cwd.starts_with(tree.dir()) { cwd } else { tree.dir() };
        for folder in start.ancestors() {
            if folder.starts_with(tree.root()) {
                layers.push(folder.to_owned());
            }
        }
    }
    layers.push(Tree::open(&home)?.dir().to_owned());
    layers.reverse();
    Ok(layers)
}
