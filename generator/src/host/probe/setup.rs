//! The files that decide what a host does for this user in this folder, as they are.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Above, Kind, Profile};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;
use crate::format::Format;
use crate::format::document::{self, Document, Malformed};
use crate::host::drivers::Driver;
use crate::host::hook::RULES_FILE;
use crate::pack::{HostSpec, Pack};
use crate::policy::{Host, Policy, Role};
use crate::render::output::{Desired, Output};
use crate::system::{self, Tree};

/// One host of a policy, and where its outputs should be.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub policy: &'a Policy,
    pub host: &'a Host,
    pub desired: &'a Desired,
    /// The policy's folder, or the host's home for a user-wide installation.
    pub tree: &'a Tree,
    pub sources: &'a system::Sources,
    /// Where the user is in the project. `None` for a user-wide installation.
    pub cwd: Option<&'a Path>,
    /// Whether the outputs set the main agent's model and effort.
    pub pins_main: bool,
}

pub struct Setup<'a> {
    pub subject: Subject<'a>,
    pub profile: &'static Profile,
    pub driver: &'static Driver,
    /// The driver's built-in pack.
    pack: Arc<Pack>,
    /// The host's user-wide folder, then each folder from the repository's root to where it starts.
    pub layers: Vec<PathBuf>,
    /// The layer that holds Rolecast's outputs.
    pub own_layer: usize,
    /// In the host's order of precedence, weakest first.
    pub files: Vec<HostFile>,
}

pub const USER: usize = 0;

pub struct HostFile {
    pub layer: usize,
    /// Relative to its layer.
    pub name: String,
    pub path: PathBuf,
    /// Its path for the user: relative to the policy if it is below that.
    pub shown: String,
    pub kind: Kind,
    pub text: String,
    pub linked: bool,
    /// Rolecast renders all or part of it.
    pub ours: bool,
    pub document: std::result::Result<Document, Malformed>,
}

impl<'a> Setup<'a> {
    pub fn read(subject: Subject<'a>, profile: &'static Profile) -> Result<Setup<'a>> {
        let Subject { host, tree, cwd, .. } = subject;
        let driver = Driver::of(host.spec()).expect("a host with a probe has a driver");
        let pack = driver.pack();
        let mut layers = Vec::new();
        if let Some(cwd) = cwd {
            // Without a repository, hosts disagree on whether to look above the working directory.
            let climbs = profile.above != Above::Nothing;
            let descends = cwd.starts_with(tree.dir()) && tree.root().join(".git").exists();
            let start = if climbs && descends { cwd } else { tree.dir() };
            let top = if climbs { tree.root() } else { tree.dir() };
            layers.extend(start.ancestors().take_while(|dir| dir.starts_with(top)).map(Path::to_owned));
            let home = pack
                .spec()
                .and_then(crate::host::home::host_home)
                .ok_or_else(|| Diagnostic::error(Code::MissingFile, "you have no home folder"))?;
            layers.push(Tree::open(&home)?.dir().to_owned());
            layers.reverse();
        } else {
            layers.push(tree.dir().to_owned());
        }
        let own_layer = layers.iter().rposition(|dir| dir == tree.dir()).unwrap_or(USER);
        let mut setup = Setup { subject, profile, driver, pack, layers, own_layer, files: Vec::new() };
        for layer in 0..setup.layers.len() {
            for &(name, kind) in if layer == USER { profile.user } else { profile.project } {
                if [USER, own_layer].contains(&layer)
                    || kind == Kind::Roles
                    || profile.above == Above::Everything
                {
                    setup.add_all(layer, name, kind)?;
                }
            }
        }
        for path in host.team.roles.values().filter_map(|role| role.path.as_ref().filter(|_| cwd.is_some())) {
            let agents = setup.program_spec().agents.as_ref();
            let is_role_file = agents.is_some_and(|agents| path.as_str().ends_with(&agents.suffix));
            if is_role_file && setup.file(own_layer, path.as_str()).is_none() {
                setup.add(own_layer, path.to_string(), Kind::Roles)?;
            }
        }
        Ok(setup)
    }

    fn add_all(&mut self, layer: usize, name: &str, kind: Kind) -> Result<()> {
        if kind != Kind::Roles {
            return self.add(layer, name.to_owned(), kind);
        }
        let Some(agents) = &self.program_spec().agents else { return Ok(()) };
        let skips: Vec<_> = agents.skips.iter().filter_map(|skip| glob::Pattern::new(skip).ok()).collect();
        let suffix = agents.suffix.clone();
        let is_read = |file: &String| file.ends_with(&suffix) && !skips.iter().any(|skip| skip.matches(file));
        let files = Tree::open(&self.layers[layer])?.files(name)?;
        files.into_iter().filter(is_read).try_for_each(|file| self.add(layer, format!("{name}/{file}"), kind))
    }

    fn add(&mut self, layer: usize, name: String, kind: Kind) -> Result<()> {
        let path: PathBuf = self.layers[layer].iter().chain(name.split('/').map(AsRef::as_ref)).collect();
        let shown = self.show(&path);
        let Some(text) = read(&path).map_err(|error| Diagnostic::io("read", &shown, &error))? else {
            return Ok(());
        };
        let format = match Format::of(&name) {
            Format::Text if kind == Kind::Roles => Format::Frontmatter,
            format => format,
        };
        let (document, linked) = (document::parse(format, &text), path.is_symlink());
        let ours = layer == self.own_layer && self.subject.desired.contains_key(name.as_str());
        self.files.push(HostFile { layer, name, path, shown, kind, text, linked, ours, document });
        Ok(())
    }

    pub fn show(&self, path: &Path) -> String {
        let below = path.strip_prefix(self.subject.tree.dir()).ok().filter(|_| self.in_project());
        below.unwrap_or(path).display().to_string()
    }

    pub fn spec(&self) -> &'a HostSpec {
        self.subject.host.spec()
    }

    /// What the real program reads. A project's pack has no say in that.
    pub fn program_spec(&self) -> &HostSpec {
        self.pack.spec().expect("a driver's pack is a host")
    }

    pub fn title(&self) -> &'a str {
        &self.spec().title
    }

    pub fn roles(&self) -> impl Iterator<Item = &'a Role> + Clone + use<'a> {
        self.subject.host.team.roles.values()
    }

    pub fn in_project(&self) -> bool {
        self.subject.cwd.is_some()
    }

    /// The command that writes the outputs.
    pub fn writer(&self) -> &'static str {
        if self.in_project() { "rolecast generate" } else { "rolecast install" }
    }

    pub fn file(&self, layer: usize, name: &str) -> Option<&HostFile> {
        self.files.iter().find(|file| file.layer == layer && file.name == name)
    }

    pub fn settings(&self) -> impl DoubleEndedIterator<Item = &HostFile> + Clone {
        self.files.iter().filter(|file| matches!(file.kind, Kind::Settings(_)))
    }

    /// The value that a key ends up with, and the file that gives it.
    pub fn setting(&self, key: &[&str]) -> Option<(&HostFile, &Value)> {
        self.settings().rev().find_map(|file| Some((file, file.get(key)?)))
    }

    /// Whether the policy put all of this value at a key of a file.
    pub fn is_wanted(&self, file: &HostFile, key: &[&str], value: &Value) -> bool {
        let Some(Output::Keys(wanted)) = self.subject.desired.get(file.name.as_str()).filter(|_| file.ours)
        else {
            return false;
        };
        let below = wanted.keys.iter().filter(|own| own.path.iter().zip(key).all(|(own, part)| own == part));
        below.count() >= value.as_array().map_or(1, Vec::len)
    }

    /// Whether a path among the outputs is where a role's file goes.
    pub fn is_file_of(&self, role: &Role, path: &str) -> bool {
        match role.path.as_ref().filter(|_| self.in_project()) {
            Some(own) => own.as_str() == path,
            None => {
                let entries = if self.in_project() { self.profile.project } else { self.profile.user };
                let folder = entries.iter().find(|(_, kind)| *kind == Kind::Roles);
                folder.is_some_and(|(folder, _)| path.starts_with(&format!("{folder}/{}.", role.id)))
            }
        }
    }

    pub fn role_file(&self, role: &Role) -> Option<&HostFile> {
        self.files.iter().find(|file| file.ours && self.is_file_of(role, &file.name))
    }

    /// The output that carries the routing to this host's main agent, and its text.
    pub fn routing(&self) -> Option<(&'static str, &'a str)> {
        self.profile.routing.iter().find_map(|&name| match self.subject.desired.get(name)? {
            Output::Block(block) => Some((name, block.text.as_str())),
            Output::File(file) => Some((name, str::from_utf8(&file.bytes).ok()?)),
            Output::Keys(_) => None,
        })
    }

    /// Whether the policy registers the guard with this host.
    pub fn is_guarded(&self) -> bool {
        let entries = if self.in_project() { self.profile.project } else { self.profile.user };
        entries.iter().any(|(name, _)| name.ends_with(RULES_FILE) && self.subject.desired.contains_key(*name))
    }
}

/// A file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> std::io::Result<Option<String>> {
    match fs::metadata(path) {
        // Reading a pipe or a device might never end.
        Ok(metadata) if metadata.is_file() => {
            Ok(Some(String::from_utf8_lossy(&fs::read(path)?).into_owned()))
        }
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Err(error),
        _ => Ok(None),
    }
}

/// The keys of a record that a host keeps for itself. There are none if it cannot be read.
pub fn record(path: &Path) -> Map<String, Value> {
    let text = read(path).ok().flatten().unwrap_or_default();
    document::parse(Format::of(&path.to_string_lossy()), &text).unwrap_or_default().keys
}

impl HostFile {
    pub fn get(&self, key: &[&str]) -> Option<&Value> {
        document::get(&self.document.as_ref().ok()?.keys, key)
    }

    /// Whether it is the file at a canonical path.
    pub fn is_at(&self, path: &Path) -> bool {
        dunce::canonicalize(&self.path).is_ok_and(|own| own == path)
    }

    pub fn stem(&self) -> &str {
        self.name.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default()
    }

    pub fn is_plain_json(&self) -> bool {
        let text = self.text.trim_start_matches('\u{feff}');
        text.trim().is_empty() || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
    }

    pub fn has_text_of(&self, other: &HostFile) -> bool {
        text::lf(&self.text) == text::lf(&other.text)
    }
}
