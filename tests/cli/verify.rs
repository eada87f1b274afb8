//! Tests of `rolecast verify`, and the project and the report that they share.

mod claude;
mod codex;
mod ejected;
mod imported;
mod left_behind;
mod limits;
mod others;
#[cfg(unix)]
mod own_probe;
mod presets;
mod profiles;
mod prompts;
mod role_files;
#[cfg(unix)]
mod safety;
mod standin;

use std::fs;
use std::ops::Deref;
use std::process::Command;

use rolecast::internals::guard;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::support::hosts::{Hosts, PROVABLE};
use crate::support::{Run, SMALL, Sandbox};

const CODEX_USER_CONFIG: &str = "../home/.codex/config.toml";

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
    /// Runs `command` and gives the consents.
    fn after(sandbox: Sandbox, command: &str) -> Project {
        Hosts::of(&sandbox);
        sandbox.run(command).exits(0);
        let project = Project { sandbox };
        project.consent("");
        project
    }

    fn new(policy: &str) -> Project {
        Project::after(Sandbox::with_policy(policy), "generate")
    }

    /// The small policy, with the guard and a main model.
    fn guarded() -> Project {
        Project::new(&SMALL.replace("enforce: false", "main: { model: frontier, effort: low }"))
    }

    /// Trusts the project, approves the guard and accepts the roles, as the hosts record that.
    /// `config` goes at the top of the user's Codex settings.
    fn consent(&self, config: &str) {
        self.consent_on_codex(config);
        self.consent_on_gemini();
    }

    fn consent_on_codex(&self, top_of_config: &str) {
        let mut config = top_of_config.to_owned();
        let is_installed = self.home.join(".codex/hooks.json").exists();
        if is_installed {
            config += &self.read(CODEX_USER_CONFIG);
        }
        config += &format!("\n[projects.{}]\ntrust_level = \"trusted\"\n", json!(self.project));
        let hooks = ".codex/hooks.json";
        for file in [self.project.join(hooks), self.project.join(".codex/config.toml"), self.home.join(hooks)]
        {
            let text = fs::read_to_string(&file).unwrap_or_default();
            let keys =
                serde_json::from_str(&text).or_else(|_| basic_toml::from_str(&text)).unwrap_or_default();
            for hook in guard::hooks(&file, &keys) {
                config += &format!("[hooks.state.{}]\n", json!(hook.key));
                config += &format!("trusted_hash = {}\n", json!(hook.hash));
            }
        }
        self.write(CODEX_USER_CONFIG, config);
    }

    fn consent_on_gemini(&self) {
        let mut accepted = Map::new();
        for (file, bytes) in self.files(".gemini/agents") {
            let hash: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
            accepted.insert(file.replace(".md", ""), hash.into());
        }
        let project = self.project.to_str().unwrap();
        self.write("../home/.gemini/acknowledgments/agents.json", json!({ project: accepted }).to_string());
        self.write("../home/.gemini/trustedFolders.json", json!({ project: "TRUST_FOLDER" }).to_string());
    }

    /// `rolecast verify`, with time enough for a loaded machine.
    fn verifier(&self, arguments: &str) -> Command {
        let command = self.command(&format!("verify --timeout 600 {arguments}"));
        Hosts::of(self).reach(command)
    }

    fn verify(&self, host: &str) -> Report {
        self.verify_with(host, |command| command)
    }

    fn verify_with(&self, host: &str, change: impl FnOnce(&mut Command) -> &mut Command) -> Report {
        let mut command = self.verifier(&format!("--host {host} --format json"));
        let run = Run::of(change(&mut command));
        Report { host: run.json()["hosts"][host].clone(), run }
    }

    fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    fn prepend(&self, path: &str, text: &str) {
        self.write(path, format!("{text}{}", self.read(path)));
    }
}

impl Deref for Project {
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
        let diagnostics = self.host["diagnostics"].as_array().cloned().unwrap_or_default();
        let found = diagnostics.iter().any(|diagnostic| {
            diagnostic["severity"] == "error" && diagnostic["message"].as_str().unwrap().contains(text)
        });
        assert!(found, "no error with {text:?} in\n{}", self.run.stderr);
        Report { run: self.run.exits(1), ..self }
    }

    /// The host really did the wrong thing, and the blame went to a cause with this text.
    #[track_caller]
    fn saw(self, agent: &str, aspect: &str, observed: impl Into<Value>, cause: &str) -> Report {
        let check = &self.agent(agent)["checks"][aspect];
        assert_eq!(check["observed"], observed.into(), "{}", self.run.stderr);
        assert_eq!(check["verdict"], "mismatch", "{}", self.run.stderr);
        assert!(check["cause"].as_str().unwrap().contains(cause), "{check}");
        assert!(check["fix"].is_string(), "{check}");
        assert_eq!(self.agent(agent)["ok"], false);
        self.fails(cause)
    }

    /// A promise is kept by `holder`.
    #[track_caller]
    fn held(self, agent: &str, aspect: &str, holder: &str) -> Report {
        assert_eq!(self.agent(agent)["checks"][aspect]["held_by"], holder, "{:#}", self.agent(agent));
        self
    }
}

crate::tests! {
    modules: [
        claude, codex, ejected, imported, left_behind, limits, others, #[cfg(unix)] own_probe, presets,
        profiles, prompts, role_files, #[cfg(unix)] safety, standin
    ],
}
