//! Packs: a manifest and templates for one target, built in or in a folder of the project.

pub mod builtin;
mod manifest;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::manifest::*;
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::source::{Inputs, Place, Source};
use crate::{path, text, yaml};

pub const MANIFEST: &str = "pack.yaml";

/// The version of the manifest and of the template context.
pub const VERSION: u32 = 1;

#[derive(Debug)]
pub struct Pack {
    pub name: String,
    pub manifest: Manifest,
    /// The manifest's text.
    pub source: Arc<Source>,
    /// The templates, by their path in the pack's folder.
    pub templates: BTreeMap<String, Arc<Source>>,
}

/// Whether a target names a folder, and not a built-in pack.
pub fn is_folder(target: &str) -> bool {
    target.contains(['/', '\\'])
}

impl Pack {
    /// A built-in pack, by its name in any letter case.
    pub fn builtin(name: &str) -> Result<Arc<Pack>> {
        let name = text::pick("target", name, builtin::packs())?;
        let files = builtin::files(name)
            .map(|(file, text)| (file, Source::new(format!("<built-in>/{name}/{file}"), text)));
        Pack::assemble(name, files.map(|(file, source)| (file.to_owned(), source)).collect(), |_| {
            Ok(builtin::manifest(name))
        })
    }

    /// The pack in a folder of the project.
    pub fn read(folder: &str, inputs: &dyn Inputs) -> Result<Arc<Pack>> {
        let folder = path::beside("", folder);
        let mut files = BTreeMap::new();
        for file in inputs.list(&folder)?.into_iter().filter(|file| file == MANIFEST || file.ends_with(".j2"))
        {
            let name = format!("{folder}/{file}");
            files.insert(file, Source::decode(&name, inputs.read(&name)?.unwrap_or_default().bytes)?);
        }
        Pack::assemble(&folder, files, |source| yaml::parse(source, &yaml::Budget::default()))
    }

    fn assemble(
        folder: &str,
        mut templates: BTreeMap<String, Arc<Source>>,
        parse: impl FnOnce(&Arc<Source>) -> Result<serde_json::Value>,
    ) -> Result<Arc<Pack>> {
        let source = templates.remove(MANIFEST).ok_or_else(|| {
            Diagnostic::error(Code::MissingFile, format!("there is no {folder}/{MANIFEST}"))
                .help("`rolecast pack new NAME` starts a pack")
        })?;
        let mut manifest: Manifest = yaml::shape(parse(&source)?, &|path| Place::value(&source, path))?;
        let name =
            manifest.name.clone().unwrap_or_else(|| folder.rsplit('/').next().unwrap_or(folder).to_owned());
        if let Some(host) = manifest.host.as_mut().filter(|host| host.title.is_empty()) {
            host.title.clone_from(&name);
        }
        let pack = Pack { name, manifest, source, templates };
        pack.validate().stop_on_error()?;
        Ok(Arc::new(pack))
    }

    /// The name by which the engine knows the template that this pack calls `file`.
    pub fn template_name<'a>(&'a self, file: &'a str) -> &'a str {
        self.templates.get(file).map_or(file, |source| &source.name)
    }

    /// The pack's own template of that name in the engine.
    pub fn template(&self, name: &str) -> Option<&Arc<Source>> {
        self.templates.values().find(|source| source.name == name)
    }

    pub fn is_builtin(&self) -> bool {
        self.source.name.starts_with("<built-in>")
    }

    /// The codes that its checks give.
    pub fn codes(&self) -> impl Iterator<Item = String> {
        self.manifest.checks.iter().filter_map(|check| check.code.clone())
    }

    /// A place in the manifest.
    pub fn place(&self, path: &[&str]) -> Place {
        Place::value(&self.source, path)
    }

    fn validate(&self) -> Diagnostics {
        let mut problems = Diagnostics::default();
        if self.manifest.version != VERSION {
            let message =
                format!("this Rolecast reads packs of version {VERSION}, not {}", self.manifest.version);
            problems.push(
                Diagnostic::error(Code::Version, message)
                    .at(self.place(&["version"]))
                    .help("upgrade Rolecast"),
            );
        }
        for (index, output) in self.manifest.outputs.iter().enumerate() {
            let place = |key| self.place(&["outputs", &index.to_string(), key]);
            if !self.templates.contains_key(&output.template) && builtin::shared(&output.template).is_none() {
                let unknown = Diagnostic::unknown("template", &output.template, self.templates.keys());
                problems.push(unknown.at(place("template")));
            }
            if output.path.is_none() && output.user.is_none() {
                problems.push(
                    Diagnostic::error(Code::BadPack, "an output needs `path` or `user`").at(place("path")),
                );
            }
            let options = [
                ("within", output.within.is_some(), Kind::Block),
                ("no_link", output.no_link, Kind::File),
                ("settings", output.settings, Kind::Keys),
                ("lists", !output.lists.is_empty(), Kind::Keys),
                ("amend", output.amend, Kind::Keys),
                ("withhold", !output.withhold.is_empty(), Kind::Keys),
                ("refuse", !output.refuse.is_empty(), Kind::Keys),
                ("retire", !output.retire.is_empty(), Kind::Keys),
            ];
            for (key, _, kind) in options.into_iter().filter(|&(_, set, kind)| set && kind != output.kind) {
                let message = format!("`{key}` needs `kind: {}`", format!("{kind:?}").to_lowercase());
                problems.push(Diagnostic::error(Code::BadPack, message).at(place(key).key()));
            }
        }
        problems
    }
}
