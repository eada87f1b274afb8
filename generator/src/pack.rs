//! Packs: a manifest and templates for one target, built in or in a folder of the project.

mod borrowed;
pub mod builtin;
mod grants;
mod language;
mod manifest;
mod mistakes;
pub mod probe;
mod spec;
pub mod template;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

pub use self::grants::*;
pub use self::language::Language;
pub use self::manifest::{Check, Each, Kind, Level, Manifest, Output};
pub use self::spec::*;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::path::RelPath;
use crate::base::source::{Origin, Place, Source};
use crate::base::{path, text};
use crate::format::yaml;

pub const MANIFEST: &str = "pack.yaml";

/// The version of the manifest and of the template context.
const VERSION: u32 = 1;

#[derive(Debug)]
pub struct Pack {
    pub name: String,
    pub manifest: Manifest,
    /// The manifest's text.
    pub source: Arc<Source>,
    /// The templates, by their path from the pack's folder. Those of other packs start with `../`.
    templates: BTreeMap<String, Template>,
}

#[derive(Debug)]
struct Template {
    /// The name by which the engine knows it, which no other pack's template has.
    engine_name: String,
    source: Arc<Source>,
}

/// Whether a target names a folder, and not a built-in pack.
pub fn is_folder(target: &str) -> bool {
    target.contains(['/', '\\'])
}

/// A probe is left to `verify`, so that no other command pays for it or fails by it.
fn is_for_rendering(file: &str) -> bool {
    file == MANIFEST || file.ends_with(".j2")
}

/// The manifest and the templates in a folder of the project, by their paths in it.
fn read_folder(folder: &str, inputs: &dyn Inputs) -> Result<BTreeMap<String, Arc<Source>>> {
    let mut files = BTreeMap::new();
    for file in inputs.list(folder)? {
        if is_for_rendering(&file) {
            let path = format!("{folder}/{file}");
            let bytes = inputs.read(&path)?.unwrap_or_default().bytes;
            files.insert(file, Source::decode(&path, bytes)?);
        }
    }
    Ok(files)
}

impl Pack {
    /// A built-in pack, by its name in any letter case. Each is read once in a process.
    pub fn builtin(name: &str) -> Result<Arc<Pack>> {
        type Slot = OnceLock<Result<Arc<Pack>>>;
        static PACKS: LazyLock<BTreeMap<&str, Slot>> =
            LazyLock::new(|| builtin::packs().map(|name| (name, Slot::new())).collect());
        let name = text::pick("target", name, builtin::packs())?;
        PACKS[name].get_or_init(|| Pack::read_builtin(name)).clone()
    }

    fn read_builtin(name: &str) -> Result<Arc<Pack>> {
        let mut files = BTreeMap::new();
        for (file, text) in builtin::files(name).filter(|(file, _)| is_for_rendering(file)) {
            files.insert(file.to_owned(), Source::new(Origin::BuiltIn(format!("{name}/{file}")), text));
        }
        let source = files.remove(MANIFEST).expect("a built-in pack is a folder with a manifest");
        let manifest = serde_json::from_str(builtin::manifest_as_json(name)).expect(name);
        Ok(Arc::new(Pack::new(name, manifest, source, files)?))
    }

    /// The pack in a folder of the project.
    pub fn read(folder: &str, inputs: &dyn Inputs) -> Result<Arc<Pack>> {
        let folder = path::beside("", folder);
        let mut files = read_folder(&folder, inputs)?;
        let Some(source) = files.remove(MANIFEST) else {
            let problem = Diagnostic::error(Code::MissingFile, format!("there is no {folder}/{MANIFEST}"));
            return Err(problem.help("`rolecast pack new NAME` starts a pack").into());
        };
        let folder_name = folder.rsplit('/').next().unwrap_or(&folder);
        let manifest = yaml::read(&source)?;
        borrowed::add_templates(&folder, &manifest, &mut files, inputs)?;
        let mut pack = Pack::new(folder_name, manifest, source, files)?;
        mistakes::in_host_facts(&pack).stop_on_error()?;
        pack.inherit_from_builtin()?;
        Ok(Arc::new(pack))
    }

    fn new(
        folder_name: &str,
        mut manifest: Manifest,
        source: Arc<Source>,
        files: BTreeMap<String, Arc<Source>>,
    ) -> Result<Pack> {
        let name = manifest.name.clone().unwrap_or_else(|| folder_name.to_owned());
        if let Some(host) = &mut manifest.host
            && host.title.is_empty()
        {
            host.title.clone_from(&name);
        }
        let mut templates = BTreeMap::new();
        for (file, source) in files {
            templates.insert(file, Template { engine_name: source.origin.to_string(), source });
        }
        let pack = Pack { name, manifest, source, templates };
        pack.validate().stop_on_error()?;
        Ok(pack)
    }

    /// A host that has a built-in host's name is that host, unless it names a driver of its own.
    fn inherit_from_builtin(&mut self) -> Result<()> {
        let Some(host) = &mut self.manifest.host else { return Ok(()) };
        if host.driver.is_some() || !builtin::packs().any(|name| name == self.name) {
            return Ok(());
        }
        let builtin = Pack::builtin(&self.name)?;
        if let Some(original) = builtin.spec() {
            host.driver.clone_from(&original.driver);
            if let (Some(agents), Some(original_agents)) = (&mut host.agents, &original.agents) {
                agents.inherit_loading(original_agents);
            }
            if !host.says_what_it_holds() {
                // Its own templates write the keys and the hooks, and know of these two limits alone.
                let limits = [Promise::Access, Promise::NoDelegation];
                let is_guarded = |limit: &Promise| original.guards.contains(limit);
                let (guards, holds): (Vec<_>, Vec<_>) = limits.into_iter().partition(is_guarded);
                if original.agents.as_ref().is_some_and(|agents| agents.grants.is_some()) {
                    host.holds = holds;
                }
                host.guards = guards;
            }
            if host.settings.is_unstated() {
                host.settings = original.settings.clone();
            }
        }
        Ok(())
    }

    /// What is known of its host. A pack that only renders a page has none.
    pub fn spec(&self) -> Option<&HostSpec> {
        self.manifest.host.as_ref()
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self.source.origin, Origin::BuiltIn(_))
    }

    /// Its manifest and its templates, by their paths from its folder.
    pub fn sources(&self) -> BTreeMap<&str, &Source> {
        let templates = self.templates.iter().map(|(file, template)| (file.as_str(), &*template.source));
        templates.chain([(MANIFEST, &*self.source)]).collect()
    }

    /// Whether `file` is a template of its own or of a pack beside it, and not a built-in one.
    fn has_template(&self, file: &str) -> bool {
        self.templates.contains_key(file)
    }

    /// The name by which the engine knows the template that this pack calls `file`.
    pub fn template_name<'a>(&'a self, file: &'a str) -> &'a str {
        match self.templates.get(file) {
            Some(template) => &template.engine_name,
            None => file,
        }
    }

    /// The same for a template that the one called `parent` in the engine includes, if this pack has both.
    fn included_name(&self, file: &str, parent: &str) -> Option<&str> {
        let (parents_path, _) = self.templates.iter().find(|(_, template)| template.engine_name == parent)?;
        let template = self.templates.get(&borrowed::path_from(parents_path, file))?;
        Some(&template.engine_name)
    }

    /// The pack's own template of that name in the engine.
    pub fn template(&self, engine_name: &str) -> Option<&Arc<Source>> {
        let template = self.templates.values().find(|template| template.engine_name == engine_name)?;
        Some(&template.source)
    }

    /// The first file that it renders for each role, which is the one that its host loads.
    pub fn role_file(&self) -> Option<&Output> {
        self.manifest
            .outputs
            .iter()
            .find(|output| output.each == Some(Each::Role) && output.kind == Kind::File)
    }

    /// Whether it has a file for each rule or command, in a project or else in a home.
    pub fn renders_each(&self, each: Each, in_project: bool) -> bool {
        let has_path =
            |output: &Output| if in_project { output.path.is_some() } else { output.user.is_some() };
        self.manifest.outputs.iter().any(|output| output.each == Some(each) && has_path(output))
    }

    /// Whether one of its outputs can have this path, in a project or else in a home.
    pub fn can_write(&self, path: &str, in_project: bool) -> bool {
        for output in &self.manifest.outputs {
            let Some(template) = (if in_project { &output.path } else { &output.user }) else { continue };
            let fits = match (template.split_once('{'), template.rsplit_once('}')) {
                (Some((start, _)), Some((_, end))) => path.starts_with(start) && path.ends_with(end),
                _ => path == template,
            };
            if fits {
                return true;
            }
        }
        false
    }

    /// The codes that its checks give.
    pub fn codes(&self) -> impl Iterator<Item = String> {
        let at_launch =
            self.spec().and_then(|host| host.launch.as_ref()).into_iter().flat_map(|launch| &launch.checks);
        self.manifest.checks.iter().chain(at_launch).filter_map(|check| check.code.clone())
    }

    /// A place in the manifest.
    pub fn place(&self, path: &[&str]) -> Place {
        Place::value(&self.source, path)
    }

    /// Whether `hosts.<host>.settings` can go into this file of a project.
    pub fn takes_settings_in(&self, file: &RelPath) -> bool {
        let lists = |names: &[String]| names.iter().any(|name| name == file.as_str());
        let is_named = |output: &Output| output.settings && output.path.as_deref() == Some(file.as_str());
        self.manifest.outputs.iter().any(is_named)
            || self
                .spec()
                .is_some_and(|spec| lists(&spec.settings.project) && !lists(&spec.settings.borrowed))
    }

    fn validate(&self) -> Diagnostics {
        let mut problems = Diagnostics::default();
        let version = self.manifest.version;
        if version != VERSION {
            let message = format!("this Rolecast reads packs of version {VERSION}, not {version}");
            problems.push(
                Diagnostic::error(Code::Version, message)
                    .at(self.place(&["version"]))
                    .help("upgrade Rolecast"),
            );
        }
        if let Some(driver) = self.spec().and_then(|host| host.driver.as_ref())
            && !builtin::packs().any(|name| name == driver)
        {
            problems.push(
                Diagnostic::unknown("driver", driver, builtin::packs()).at(self.place(&["host", "driver"])),
            );
        }
        let access_names = Access::WIDEST_FIRST.map(Access::as_str);
        let agents = self.spec().and_then(|host| host.agents.as_ref());
        for name in agents.iter().flat_map(|agents| agents.access.keys()) {
            if !access_names.contains(&name.as_str()) {
                let place = self.place(&["host", "agents", "access", name]).key();
                problems.push(Diagnostic::unknown("access", name, access_names).at(place));
            }
        }
        for (index, output) in self.manifest.outputs.iter().enumerate() {
            self.validate_output(&index.to_string(), output, &mut problems);
        }
        problems
    }

    fn validate_output(&self, index: &str, output: &Output, problems: &mut Diagnostics) {
        let place = |key| self.place(&["outputs", index, key]);
        if !self.has_template(&output.template) && builtin::template(&output.template).is_none() {
            let mut known: Vec<&str> = self.templates.keys().map(String::as_str).collect();
            if output.template.contains('/') && !output.template.starts_with("../") {
                for name in builtin::templates() {
                    known.push(name);
                }
            }
            let unknown = Diagnostic::unknown("template", &output.template, known);
            problems.push(unknown.at(place("template")));
        }
        if output.path.is_none() && output.user.is_none() {
            problems
                .push(Diagnostic::error(Code::BadPack, "an output needs `path` or `user`").at(place("path")));
        }
        if matches!(output.each, Some(Each::Rule | Each::Command))
            && (self.spec().is_none() || output.kind != Kind::File || output.of.is_some())
        {
            let message = "a rule or a command needs a whole file, a pack with a `host`, and no `of`";
            problems.push(Diagnostic::error(Code::BadPack, message).at(place("each")));
        }
        let has_fixed_path = !output.path.iter().chain(&output.user).any(|path| path.contains('{'));
        if output.movable && !(output.is_standing_text() && output.when.is_none() && has_fixed_path) {
            let message = "`movable` needs a standing text from `shared/`, a plain path and no `when`";
            let help = "remove `movable`, and the text stays at its `path`";
            problems.push(Diagnostic::error(Code::BadPack, message).at(place("movable").key()).help(help));
        }
        let keys_of_one_kind = [
            ("within", output.within.is_some(), Kind::Block),
            ("no_link", output.no_link, Kind::File),
            ("detached", output.detached.is_some(), Kind::File),
            ("settings", output.settings, Kind::Keys),
            ("lists", !output.lists.is_empty(), Kind::Keys),
            ("servers", output.servers, Kind::Keys),
            ("amend", output.amend, Kind::Keys),
            ("withhold", !output.withhold.is_empty(), Kind::Keys),
            ("refuse", !output.refuse.is_empty(), Kind::Keys),
            ("retire", !output.retire.is_empty(), Kind::Keys),
        ];
        for (key, is_set, kind) in keys_of_one_kind {
            if is_set && kind != output.kind {
                let message = format!("`{key}` needs `kind: {}`", kind.as_str());
                problems.push(Diagnostic::error(Code::BadPack, message).at(place(key).key()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The YAML reader is the more lenient, and a user who copies a built-in pack gets that one.
    #[test]
    fn a_built_in_manifest_is_the_same_from_json_and_from_yaml() {
        for name in builtin::packs() {
            let from_json: Manifest = serde_json::from_str(builtin::manifest_as_json(name)).unwrap();
            let from_yaml: Manifest = yaml::read(&Pack::builtin(name).unwrap().source).unwrap();
            assert_eq!(format!("{from_json:#?}"), format!("{from_yaml:#?}"), "{name}");
        }
    }
}
