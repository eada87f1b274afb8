//! Checks the native keys that a policy passes to a host: a role's `extra`, and `hosts.<host>.settings`.

use serde_json::Value;

use super::resolve::TargetHost;
use super::{Host, Layers, Role};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::key_path::KeyPath;
use crate::base::text;
use crate::pack::{HostSpec, IgnoredKey};

/// What is wrong with one key of a role's `extra`. `names_model` says whether the role has a `model`.
pub(super) fn check_extra(
    host: TargetHost<'_>,
    role: &Role,
    (key, value): (&String, &Value),
    names_model: bool,
) -> Vec<Diagnostic> {
    let Some(agents) = &host.spec.agents else { return Vec::new() };
    if let Some((field, _)) = agents.fields.keys().find(|(_, native)| native == key) {
        // A value that no tier or effort can say, such as a list of models, may pass through `extra`.
        if field == "model" && !names_model || field == "effort" && role.choice.effort.is_none() {
            return Vec::new();
        }
        let problem = Diagnostic::error(Code::BadValue, format!("`{key}` comes from the role's `{field}`"));
        return vec![problem.help(format!("set `{field}` beside `extra`"))];
    }
    if !agents.accepts(key) {
        let known = agents.keys.as_deref().unwrap_or_default();
        let meant = agents.mistaken.get(key).map(String::as_str).or_else(|| text::nearest(key, known));
        let help = match meant {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "move it to `ignored`, which keeps a key without rendering it".to_owned(),
        };
        let message = format!("{} does not know the key `{key}`", host.spec.title);
        return vec![Diagnostic::error(Code::UnknownKey, message).help(help)];
    }
    let ignored = agents.ignored.set_by(&KeyPath::from_iter([key]), value);
    ignored.iter().map(|ignored| ignored_in_role(host, ignored)).collect()
}

fn ignored_in_role(host: TargetHost<'_>, ignored: &IgnoredKey) -> Diagnostic {
    let key = &ignored.key;
    let message = format!("{} ignores `{key}` in a role's file", host.spec.title);
    if !ignored.is_rerouting {
        let help = "move it from `extra` to `ignored`, which keeps a key without rendering it";
        return Diagnostic::warning(Code::IgnoredKey, message).help(help).about([key]);
    }
    let help = format!(
        "if that is fine, move the key from `extra` to `ignored`; if not, say `enabled: false` under the role's `hosts.{}`",
        host.name
    );
    let message = format!("{message}, and sends the role's requests where its parent's go");
    Diagnostic::error(Code::IgnoredKey, message).help(help).about([key])
}

impl Host {
    /// The policy's settings that the host would pass over in a project. They may well work in its home.
    pub fn ignored_project_settings(&self, layers: &Layers) -> Diagnostics {
        let spec = self.spec();
        let mut problems = Diagnostics::default();
        let mut reported = Vec::new();
        for (dotted, value) in &self.settings {
            for ignored in spec.settings.ignored.set_by(&KeyPath::dotted(dotted), value) {
                if !reported.contains(&ignored) {
                    let place = layers.place(&["hosts", &self.name, "settings", dotted]).key();
                    problems.push(ignored_in_project(spec, &ignored).at(place));
                    reported.push(ignored);
                }
            }
        }
        problems
    }
}

fn ignored_in_project(spec: &HostSpec, ignored: &IgnoredKey) -> Diagnostic {
    let key = &ignored.key;
    let mut message = format!("{} ignores `{key}` in a project's settings", spec.title);
    let help = match (&spec.home, spec.settings.user.last()) {
        (Some(home), Some(file)) => format!("remove it here, and set it in ~/{}/{file}", home.default),
        _ => "remove it".to_owned(),
    };
    if !ignored.is_rerouting {
        return Diagnostic::warning(Code::IgnoredKey, message).help(help).about([key]);
    }
    message += ", and sends requests where each user's own settings say";
    Diagnostic::error(Code::IgnoredKey, message).help(help).about([key])
}
