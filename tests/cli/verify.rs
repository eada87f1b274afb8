//! `rolecast verify`

mod claude;
mod codex;
mod ejected;
mod left_behind;
mod others;
mod presets;
mod safety;
mod standin;

use std::fs;
use std::process::Command;

use rolecast::internals::guard;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::support::hosts::Hosts;
use crate::support::{Run, SMALL, Sandbox, cases};

/// What needs no real host.
#[test]
fn cases() {
    cases::run("verify");
}

/// A project whose user has given each host the consent that it asks for.
struct Project {
    sandbox: Sandbox,
}

/// A finished `verify --format json` of one host.
struct Report {
    run: Run,
    host: Value,
}

impl Project {
    /// `None` where the pinned hosts cannot run.
    fn after(sandbox: Sandbox, command: &str) -> Option<Project> {
        Hosts::of(&sandbox)?;
        sandbox.run(command).exits(0);
        let project = Project { sandbox };
        project.consent("");
        Some(project)
    }

    fn new(policy: &str) -> Option<Project> {
        Project::after(Sandbox::with_policy(policy), "generate")
    }

    /// The small policy, with the guard and a main model.
    fn guarded() -> Option<Project> {
        Project::new(&SMALL.replace("enforce: false", "main: { model: frontier, effort: low }"))
    }

    /// Trusts the project, approves the guard and accepts the roles, as the hosts record that.
    /// `config` goes at the top of the user's Codex settings.
    fn consent(&self, config: &str) {
        let Sandbox { project, home, .. } = &self.sandbox;
        let installed = home.join(".codex/hooks.json").exists();
        let mut config = config.to_owned()
            + &if installed { self.read("../home/.codex/config.toml") } else { String::new() };
        config += &format!("\n[projects.{}]\ntrust_level = \"trusted\"\n", json!(project));
        for file in [project, home].map(|folder| folder.join(".codex/hooks.json")) {
            let keys = serde_json::from_slice(&fs::read(&file).unwrap_or_default()).unwrap_or_default();
            for hook in guard::hooks(&file, &keys) {
                config +=
                    &format!("[hooks.state.{}]\ntrusted_hash = {}\n", json!(hook.key), json!(hook.hash));
            }
        }
        self.write("../home/.codex/config.toml", config);

        let hash = |bytes| Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let roles = self.files(".gemini/agents").into_iter();
        let accepted: Map<_, _> =
            roles.map(|(file, bytes)| (file.replace(".md", ""), hash(bytes).into())).collect();
        let project = project.to_str().unwrap();
        self.write("../home/.gemini/acknowledgments/agents.json", json!({ project: accepted }).to_string());
        self.write("../home/.gemini/trustedFolders.json", json!({ project: "TRUST_FOLDER" }).to_string());
    }

    /// `rolecast verify`, with time enough for a loaded machine.
    fn verifier(&self, arguments: &str) -> Command {
        Hosts::of(self).unwrap().reach(self.command(&format!("verify --timeout 600 {arguments}")))
    }

    fn verify(&self, host: &str) -> Report {
        self.verify_with(host, |command| command)
    }

    fn verify_with(&self, host: &str, change: impl FnOnce(&mut Command) -> &mut Command) -> Report {
        let run = Run::of(change(&mut self.verifier(&format!("--host {host} --format json"))));
        Report { host: run.json()["hosts"][host].clone(), run }
    }

    fn prepend(&self, path: &str, text: &str) {
        self.write(path, format!("{text}{}", self.read(path)));
    }
}

impl std::ops::Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Report {
    fn agent(&self, name: &str) -> &Value {
        if name == "main" { &self.host["main"] } else { &self.host["roles"][name] }
    }

    #[track_caller]
    fn passes(self) -> Report {
        Report { run: self.run.exits(0), ..self }
    }

    /// It failed, and an error has this text.
    #[track_caller]
    fn fails(self, text: &str) -> Report {
        let mut all = self.host["diagnostics"].as_array().into_iter().flatten();
        let found = all.any(|it| it["severity"] == "error" && it["message"].as_str().unwrap().contains(text));
        assert!(found, "no error with {text:?} in\n{}", self.run.stderr);
        Report { run: self.run.exits(1), ..self }
    }

    /// The host really did the wrong thing, and the blame went to a cause with this text.
    #[track_caller]
    fn saw(self, agent: &str, field: &str, observed: impl Into<Value>, cause: &str) -> Report {
        let check = &self.agent(agent)["checks"][field];
        assert_eq!(
            (&check["observed"], &check["verdict"]),
            (&observed.into(), &json!("mismatch")),
            "{}",
            self.run.stderr
        );
        assert!(check["cause"].as_str().unwrap().contains(cause) && check["fix"].is_string(), "{check}");
        assert_eq!(self.agent(agent)["ok"], false);
        self.fails(cause)
    }

    #[track_caller]
    fn held(self, agent: &str, field: &str, by: &str) -> Report {
        assert_eq!(self.agent(agent)["checks"][field]["held_by"], by, "{:#}", self.agent(agent));
        self
    }
}
