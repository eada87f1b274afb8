//! Seeded roles, and the projects that the benchmark makes of them.

use std::path::Path;

use serde_json::json;

pub type Files = Vec<(String, String)>;

/// Each tier's name in OpenAI's ids, and its Claude alias.
pub const TIERS: [(&str, &str); 3] = [("luna", "haiku"), ("terra", "sonnet"), ("sol", "opus")];

pub struct Role {
    pub name: String,
    pub description: String,
    pub tier: &'static str,
    pub alias: &'static str,
    pub effort: &'static str,
    pub read_only: bool,
    /// About 1.3 kB, the size of a preset's role.
    pub body: String,
}

pub fn roles(count: usize, seed: u64) -> Vec<Role> {
    const WORDS: [&str; 12] = [
        "trace", "each", "caller", "before", "you", "edit", "then", "verify", "and", "list", "open", "risks",
    ];
    let mut rng = fastrand::Rng::with_seed(seed);
    let sentence = |rng: &mut fastrand::Rng| {
        (0..rng.usize(5..11)).map(|_| WORDS[rng.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
    };
    let role = |index: usize| {
        let (tier, alias) = TIERS[index % TIERS.len()];
        Role {
            name: format!("role-{index}"),
            description: sentence(&mut rng),
            tier,
            alias,
            effort: ["low", "medium", "high"][rng.usize(..3)],
            read_only: index % 5 < 2,
            body: (0..rng.usize(20..46)).map(|_| format!("- {}\n", sentence(&mut rng))).collect(),
        }
    };
    (0..count).map(role).collect()
}

impl Role {
    pub fn sandbox(&self) -> &'static str {
        if self.read_only { "read-only" } else { "workspace-write" }
    }

    /// A Markdown file whose frontmatter has the name, the description and `more`.
    pub fn markdown(&self, more: &str) -> String {
        format!("---\nname: {}\ndescription: {}\n{more}---\n{}", self.name, self.description, self.body)
    }
}

/// A policy for Codex, Claude Code and OpenCode.
pub fn policy(roles: &[Role]) -> Files {
    let mut text = "version: 1\ntargets: [codex, claude, opencode]\nmodels:\n".to_owned();
    text.extend(TIERS.map(|(tier, alias)| {
        format!("  {tier}: {{ codex: gpt-5.6-{tier}, claude: {alias}, opencode: openai/gpt-5.6-{tier} }}\n")
    }));
    text += "roles:\n";
    for Role { name, description, tier, effort, read_only, body, .. } in roles {
        let access = if *read_only { "read-only" } else { "write" };
        text += &format!(
            "  {name}:\n    description: {description}\n    model: {tier}\n    effort: {effort}\n    access: {access}\n    instructions: |\n"
        );
        text.extend(body.lines().map(|line| format!("      {line}\n")));
    }
    vec![("rolecast.yaml".to_owned(), text)]
}

/// The same with the profile `budget`, which moves the main agent and the first nine roles to the weakest tier.
pub fn with_profile(roles: &[Role]) -> Files {
    let mut files = policy(roles);
    files[0].1 += "profiles:\n  budget:\n    main: { model: luna, effort: low }\n    roles:\n";
    for role in roles.iter().take(9) {
        files[0].1 += &format!("      {}: {{ model: luna, effort: low }}\n", role.name);
    }
    files
}

/// The policy, in a project that has files of its own.
pub fn lived_in(roles: &[Role]) -> Files {
    [policy(roles), users_own()].concat()
}

/// Instructions, settings, agents and an ignore file, as a project has them before Rolecast.
pub fn users_own() -> Files {
    let ignored = (0..20).map(|n| format!("/build-{n}/\ncache-{n}\n*.tmp{n}\n"));
    let servers = (0..40).map(|n| {
        format!("# Server {n}\n[mcp_servers.s{n}]\ncommand = \"serve\"\nargs = [\"--port\", \"{n}\"]\n\n")
    });
    let allowed: Vec<_> = (0..150).map(|n| format!("Bash(make task-{n}:*)")).collect();
    let own = [
        (
            "AGENTS.md",
            "# Conventions\n\n".to_owned() + &"Keep functions short, and name things plainly.\n".repeat(300),
        ),
        (".gitignore", ignored.collect::<String>() + "*.py[cod]\n.env.*\n**/.claude/settings.local.json\n"),
        (".codex/config.toml", servers.collect()),
        (".claude/settings.json", format!("{:#}\n", json!({ "permissions": { "allow": allowed } }))),
    ];
    let agents = (0..10).map(|n| {
        (
            format!(".claude/agents/own-{n}.md"),
            format!("---\nname: own-{n}\ndescription: Mine.\n---\nHelp.\n"),
        )
    });
    own.map(|(path, text)| (path.to_owned(), text)).into_iter().chain(agents).collect()
}

/// Agent files for `import`.
pub fn agent_files(roles: &[Role]) -> Files {
    let files = |role: &Role| {
        let Role { name, description, tier, alias, effort, body, .. } = role;
        let toml = format!(
            "name = \"{name}\"\ndescription = \"{description}\"\nmodel = \"gpt-5.6-{tier}\"\nmodel_reasoning_effort = \"{effort}\"\n\
             sandbox_mode = \"{}\"\ndeveloper_instructions = \"\"\"\n{body}\"\"\"\n",
            role.sandbox()
        );
        let tools = if role.read_only { "tools: Read, Grep, Glob\n" } else { "" };
        let markdown = role.markdown(&format!("model: {alias}\neffort: {effort}\n{tools}"));
        [(format!(".codex/agents/{name}.toml"), toml), (format!(".claude/agents/{name}.md"), markdown)]
    };
    roles.iter().flat_map(files).collect()
}

/// One role, and a skill for each of `roles` to mirror to three hosts.
pub fn skills(roles: &[Role]) -> Files {
    let mut files = policy(&roles[..1]);
    files[0].1 += "mirrors:\n  skills: { from: skills/* }\n";
    files.extend(roles.iter().map(|role| (format!("skills/{}/SKILL.md", role.name), role.markdown(""))));
    files
}

/// What Codex sends the guard when a read-only role runs a command.
pub fn hook_call(project: &Path, roles: &[Role]) -> String {
    let role = roles.iter().rfind(|role| role.read_only).map(|role| &role.name);
    let call = json!({
        "hook_event_name": "PreToolUse", "cwd": project, "agent_id": "child", "agent_type": role,
        "tool_name": "Bash", "tool_input": { "command": "git status --short && rg -n TODO src" },
    });
    call.to_string()
}
