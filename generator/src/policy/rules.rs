//! Rules: text for every agent, always or where certain files are touched.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::resolve::{Resolver, Written};
use super::values::TemplateValues;
use super::{Host, prompts, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::path::RelPath;
use crate::pack::without_braces;

/// The stem of the file that has the standing text, among a host's rules.
const STANDING_NAME: &str = "rolecast";

const MAX_NAME_BYTES: usize = 128;

/// Each pair doubles the globs for a host that does not know braces.
const MAX_BRACES: usize = 6;

/// Hosts share the files that hold a rule, so its text and paths are the same for all of them.
#[derive(Clone)]
pub struct Rule {
    /// The key under `rules`, and the file stem.
    pub id: String,
    pub description: String,
    /// Empty for a rule that always applies.
    pub paths: Vec<String>,
    pub text: Arc<str>,
    pub(super) only: Option<Vec<String>>,
    /// By host.
    pub(super) files: IndexMap<String, OwnFile>,
}

#[derive(Clone)]
pub(super) struct OwnFile {
    path: Option<RelPath>,
    extra: Map<String, Value>,
}

impl Rule {
    pub fn is_for(&self, host: &Host) -> bool {
        prompts::is_for(self.only.as_deref(), &host.name)
    }

    /// Replaces the pack's path in a project.
    pub fn path_on(&self, host: &Host) -> Option<&RelPath> {
        self.files.get(&host.name)?.path.as_ref()
    }

    pub(super) fn extra_on(&self, host: &Host) -> Option<&Map<String, Value>> {
        Some(&self.files.get(&host.name)?.extra)
    }

    /// The frontmatter of its file on a host. `opt_outs` keep that file from other hosts.
    pub fn keys_on(&self, host: &Host, opt_outs: Map<String, Value>) -> Map<String, Value> {
        let mut keys = host.spec().rules.keys(&self.description, &self.paths);
        keys.extend(opt_outs);
        match self.files.get(&host.name) {
            Some(file) => prompts::with_extra(keys, &file.extra),
            None => keys,
        }
    }
}

impl Resolver<'_> {
    pub(super) fn rules(&mut self, values: &TemplateValues) -> IndexMap<String, Rule> {
        let mut rules = IndexMap::new();
        for (id, written) in &self.written.rules {
            rules.insert(id.clone(), self.rule(id, written, values));
        }
        rules
    }

    fn rule(&mut self, id: &str, written: &syntax::Rule, values: &TemplateValues) -> Rule {
        if let Err(problem) = check_name(id) {
            self.report(&["rules", id], problem.at(self.layers.place(&["rules", id]).key()));
        }
        for (index, glob) in written.paths.iter().enumerate() {
            if let Err(problem) = check_glob(glob) {
                self.report(&["rules", id, "paths", &index.to_string()], problem);
            }
        }
        let mut files = IndexMap::new();
        for (host, file) in &written.hosts {
            let path = self.own_path(file.path.as_ref(), &["rules", id, "hosts", host, "path"]);
            files.insert(host.clone(), OwnFile { path, extra: file.extra.clone() });
        }
        Rule {
            id: id.to_owned(),
            description: written.description.trim().to_owned(),
            paths: written.paths.clone(),
            text: self
                .prompt_text(&Written { value: &written.text, path: vec!["rules", id, "text"] }, values),
            only: written.only.clone(),
            files,
        }
    }
}

fn check_name(id: &str) -> Result<(), Diagnostic> {
    if id.eq_ignore_ascii_case(STANDING_NAME) {
        let message = format!("`{id}` is reserved: the routing text has that name among a host's rules");
        return Err(Diagnostic::error(Code::BadName, message).help("rename the rule"));
    }
    let is_fit = id.starts_with(char::is_alphanumeric)
        && id.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        && id.len() <= MAX_NAME_BYTES
        && RelPath::new(id).is_ok();
    if is_fit {
        return Ok(());
    }
    let message = format!("`{}` cannot name a rule, since it is also a file's name", id.escape_debug());
    let help = format!("use up to {MAX_NAME_BYTES} letters, digits, `_`, `-` and `.`");
    Err(Diagnostic::error(Code::BadName, message).help(help))
}

/// Refuses what hosts would read in different ways, or never match.
fn check_glob(glob: &str) -> Result<(), Diagnostic> {
    let refuse = |message: &str, help: &str| Err(Diagnostic::error(Code::BadValue, message).help(help));
    if glob.is_empty() || glob.trim() != glob || glob.contains(char::is_control) {
        return refuse("a glob is one line of text, with no space around it", "write one such as `db/**`");
    }
    if glob.matches('{').count() > MAX_BRACES {
        return refuse("this glob has too many braces", "give several globs");
    }
    for plain in without_braces(glob) {
        if plain.contains(['{', '}']) {
            return refuse("the braces of this glob do not pair up", "write choices as in `*.{ts,tsx}`");
        }
        if plain.contains(',') {
            return refuse(
                "some hosts end a glob at a comma",
                "give each glob an item of its own in the list",
            );
        }
        if plain.starts_with('!') {
            return refuse("not every host can exclude files from a rule", "list the files that it is about");
        }
        if plain.starts_with(['/', '~']) || plain.split('/').any(|part| part == "." || part == "..") {
            return refuse(
                "a glob starts in the policy's folder",
                "leave out `/`, `./` and `../`, as in `db/**`",
            );
        }
        if plain.ends_with('/') {
            return refuse("this glob matches no file on some hosts", &format!("write `{glob}**`"));
        }
    }
    Ok(())
}
