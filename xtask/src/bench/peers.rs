//! The competing tools: pinned copies, their commands, and the same roles in their formats.

use std::path::{Path, PathBuf};

use rolecast::internals::Result;

use super::inputs::{self, Files, Role, TIERS};
use crate::{program, succeed};

pub struct Tool {
    pub name: &'static str,
    pub inputs: fn(&[Role]) -> Files,
    pub generate: &'static str,
    pub check: Option<&'static str>,
}

impl Tool {
    pub const ROLECAST: Tool = Tool {
        name: "rolecast",
        inputs: inputs::policy,
        generate: "rolecast generate",
        check: Some("rolecast check"),
    };

    pub const PEERS: [Tool; 3] = [
        Tool {
            name: "mars-agents",
            inputs: mars,
            generate: "mars sync --no-refresh-models --no-upgrade-hint",
            check: Some("mars sync --no-refresh-models --no-upgrade-hint --frozen --diff"),
        },
        Tool { name: "ruler", inputs: ruler, generate: "ruler apply --local-only", check: None },
        Tool {
            name: "rulesync",
            inputs: rulesync,
            generate: "rulesync generate",
            check: Some("rulesync generate --check"),
        },
    ];
}

/// rulesync needs Node 22, so that comes too. ccusage is its native build, which is for Linux on x86-64.
const FROM_NPM: [&str; 4] =
    ["node@22", "rulesync@17", "@intellectronica/ruler@0.3.44", "@ccusage/ccusage-linux-x64@20"];
const FROM_PYPI: &str = "mars-agents==0.20.3";

/// Installs the tools into `folder`, and returns where their programs are.
pub fn install(folder: &Path) -> Result<Vec<PathBuf>> {
    let (modules, python) = (folder.join("node_modules"), folder.join("python"));
    let native = modules.join("@ccusage/ccusage-linux-x64/bin");
    if !python.exists() {
        succeed(
            program("npm")?
                .args(["install", "--silent", "--no-audit", "--no-fund", "--prefix"])
                .arg(folder)
                .args(FROM_NPM),
        )?;
        succeed(program("chmod")?.arg("+x").arg(native.join("ccusage")))?;
        succeed(
            program("python3")?.args(["-m", "pip", "install", "--quiet", FROM_PYPI, "--target"]).arg(&python),
        )?;
    }
    Ok(vec![native, modules.join(".bin"), python.join("bin")])
}

fn with_roles(
    fixed: &[(&str, &str)],
    folder: &str,
    roles: &[Role],
    frontmatter: impl Fn(&Role) -> String,
) -> Files {
    let agents =
        roles.iter().map(|role| (format!("{folder}/{}.md", role.name), role.markdown(&frontmatter(role))));
    fixed.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).chain(agents).collect()
}

fn mars(roles: &[Role]) -> Files {
    let mut config = "settings.targets = ['.codex', '.claude', '.opencode']\n\
        settings.meridian.agent_copy = { harnesses = ['codex', 'claude', 'opencode'], include_fanout = true }\n[models]\n"
        .to_owned();
    for (tier, alias) in TIERS {
        config += &format!("{tier} = {{ harness = 'codex', model = 'gpt-5.6-{tier}' }}\n");
        config += &format!(
            "{tier}-claude = {{ harness = 'claude', provider = 'anthropic', model = 'claude-{alias}-4-6' }}\n"
        );
        config += &format!("{tier}-opencode = {{ harness = 'opencode', model = 'openai/gpt-5.6-{tier}' }}\n");
    }
    with_roles(&[("mars.toml", &config)], ".mars-src/agents", roles, |role @ Role { tier, effort, .. }| {
        let others =
            format!("[{{ match: {{ alias: {tier}-claude }} }}, {{ match: {{ alias: {tier}-opencode }} }}]");
        format!(
            "model: {tier}\neffort: {effort}\nsandbox: {}\nmode: subagent\nmodel-policies: {others}\n",
            role.sandbox()
        )
    })
}

/// It has no OpenCode agents, so it writes a third less.
fn ruler(roles: &[Role]) -> Files {
    let config = "default_agents = ['codex', 'claude', 'opencode']\nagents.enabled = true\ngitignore.enabled = false\n";
    with_roles(
        &[(".ruler/ruler.toml", config), (".ruler/AGENTS.md", "# Rules\n")],
        ".ruler/agents",
        roles,
        |role| format!("model: gpt-5.6-{}\nreadonly: {}\n", role.tier, role.read_only),
    )
}

fn rulesync(roles: &[Role]) -> Files {
    let config = r#"{ "targets": ["codexcli", "claudecode", "opencode"], "features": ["subagents"] }"#;
    with_roles(
        &[("rulesync.jsonc", config)],
        ".rulesync/subagents",
        roles,
        |role @ Role { tier, alias, effort, .. }| {
            let tools = if role.read_only { ", tools: [Read, Grep, Glob]" } else { "" };
            format!(
                "targets: ['*']\ncodexcli: {{ model: gpt-5.6-{tier}, model_reasoning_effort: {effort}, sandbox_mode: {} }}\n\
             claudecode: {{ model: {alias}, effort: {effort}{tools} }}\n\
             opencode: {{ mode: subagent, model: openai/gpt-5.6-{tier}, variant: {effort} }}\n",
                role.sandbox()
            )
        },
    )
}
