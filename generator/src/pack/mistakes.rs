//! Finds the facts in a manifest's `host` section that cannot be right, or cannot both be.
//!
//! Each of these would otherwise show only as a role that gets other tools than it should, or as a
//! file in the wrong place.

use super::{Agents, ByAbility, HostSpec, Language, Launch, Pack, ToolUse, template};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::path::RelPath;
use crate::base::source::Place;

pub(super) fn in_host_facts(pack: &Pack) -> Diagnostics {
    let Some(host) = pack.spec() else { return Diagnostics::default() };
    let mut finder = Finder { pack, host, problems: Diagnostics::default() };
    finder.check_home();
    finder.check_reading_tools();
    finder.check_servers();
    finder.check_expansions();
    if let Some(agents) = &host.agents {
        finder.check_grants(agents);
        finder.check_loading(agents);
    }
    if let Some(launch) = &host.launch {
        finder.check_launch(launch);
        finder.check_launch_templates(launch);
    }
    finder.problems
}

struct Finder<'a> {
    pack: &'a Pack,
    host: &'a HostSpec,
    problems: Diagnostics,
}

impl Finder<'_> {
    fn check_home(&mut self) {
        let Some(home) = &self.host.home else { return };
        if home.default.starts_with(['~', '$']) {
            let help =
                "write it relative to the user's home, as in `.config/acme`; a variable goes under `env`";
            self.refuse(self.place(&["home", "default"]), "`~` and variables are not filled in here", help);
        }
        for (index, folder) in home.env.iter().enumerate() {
            if !folder.starts_with('$') {
                let place = self.place(&["home", "env", &index.to_string()]);
                self.refuse(place, "this does not start with a variable", &format!("write `${folder}`"));
            }
        }
    }

    fn check_reading_tools(&mut self) {
        let tools = &self.host.tools;
        for (index, name) in tools.read.iter().enumerate() {
            for (key, names) in [("edit", &tools.edit), ("shell", &tools.shell)] {
                if names.contains(name) {
                    let place = self.place(&["tools", "read", &index.to_string()]);
                    let message = format!("`{name}` is also under `{key}`");
                    self.refuse(place, &message, "`read` is for the tools that change nothing");
                }
            }
        }
    }

    fn check_servers(&mut self) {
        let receiver = self.pack.manifest.outputs.iter().position(|output| output.servers);
        match (&self.host.servers, receiver) {
            (Some(_), None) => {
                let help = "give an output `kind: keys` and `servers: true`";
                self.refuse(self.place(&["servers"]).key(), "no output takes the servers", help);
            }
            (None, Some(index)) => {
                let place = self.pack.place(&["outputs", &index.to_string(), "servers"]).key();
                self.refuse(place, "the pack does not say how a server is written", "add `host.servers`");
            }
            _ => {}
        }
    }

    fn check_expansions(&mut self) {
        for (index, expansion) in self.host.commands.expands.iter().enumerate() {
            if expansion.text.is_empty() {
                let place = self.place(&["commands", "expands", &index.to_string(), "text"]);
                self.refuse(
                    place,
                    "this would match everywhere",
                    "give the characters that the host acts on",
                );
            }
        }
    }

    fn check_grants(&mut self, agents: &Agents) {
        let Some(grants) = &agents.grants else { return };
        if agents.tools.is_none() && grants.rules.is_none() {
            let help = "name the key that lists a role's tools as `agents.tools`, or describe `rules`";
            self.refuse(self.place(&["agents", "grants"]).key(), "no key can keep a role from writing", help);
        }
        self.check_given_tools(&grants.gives);
    }

    /// A tool that `host.tools` does not know counts as able to write, so the role would not be held.
    fn check_given_tools(&mut self, gives: &ByAbility) {
        let abilities = [
            ("read", &gives.read, ToolUse::Read),
            ("edit", &gives.edit, ToolUse::Edit),
            ("shell", &gives.shell, ToolUse::Shell),
            ("web", &gives.web, ToolUse::Web),
            ("skills", &gives.skills, ToolUse::Skill),
            ("spawn", &gives.spawn, ToolUse::Spawn),
        ];
        for (key, names, tool_use) in abilities {
            for (index, name) in names.iter().enumerate() {
                if self.host.tools.use_of(name, &[]) != tool_use {
                    let place = self.place(&["agents", "grants", "gives", key, &index.to_string()]);
                    let message = format!("`{name}` is not among `host.tools.{key}`");
                    self.refuse(place, &message, "list it there too, or correct the name");
                }
            }
        }
    }

    fn check_loading(&mut self, agents: &Agents) {
        for (index, pattern) in agents.skips.iter().enumerate() {
            if let Err(error) = glob::Pattern::new(pattern) {
                let place = self.place(&["agents", "skips", &index.to_string()]);
                self.refuse(place, &format!("this is no glob: {}", error.msg), "use `*`, `**/` and `?`");
            }
        }
        // These are first worked out for an agent of the user's, which may be long after the pack was written.
        for (index, fault) in agents.loading.faults.iter().enumerate() {
            if let Err(error) = template::environment(Language::En, &[], 0).compile_expression(&fault.when) {
                let place = self.place(&["agents", "loading", "faults", &index.to_string(), "when"]);
                self.problems.push(template::explain(&error).at(place));
            }
        }
    }

    fn check_launch(&mut self, launch: &Launch) {
        if launch.program.is_empty() || launch.program.contains(['/', '\\', ' ']) {
            let help = "put its folder on PATH, and its arguments under `args`";
            self.refuse(self.place(&["launch", "program"]), "`program` must be a bare name", help);
        }
        if launch.args.is_none() && launch.env.is_empty() {
            let message = "nothing here would give the host a profile";
            self.refuse(self.place(&["launch"]).key(), message, "add `args` or `env`");
        }
        if self.pack.role_file().is_none_or(|output| output.path.is_none()) {
            let message = "a launch replaces the files of roles, and the pack has none in a project";
            self.refuse(
                self.place(&["launch"]).key(),
                message,
                "add an output with `each: role` and a `path`",
            );
        }
        if let Some(Err(problem)) = launch.folder.as_deref().map(RelPath::new) {
            self.problems.push(problem.at(self.place(&["launch", "folder"])));
        }
        for name in launch.env.keys() {
            let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_name {
                let place = self.place(&["launch", "env", name]).key();
                self.refuse(place, "this cannot name a variable", "use letters, digits and `_`");
            }
        }
        for (index, _) in launch.checks.iter().enumerate().filter(|(_, check)| check.of.is_some()) {
            let place = self.place(&["launch", "checks", &index.to_string(), "of"]).key();
            self.refuse(place, "a launch has only its own host's roles", "remove `of`");
        }
    }

    /// These are first run when somebody launches the host, which no `check` does.
    fn check_launch_templates(&mut self, launch: &Launch) {
        let environment = template::environment(Language::En, &[], 0);
        let mut compiled = Vec::new();
        if let Some(args) = &launch.args {
            compiled.push((environment.template_from_str(args).err(), self.place(&["launch", "args"])));
        }
        for (name, value) in &launch.env {
            compiled.push((environment.template_from_str(value).err(), self.place(&["launch", "env", name])));
        }
        for (index, check) in launch.checks.iter().enumerate() {
            let place = |key| self.place(&["launch", "checks", &index.to_string(), key]);
            compiled.push((environment.compile_expression(&check.when).err(), place("when")));
            compiled.push((environment.template_from_str(&check.message).err(), place("message")));
            if let Some(help) = &check.help {
                compiled.push((environment.template_from_str(help).err(), place("help")));
            }
        }
        for (error, place) in compiled {
            if let Some(error) = error {
                self.problems.push(template::explain(&error).at(place));
            }
        }
    }

    /// A place below `host`.
    fn place(&self, path: &[&str]) -> Place {
        self.pack.place(&[&["host"], path].concat())
    }

    fn refuse(&mut self, place: Place, message: &str, help: &str) {
        self.problems.push(Diagnostic::error(Code::BadPack, message).at(place).help(help));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pack::builtin;

    #[test]
    fn the_built_in_packs_have_none() {
        for name in builtin::packs() {
            let problems = in_host_facts(&Pack::builtin(name).unwrap());
            assert!(problems.0.is_empty(), "{name}: {:?}", problems.0[0].message);
        }
    }
}
