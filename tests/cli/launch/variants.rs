//! Random profiles and personal layers, against a policy that has the same choices written into it.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::Sandbox;

const ROLES: [&str; 3] = ["a", "b", "c"];
const TIERS: [&str; 2] = ["standard", "frontier"];
const EFFORTS: [&str; 3] = ["low", "medium", "high"];
const HOSTS: [(&str, [&str; 2]); 2] =
    [("codex", ["gpt-5.6-terra", "gpt-5.6-sol"]), ("claude", ["sonnet", "opus"])];

fn random_overlay(rng: &mut Rng) -> Value {
    let mut overlay = json!({ "models": {}, "roles": {} });
    for _ in 0..rng.usize(1..6) {
        let (host, ids) = rng.choice(HOSTS).unwrap();
        let (role, tier) = (rng.choice(ROLES).unwrap(), rng.choice(TIERS).unwrap());
        let (key, value) =
            if rng.bool() { ("model", tier) } else { ("effort", rng.choice(EFFORTS).unwrap()) };
        match rng.u8(0..3) {
            0 => overlay["models"][tier][host] = rng.choice(ids).into(),
            1 => overlay["roles"][role][key] = value.into(),
            _ => overlay["roles"][role]["hosts"][host][key] = value.into(),
        }
    }
    overlay
}

/// Writes an overlay into a policy whose roles have each choice under their hosts.
fn write_into(policy: &mut Value, overlay: &Value) {
    for (host, _) in HOSTS {
        for tier in TIERS {
            if let Some(id) = overlay["models"][tier].get(host) {
                policy["models"][tier][host] = id.clone();
            }
        }
        for role in ROLES {
            let keys = &overlay["roles"][role];
            for key in ["model", "effort"] {
                if let Some(value) = keys["hosts"][host].get(key).or(keys.get(key)) {
                    policy["roles"][role]["hosts"][host][key] = value.clone();
                }
            }
        }
    }
}

fn a_launched_role_has_the_file_that_the_edited_policy_would_give_it() {
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let mut policy = json!({ "version": 1, "targets": ["codex", "claude"] });
        for (host, ids) in HOSTS {
            for (tier, id) in TIERS.into_iter().zip(ids) {
                policy["models"][tier][host] = id.into();
            }
            for (role, access) in ROLES.into_iter().zip(["read-only", "run", "write"]) {
                let keys = &mut policy["roles"][role];
                keys["description"] = "Works.".into();
                keys["instructions"] = "Work.".into();
                keys["access"] = access.into();
                keys["hosts"][host] = json!({ "model": rng.choice(TIERS), "effort": rng.choice(EFFORTS) });
            }
        }
        let (profile, local) = (random_overlay(rng), random_overlay(rng));
        let mut edited = policy.clone();
        write_into(&mut edited, &profile);
        write_into(&mut edited, &local);
        let expected = Sandbox::with_policy(&edited.to_string());
        expected.run("generate").exits(0);

        policy["profiles"] = json!({ "p": profile });
        let sandbox = Sandbox::with_policy(&policy.to_string());
        sandbox.write("rolecast.local.yaml", local.to_string());
        sandbox.run("generate").exits(0);
        let explained = sandbox.run("explain --profile p").exits(0).stdout;
        assert_eq!(explained, expected.run("explain").exits(0).stdout, "seed {seed}");

        let line = sandbox.run("launch codex --profile p --dry-run").exits(0).stdout;
        let words = shlex::split(&line).unwrap();
        for role in ROLES {
            let own_file = format!(".codex/agents/{role}.toml");
            let given =
                words.iter().find_map(|word| word.strip_prefix(&format!("agents.{role}.config_file=")));
            let file = given.map_or(own_file.as_str(), |quoted| quoted.trim_matches('"'));
            assert_eq!(sandbox.read(file), expected.read(&own_file), "seed {seed}");
        }
    }
}

crate::tests! {
    a_launched_role_has_the_file_that_the_edited_policy_would_give_it,
}
