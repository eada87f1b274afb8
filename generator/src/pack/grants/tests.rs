use serde_json::{Value, json};

use super::*;
use crate::pack::{Pack, builtin};

const SERVERS: [&str; 3] = ["db", "db-admin", "tracker"];

fn servers() -> Vec<String> {
    SERVERS.map(str::to_owned).to_vec()
}

fn some_of(random: &mut fastrand::Rng, names: &[&str]) -> Vec<String> {
    names.iter().filter(|_| random.bool()).map(|&name| name.to_owned()).collect()
}

fn random_grants(random: &mut fastrand::Rng) -> Grants {
    let mcp = some_of(random, &["db/query", "db-admin", "tracker"]);
    let mcp = mcp.iter().map(|name| McpGrant::parse(name)).collect();
    let (skills, roles) = (some_of(random, &["tidy", "ship"]), some_of(random, &["scout", "critic"]));
    Grants {
        access: random.choice(Access::WIDEST_FIRST).filter(|&access| access != Access::Inherit),
        web: random.choice([None, Some(true), Some(false)]).unwrap(),
        mcp: random.choice([None, Some(mcp)]).unwrap(),
        skills: random.choice([None, Some(skills)]).unwrap(),
        delegate: random.choice([Delegate::Any, Delegate::only(roles)]).unwrap(),
        turns: random.choice([None, Some(7)]).unwrap(),
    }
}

#[test]
fn what_is_written_reads_back_as_no_more_and_no_less() {
    let mut random = fastrand::Rng::with_seed(16);
    let mut hosts = 0;
    for pack in builtin::packs().map(|name| Pack::builtin(name).unwrap()) {
        let Some(spec) = pack.spec() else { continue };
        let Some(facts) = spec.agents.as_ref().and_then(|agents| agents.grants.as_ref()) else { continue };
        hosts += 1;
        for _ in 0..500 {
            let grants = random_grants(&mut random);
            let keys = spec.keys_for(&grants, &servers());
            let Reading { sure, possible } = spec.read_grants(&keys, &servers());
            let case = format!("{}: {grants:?} as {keys:?}", pack.name);
            for limit in [Promise::Access, Promise::Web, Promise::Mcp, Promise::NoDelegation] {
                assert!(grants.is_kept_by(limit, &possible), "{limit:?} on {case}");
            }
            assert!(facts.turns.is_empty() || possible.turns == grants.turns, "{case}");
            assert!(sure.is_kept_by(Promise::Access, &grants), "{case}");
            assert!(grants.web != Some(true) || sure.allows(&ToolUse::Web), "{case}");
            assert!(facts.gives.spawn.is_empty() || sure.may_delegate() == grants.may_delegate(), "{case}");
            for grant in grants.mcp.iter().flatten() {
                assert!(sure.allows(&ToolUse::Mcp(grant.clone())), "{case}");
            }
        }
    }
    assert!(hosts >= 4);
}

#[test]
fn narrowing_keeps_the_limits_of_both() {
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..2000 {
        let (one, other) = (random_grants(&mut random), random_grants(&mut random));
        let both = one.narrowed_by(&other);
        for limit in Grants::LIMITS {
            assert!(one.is_kept_by(limit, &both) && other.is_kept_by(limit, &both), "{one:?} and {other:?}");
        }
        assert_eq!(one.narrowed_by(&one), one);
    }
}

fn read(host: &str, keys: Value) -> Reading {
    let pack = Pack::builtin(host).unwrap();
    pack.spec().unwrap().read_grants(keys.as_object().unwrap(), &servers())
}

#[test]
fn doubt_about_a_tool_widens_only_what_is_possible() {
    let cases = [
        ("claude", json!({ "tools": "Read, Grep" }), "read-only", "read-only"),
        ("claude", json!({ "tools": [] }), "read-only", "read-only"),
        ("claude", json!({ "tools": "Read Monitor" }), "run", "run"),
        ("claude", json!({ "tools": "Read, Frobnicate" }), "read-only", "write"),
        ("claude", json!({ "tools": "Read, Bash(git diff:*)" }), "read-only", "run"),
        ("claude", json!({ "tools": "Read, NotebookEdit" }), "read-only", "edit"),
        ("claude", json!({ "tools": "Read", "memory": "user" }), "read-only", "edit"),
        (
            "claude",
            json!({ "tools": "Read, Bash", "disallowedTools": "Bash(rm:*)" }),
            "read-only",
            "read-only",
        ),
        ("claude", json!({ "disallowedTools": "Write, Edit" }), "run", "run"),
        ("claude", json!({ "disallowedTools": "Write, Edit, NotebookEdit, Bash" }), "read-only", "run"),
        ("claude", json!({ "tools": "*" }), "inherit", "inherit"),
        ("copilot", json!({ "tools": ["Read", "Edit", "Bash"] }), "write", "write"),
        ("copilot", json!({ "tools": ["codebase", "search/usages", "web/fetch"] }), "read-only", "read-only"),
        ("gemini", json!({ "tools": ["read_file", "replace"] }), "edit", "edit"),
        ("opencode", json!({ "permission": { "edit": "deny" } }), "run", "run"),
        ("opencode", json!({ "permission": "deny" }), "read-only", "read-only"),
        ("opencode", json!({ "permission": { "bash": "deny", "*": "allow" } }), "inherit", "inherit"),
        ("opencode", json!({ "tools": { "write": false, "bash": false } }), "read-only", "read-only"),
        (
            "opencode",
            json!({ "permission": { "*": "deny", "bash": { "git *": "allow" } } }),
            "read-only",
            "run",
        ),
        ("opencode", json!({ "permission": { "*": "deny", "my_tool": "allow" } }), "read-only", "inherit"),
        ("codex", json!({ "sandbox_mode": "read-only" }), "read-only", "read-only"),
        ("codex", json!({ "sandbox_mode": "workspace-write" }), "write", "write"),
    ];
    for (host, keys, sure, possible) in cases {
        let reading = read(host, keys.clone());
        assert_eq!(reading.sure.written(Promise::Access), sure, "{host}: {keys}");
        assert_eq!(reading.possible.written(Promise::Access), possible, "{host}: {keys}");
    }
}

#[test]
fn each_hosts_names_for_mcp_tools_are_read() {
    let cases = [
        ("claude", json!({ "tools": "mcp__db__query, mcp__other" })),
        ("copilot", json!({ "tools": ["db/query", "other/*"] })),
        ("gemini", json!({ "tools": ["mcp_db_query", "mcp_other_*"] })),
        ("opencode", json!({ "permission": { "*": "deny", "db_query": "allow", "other_*": "allow" } })),
    ];
    for (host, keys) in cases {
        let possible = read(host, keys).possible;
        assert_eq!(possible.written(Promise::Mcp), json!(["db/query", "other"]), "{host}");
        assert_eq!(possible.access, Some(Access::ReadOnly), "{host}");
    }
}

#[test]
fn a_servers_pattern_does_not_grant_another_server() {
    let pack = Pack::builtin("opencode").unwrap();
    let spec = pack.spec().unwrap();
    let servers = ["db".to_owned(), "db_admin".to_owned()];
    let grants = Grants { mcp: Some(vec![McpGrant::parse("db")]), ..Grants::default() };
    let possible = spec.read_grants(&spec.keys_for(&grants, &servers), &servers).possible;
    assert_eq!(possible.mcp, grants.mcp);
}
