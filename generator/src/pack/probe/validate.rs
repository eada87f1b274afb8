//! Finds the mistakes in a probe that its types let through, before any program is started.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::{CallSpec, ProbeFile};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::path::RelPath;
use crate::base::source::Place;
use crate::pack::template;

const VERSION: u32 = 1;

/// Rolecast sets these for every host, and its promises rest on them.
const FIXED_VARIABLES: [&str; 16] = [
    "PATH",
    "PATHEXT",
    "SYSTEMROOT",
    "COMSPEC",
    "PWD",
    "HOME",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "TMPDIR",
    "TEMP",
    "TMP",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
];

const RUN_NAMES: &[&str] = &["url", "home", "project", "cue", "main_model", "models", "servers"];
const COMMAND_NAMES: &[&str] = &["name", "call", "cue"];
const REQUEST_NAMES: &[&str] = &["tools", "model", "system", "user", "headers", "body"];

/// Some programs read such a variable in lower case too.
pub fn is_fixed_variable(name: &str) -> bool {
    FIXED_VARIABLES.iter().any(|fixed| fixed.eq_ignore_ascii_case(name))
}

pub(super) fn mistakes(file: &ProbeFile) -> Diagnostics {
    let mut validator = Validator { file, problems: Diagnostics::default() };
    validator.check_program();
    validator.check_offline();
    validator.check_session();
    validator.check_calls();
    validator.check_readings();
    validator.check_copy();
    validator.problems
}

struct Validator<'a> {
    file: &'a ProbeFile,
    problems: Diagnostics,
}

impl Validator<'_> {
    fn check_program(&mut self) {
        let spec = &self.file.spec;
        if spec.version != VERSION {
            let message = format!("this Rolecast reads probes of version {VERSION}, not {}", spec.version);
            let problem = Diagnostic::error(Code::Version, message).at(self.file.place(&["version"]));
            self.problems.push(problem.help("upgrade Rolecast; the host's own version goes under `oldest`"));
        }
        if spec.program.is_empty() || spec.program.contains(['/', '\\', ' ']) {
            let help = "put its folder on PATH, and its arguments under `session.args`";
            self.refuse(self.file.place(&["program"]), "`program` must be a bare name", help);
        }
        if spec.oldest.is_some() && spec.version_args.is_empty() {
            let help = "give `version_args`, or remove `oldest`";
            self.refuse(self.file.place(&["oldest"]).key(), "the host is never asked for its version", help);
        }
    }

    fn check_offline(&mut self) {
        let offline = &self.file.spec.offline;
        for (name, value) in &offline.env {
            let path = ["offline", "env", name];
            self.variable(name, self.file.place(&path).key());
            self.data(value, &path, RUN_NAMES);
        }
        self.templates(&offline.args, &["offline", "args"], RUN_NAMES);
        for (name, content) in &offline.files {
            let path = ["offline", "files", name];
            if let Err(problem) = RelPath::new(name.strip_prefix("~/").unwrap_or(name)) {
                let help = "use a path in the host's scratch home, or one that starts with `~/`";
                self.problems.push(problem.at(self.file.place(&path).key()).help(help));
            }
            if !content.is_object() && !content.is_string() {
                self.refuse(
                    self.file.place(&path),
                    "expected a map of keys or a text",
                    "write `{}` for no keys",
                );
            }
            self.data(content, &path, RUN_NAMES);
        }
        for (url_path, answer) in &offline.endpoints {
            let path = ["offline", "endpoints", url_path];
            if !url_path.starts_with('/') {
                let help = "leave out the address, as in `/v1/models`";
                self.refuse(self.file.place(&path).key(), "an endpoint is a path that starts with `/`", help);
            }
            self.data(answer, &path, RUN_NAMES);
        }
    }

    fn check_session(&mut self) {
        let spec = &self.file.spec;
        let problems_before = self.problems.0.len();
        let mut used = self.templates(&spec.session.args, &["session", "args"], RUN_NAMES);
        if let Some(stdin) = &spec.session.stdin {
            used.extend(self.template(stdin, &["session", "stdin"], RUN_NAMES));
        }
        if !used.contains("cue") && self.problems.0.len() == problems_before {
            let help = "give it `\"{{ cue }}\"` as its prompt, in `args` or `stdin`";
            self.refuse(self.file.place(&["session"]).key(), "the host is never given the cue", help);
        }
        if let Some(command) = &spec.session.command {
            self.template(&command.prompt, &["session", "command", "prompt"], COMMAND_NAMES);
            self.templates(&command.args, &["session", "command", "args"], COMMAND_NAMES);
        }
        for (index, name) in spec.session.inherit.iter().enumerate() {
            self.variable(name, self.file.place(&["session", "inherit", &index.to_string()]));
        }
        if let Some(name) = &spec.models.main_variable {
            self.variable(name, self.file.place(&["models", "main_variable"]));
        }
    }

    fn check_calls(&mut self) {
        let spec = &self.file.spec;
        let calls = &spec.calls;
        for (key, list) in [("spawn", &calls.spawn), ("edit", &calls.edit)] {
            if list.is_empty() {
                let message = format!("`{key}` has no call");
                self.refuse(
                    self.file.place(&["calls", key]).key(),
                    &message,
                    "give a `tool` and its `input`",
                );
            }
        }
        let spawn_needs: &[&str] = if spec.requests.child.is_some() { &["role"] } else { &["role", "cue"] };
        self.calls("spawn", &calls.spawn, &["role", "cue", "task"], spawn_needs);
        self.calls("shell", &calls.shell, &["command"], &["command"]);
        self.calls("edit", &calls.edit, &["path", "text", "patch"], &[]);
        self.calls("read", &calls.read, &["path"], &["path"]);
        self.calls("mcp", &calls.mcp, &["server", "tool", "name"], &[]);
        self.calls("skill", &calls.skill, &["name"], &["name"]);
        self.calls("before_spawn", &calls.before_spawn, &[], &[]);
        self.calls("after_spawn", &calls.after_spawn, &["result"], &[]);
        self.calls("finish", &calls.finish, &["text"], &[]);
    }

    /// Each call may use its `own` names, and has to use the `needed` ones.
    fn calls(&mut self, key: &str, calls: &[CallSpec], own: &[&str], needed: &[&str]) {
        let names = [own, REQUEST_NAMES].concat();
        for (index, call) in calls.iter().enumerate() {
            let index = index.to_string();
            let at = self.item_path(&["calls", key], &index);
            let path = |key| [&at[..], &[key]].concat();
            if let Some(when) = &call.when {
                self.expression(when, &path("when"), &names);
            }
            let problems_before = self.problems.0.len();
            let mut used = self.template(&call.tool, &path("tool"), &names);
            used.extend(self.data(&call.input, &path("input"), &names));
            if self.problems.0.len() == problems_before
                && let Some(unused) = needed.iter().find(|&&name| !used.contains(name))
            {
                let mut help = format!("pass `\"{{{{ {unused} }}}}\"` in its `input`");
                if *unused == "cue" {
                    help += "; or, if the tool takes no prompt, set `requests.child`";
                }
                self.refuse(
                    self.file.place(&path("tool")),
                    &format!("this call never uses `{unused}`"),
                    &help,
                );
            }
            if call.repeat && (!key.ends_with("_spawn") || call.when.is_none()) {
                let message = "`repeat` needs a `when`, and a place under `before_spawn` or `after_spawn`";
                self.refuse(
                    self.file.place(&path("repeat")).key(),
                    message,
                    "remove it, or say when it ends",
                );
            }
        }
    }

    fn check_readings(&mut self) {
        let spec = &self.file.spec;
        let requests = &spec.requests;
        let readings: [(&str, &Option<String>, &[&str]); 4] = [
            ("child", &requests.child, &["role", "instructions"]),
            ("effort", &requests.effort, &[]),
            ("hides_effort", &requests.hides_effort, &["declared"]),
            ("roles", &requests.roles, &[]),
        ];
        for (key, expression, own) in readings {
            if let Some(expression) = expression {
                self.expression(expression, &["requests", key], &[own, REQUEST_NAMES].concat());
            }
        }
        for (index, answer) in requests.answers.iter().enumerate() {
            let index = index.to_string();
            let path = [self.item_path(&["requests", "answers"], &index), vec!["when"]].concat();
            self.expression(&answer.when, &path, REQUEST_NAMES);
        }
        if let Some(same) = &spec.models.same {
            self.expression(same, &["models", "same"], &["declared", "expected", "sent"]);
        }
        if let Some(ids) = spec.models.catalogue.as_ref().and_then(|catalogue| catalogue.ids.as_ref()) {
            self.template(ids, &["models", "catalogue", "ids"], &["output"]);
        }
        for (index, rule) in spec.hints.unstartable.iter().enumerate() {
            let index = index.to_string();
            let path = [self.item_path(&["hints", "unstartable"], &index), vec!["when"]].concat();
            self.expression(&rule.when, &path, &["extra"]);
        }
    }

    fn check_copy(&mut self) {
        for (index, pattern) in self.file.spec.copy.system_files.iter().enumerate() {
            if let Err(error) = glob::Pattern::new(pattern) {
                let place = self.file.place(&["copy", "system_files", &index.to_string()]);
                self.refuse(place, &format!("this is no glob: {}", error.msg), "use `*`, `**/` and `?`");
            }
        }
    }

    /// A lone value may stand for a list of one, and then has no index in its path.
    fn item_path<'p>(&self, list: &[&'p str], index: &'p str) -> Vec<&'p str> {
        let mut path = list.to_vec();
        if self.file.tree.pointer(&format!("/{}", list.join("/"))).is_none_or(Value::is_array) {
            path.push(index);
        }
        path
    }

    fn variable(&mut self, name: &str, place: Place) {
        if is_fixed_variable(name) {
            let help = "remove it; every host gets your PATH, a scratch home and the stand-in as its proxy";
            self.refuse(place, &format!("Rolecast sets `{name}` itself"), help);
        } else if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            self.refuse(place, &format!("`{name}` cannot name a variable"), "use letters, digits and `_`");
        }
    }

    /// Checks each key and text as a template. Like the next two, it returns the names that are used.
    fn data(&mut self, value: &Value, path: &[&str], names: &[&str]) -> HashSet<String> {
        let mut used = HashSet::new();
        match value {
            Value::String(text) => used = self.template(text, path, names),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    used.extend(self.data(item, &[path, &[&index.to_string()]].concat(), names));
                }
            }
            Value::Object(keys) => {
                for (key, item) in keys {
                    let path = [path, &[key]].concat();
                    used.extend(self.template(key, &path, names));
                    used.extend(self.data(item, &path, names));
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        used
    }

    fn templates(&mut self, texts: &[String], path: &[&str], names: &[&str]) -> HashSet<String> {
        self.data(&texts.into(), path, names)
    }

    fn template(&mut self, text: &str, path: &[&str], names: &[&str]) -> HashSet<String> {
        let compiled = self.file.environment.template_from_str(text);
        self.check_names(compiled.map(|template| template.undeclared_variables(false)), path, names)
    }

    fn expression(&mut self, text: &str, path: &[&str], names: &[&str]) {
        if text.trim_start().starts_with("{{") {
            return self.refuse(
                self.file.place(path),
                "this is an expression, not a template",
                "remove the braces",
            );
        }
        let compiled = self.file.environment.compile_expression(text);
        self.check_names(compiled.map(|expression| expression.undeclared_variables(false)), path, names);
    }

    fn check_names(
        &mut self,
        used: Result<HashSet<String>, minijinja::Error>,
        path: &[&str],
        names: &[&str],
    ) -> HashSet<String> {
        let used = used.unwrap_or_else(|error| {
            self.problems.push(template::explain(&error).at(self.file.place(path)));
            HashSet::new()
        });
        for name in BTreeSet::from_iter(&used) {
            let is_function = self.file.environment.globals().any(|(global, _)| global == name);
            if !names.contains(&name.as_str()) && !is_function {
                self.problems.push(Diagnostic::unknown("name", name, names).at(self.file.place(path)));
            }
        }
        used
    }

    fn refuse(&mut self, place: Place, message: &str, help: &str) {
        self.problems.push(Diagnostic::error(Code::BadPack, message).at(place).help(help));
    }
}
