//! `probe.yaml` as it is written. The doc comments here are the JSON Schema's descriptions and the
//! reference's text.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// How `rolecast verify` runs a pack's host against the stand-in model.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProbeSpec {
    /// The version of this format: 1.
    pub version: u32,
    /// The host's program, by its name on `PATH`.
    pub program: String,
    /// The arguments that make it print its version. With `[]` it is not asked. Default: `[--version]`.
    #[serde(default = "usual_version_args")]
    pub version_args: Vec<String>,
    /// The oldest version that takes the outputs. An older one is not run.
    pub oldest: Option<Oldest>,
    /// What sends its requests to the stand-in, and keeps it from all else. Every text is a template
    /// over the [names of a run](probes.md#names).
    #[serde(default)]
    pub offline: Offline,
    /// How it is started for one prompt, with no questions and with leave to edit and run commands.
    pub session: SessionSpec,
    /// How the stand-in calls its tools.
    pub calls: Calls,
    /// How its requests are read. Every expression is over the [names of a request](probes.md#names).
    #[serde(default)]
    pub requests: Requests,
    /// How its model ids are compared with the policy's.
    #[serde(default)]
    pub models: ProbeModels,
    /// What of the user's files goes into the scratch copy.
    #[serde(default)]
    pub copy: CopyRules,
    /// What helps to explain a failure.
    #[serde(default)]
    pub hints: Hints,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Oldest {
    /// Such as `"1.4.0"`.
    pub version: String,
    /// What is wrong with older ones, as a clause.
    pub reason: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Offline {
    /// Variables for every command. A map or a list is passed as JSON.
    pub env: IndexMap<String, Value>,
    /// Arguments that follow the session's own.
    pub args: Vec<String>,
    /// Files for the session, by their path in the host's scratch home, or below `~/`. A `.json`,
    /// `.jsonc`, `.toml` or `.yaml` file is a map or a text, and is merged into the copy of that
    /// file. Any other is a text.
    pub files: IndexMap<String, Value>,
    /// JSON for the stand-in to answer with at other paths, such as `/v1/models`. Default: it answers 404.
    pub endpoints: IndexMap<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionSpec {
    /// Templates for its arguments. One of them, or `stdin`, gives `{{ cue }}` as the prompt. One that gives
    /// nothing is left out.
    #[serde(default)]
    pub args: Vec<String>,
    /// A template for its standard input. Default: none.
    pub stdin: Option<String>,
    /// Variables of the user's that it is given. A probe that is not built in may name only those
    /// with the word `MODEL` or `EFFORT`.
    #[serde(default)]
    pub inherit: Vec<String>,
    /// It does not end by itself, and is stopped once the main agent has ended. Its standard input
    /// is then never closed, so `stdin` needs whatever ends a prompt, such as a line break.
    #[serde(default)]
    pub stays_open: bool,
    /// How a session is started with one of the policy's commands. Default: none is started.
    pub command: Option<CommandSpec>,
    /// On a host that starts no command this way: what a session prints has the path of each one that it has loaded.
    #[serde(default)]
    pub lists_commands: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandSpec {
    /// A template for the prompt, in the place of `cue`. `name` is the command's, and `call` is that as a person types it.
    pub prompt: String,
    /// Templates for further arguments, over the same names.
    #[serde(default)]
    pub args: Vec<String>,
    /// The most sessions that are run for commands alone, without `--all-commands`. Default 2.
    #[serde(default = "usual_sessions")]
    pub most: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Calls {
    /// Starts the child `role` with the prompt `cue`. `task` is a unique word, for a tool that asks for
    /// a name. Here and in the next two, the first call whose `when` holds is made.
    pub spawn: Vec<CallSpec>,
    /// Runs `command`. It is `[]` for a host with no shell.
    pub shell: Vec<CallSpec>,
    /// Creates the file at the absolute `path` with `text`. `patch` says the same in OpenAI's format.
    pub edit: Vec<CallSpec>,
    /// Reads the file at the absolute `path`. Without it, a rule's `paths` are not tried.
    #[serde(default)]
    pub read: Vec<CallSpec>,
    /// Calls the `tool` of the MCP server `server`. Default: a call of `name`, which is what
    /// `host.tools.mcp` makes of the two.
    #[serde(default)]
    pub mcp: Vec<CallSpec>,
    /// Loads the skill `name`. Without it, a role's `skills` are not tried.
    #[serde(default)]
    pub skill: Vec<CallSpec>,
    /// Calls that an agent makes before its first spawn, one after the other, each if its `when` holds.
    /// They are for a host that offers roles only in some mode, or after a search for tools.
    #[serde(default)]
    pub before_spawn: Vec<CallSpec>,
    /// The same after each spawn, on a host whose spawn returns before the child is over. `result` is
    /// what the spawn returned: data if that is JSON, and else text.
    #[serde(default)]
    pub after_spawn: Vec<CallSpec>,
    /// Ends an agent's turn with `text`, where a plain answer does not. The first whose `when` holds is made.
    #[serde(default)]
    pub finish: Vec<CallSpec>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallSpec {
    /// An expression over the request that is being answered, such as `'"write" in tools'`. Default: true.
    pub when: Option<String>,
    /// A template for the tool's name. With `role` in it, each role is a tool of its own.
    pub tool: String,
    /// The arguments, in which every text is a template. A text alone is the input of a free-form
    /// tool. Default: none.
    #[serde(default = "no_arguments")]
    pub input: Value,
    /// Under `before_spawn` and `after_spawn`: it is made again for as long as `when` holds.
    #[serde(default)]
    pub repeat: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Requests {
    /// Whether a request comes from the child `role`, whose text is `instructions`. It is for a host
    /// that passes no prompt to a child. Default: a child is known by its cue.
    pub child: Option<String>,
    /// Fixed answers to requests that the host makes for itself, such as for a title.
    pub answers: Vec<Answer>,
    /// The effort of a request. Default, and where this gives nothing: the protocol's own key.
    pub effort: Option<String>,
    /// Whether the request would not show the effort `declared` even if that were in force.
    pub hides_effort: Option<String>,
    /// The list of roles that the main agent is offered, on a host that can load one twice.
    pub roles: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// An expression that picks those requests.
    pub when: String,
    /// The model's answer.
    pub text: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProbeModels {
    /// For ids of the form `PROVIDER/ID`, of which only `ID` is sent: the providers that `offline`
    /// sends to the stand-in. A policy with another is not run.
    pub providers: Vec<String>,
    /// An expression that says whether `sent` is the policy's model `declared`. `expected` is that id
    /// after `host.aliases` and `providers`. Default: `sent == expected`.
    pub same: Option<String>,
    /// A variable of the user's that beats the main model in the settings. It is inherited too.
    pub main_variable: Option<String>,
    /// Offline, the settings cannot choose the main agent's model and effort, so these are not proved.
    pub main_unproved: bool,
    /// How to ask the host which models it knows. Any other id draws a warning.
    pub catalogue: Option<CatalogueSpec>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CatalogueSpec {
    /// The arguments that make it print them.
    pub args: Vec<String>,
    /// A template over `output` that gives the ids, with white space between them. Default: `{{ output }}`.
    pub ids: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CopyRules {
    /// The dotted keys of a settings file that are copied. A key stands for all below it, and `*` for
    /// any one key. Below a list, a key applies to each item. Of `hooks`, only the guard is copied.
    pub settings: Vec<String>,
    /// Those of them that list paths. An entry that leads out of the scratch folder is left out.
    pub paths: Vec<String>,
    /// The keys of a role's file that are left out, since they run a command or reach a server.
    pub unsafe_role_keys: Vec<String>,
    /// Globs for the host's system-wide settings, which apply whatever its home is. One that could
    /// run a command or send a request elsewhere stops the run.
    pub system_files: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hints {
    /// Dotted keys that hold warnings in the lines of JSON that it prints. Its standard error always counts.
    pub warnings: Vec<String>,
    /// Texts that mark a warning as coming of the probe, and not of the user's files.
    pub noise: Vec<String>,
    /// Settings of the user's that are blamed if a run shows a mismatch which they can cause.
    pub suspects: Vec<Suspect>,
    /// Why a sound role cannot start in a run. It is then not proved, and does not fail.
    pub unstartable: Vec<Unstartable>,
    /// What decides whether a child is offered the spawn tool, as a sentence.
    pub delegation: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suspect {
    /// The dotted key. A `*` in it stands for a role's name, and it is then about that role alone.
    pub key: String,
    /// What it does, as the rest of a sentence about the key.
    pub effect: String,
    /// What it can make go wrong: `started`, `model`, `effort`, `routing`, `access`, `delegate`, `web`,
    /// `mcp` or `skills`.
    pub causes: Vec<Symptom>,
    /// It is about the main agent alone.
    #[serde(default)]
    pub main: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Symptom {
    Started,
    Model,
    Effort,
    Routing,
    Access,
    Delegate,
    Web,
    Mcp,
    Skills,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unstartable {
    /// An expression over the role's `extra`.
    pub when: String,
    /// A clause such as "all of its tools come from servers".
    pub reason: String,
}

fn usual_version_args() -> Vec<String> {
    vec!["--version".to_owned()]
}

fn usual_sessions() -> usize {
    2
}

fn no_arguments() -> Value {
    Value::Object(serde_json::Map::new())
}
