//! Roles from files start on the real hosts, also when no instruction file speaks of them.

use super::Project;
use crate::support::Sandbox;

const POLICY: &str = "\
version: 1
targets: [codex, claude]
include: roles/*.md
models: { standard: { claude: sonnet } }
defaults: { model: standard, effort: low, on_demand: true }
";

fn a_role_on_demand_starts_with_no_routing_text() {
    let sandbox = Sandbox::with_policy(POLICY);
    sandbox.write("roles/scout.md", "---\r\ndescription: Finds things.\r\n---\r\n\r\nName the files.\r\n");
    let project = Project::after(sandbox, "generate");
    assert!(!project.project.join("AGENTS.md").exists());
    for (host, model) in [("codex", "gpt-5.6-terra"), ("claude", "claude-sonnet-5-6")] {
        let report = project.verify(host).passes();
        let scout = report.agent("scout");
        assert_eq!(scout["checks"]["started"]["observed"], "started");
        assert_eq!(scout["model"], model);
        assert!(report.agent("main")["checks"].get("routing").is_none());
    }
}

crate::tests! {
    a_role_on_demand_starts_with_no_routing_text needs Hosts,
}
