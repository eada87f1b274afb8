//! The commands by which a built-in pack registers the guard.

use minijinja::context;

use super::HookHost;
use crate::format::{Format, document};
use crate::host::view::HOOKS_KEY;
use crate::pack::{Language, template};

const TEMPLATE: &str = "hooks.json.j2";

impl HookHost {
    /// Every such command, for a project and for the user's home. No policy changes them.
    pub fn commands(self) -> Vec<String> {
        let pack = self.driver.pack();
        let environment = template::environment(Language::En, std::slice::from_ref(&pack), 0);
        let template = environment.get_template(pack.template_name(TEMPLATE)).expect("the pack has entries");
        let mut commands = Vec::new();
        for scope in ["project", "user"] {
            let text = template.render(context! { scope }).expect("the entries depend on the scope alone");
            let entries = document::parse(Format::Json, &text).expect("the entries are JSON");
            let events = entries.keys[HOOKS_KEY].as_object().expect("they are listed by event");
            for groups in events.values() {
                commands.extend(groups[0][HOOKS_KEY][0]["command"].as_str().map(str::to_owned));
            }
        }
        commands
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::plan::recognise::runs_guard;

    /// An entry that is not known for the guard's would stay behind when the guard goes.
    #[test]
    fn each_command_is_known_for_the_guards() {
        for host in HookHost::all() {
            let commands = host.commands();
            assert!(!commands.is_empty());
            for command in commands {
                assert!(runs_guard(&json!({ "command": command })), "{command}");
            }
        }
    }
}
