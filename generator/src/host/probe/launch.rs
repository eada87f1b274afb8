//! A probe's arguments, variables and files, filled in for one run.

use std::path::Path;

use indexmap::IndexMap;
use minijinja::value::Serde;
use minijinja::{Value as Values, context};
use serde_json::Value;

use super::Probe;
use super::play::main_cue;

/// What the templates of a run can speak of.
pub struct RunFacts<'a> {
    /// The stand-in's address.
    pub url: &'a str,
    /// The host's user-wide folder.
    pub home: &'a Path,
    /// Where the host starts.
    pub project: &'a Path,
    pub main_model: Option<&'a str>,
    /// The id of each model that an agent runs on.
    pub models: Vec<&'a str>,
    /// The names of the mock servers.
    pub servers: Vec<&'a str>,
}

pub struct Launch {
    /// For every command.
    pub variables: Vec<(String, String)>,
    /// The arguments that keep the host offline. They follow the session's own.
    pub offline_args: Vec<String>,
    pub session_args: Vec<String>,
    pub stdin: Option<String>,
    pub files: IndexMap<String, Value>,
    pub endpoints: IndexMap<String, Value>,
}

/// What starts one session.
pub struct Opening {
    pub args: Vec<String>,
    pub stdin: Option<String>,
}

impl Probe {
    pub fn launch(&self, facts: &RunFacts<'_>) -> Launch {
        let values = context! {
            url => facts.url,
            home => facts.home.display().to_string(),
            project => facts.project.display().to_string(),
            cue => main_cue(),
            main_model => facts.main_model,
            models => Serde(&facts.models),
            servers => Serde(&facts.servers),
        };
        let spec = self.spec();
        let mut variables = Vec::new();
        for (name, value) in self.fill_map(&spec.offline.env, &values) {
            match value {
                Value::Null => {}
                Value::String(text) => variables.push((name, text)),
                data => variables.push((name, data.to_string())),
            }
        }
        Launch {
            variables,
            offline_args: self.fill_args(&spec.offline.args, &values),
            session_args: self.fill_args(&spec.session.args, &values),
            stdin: spec.session.stdin.as_ref().map(|stdin| self.fill(stdin, &values)),
            files: self.fill_map(&spec.offline.files, &values),
            endpoints: self.fill_map(&spec.offline.endpoints, &values),
        }
    }

    /// With the name of a command, the session starts that, and the cue is its argument.
    pub fn opening(&self, launch: &Launch, command: Option<&str>) -> Opening {
        let (Some(name), Some(way)) = (command, &self.spec().session.command) else {
            return Opening { args: launch.session_args.clone(), stdin: launch.stdin.clone() };
        };
        let cue = main_cue();
        let values = context! { name, call => self.host().commands.call(name), cue => &cue };
        let prompt = self.fill(&way.prompt, &values);
        let mut args: Vec<_> = launch.session_args.iter().map(|arg| arg.replace(&cue, &prompt)).collect();
        args.extend(self.fill_args(&way.args, &values));
        Opening { args, stdin: launch.stdin.as_ref().map(|stdin| stdin.replace(&cue, &prompt)) }
    }

    /// A template that gives nothing is no argument.
    fn fill_args(&self, templates: &[String], values: &Values) -> Vec<String> {
        let mut args = Vec::new();
        for template in templates {
            let arg = self.fill(template, values);
            if !arg.is_empty() || template.is_empty() {
                args.push(arg);
            }
        }
        args
    }

    /// The keys stay as they are written, since they were checked in that form.
    fn fill_map(&self, map: &IndexMap<String, Value>, values: &Values) -> IndexMap<String, Value> {
        map.iter().map(|(name, value)| (name.clone(), self.fill_data(value, values))).collect()
    }
}
