//! `generate --watch`

use std::fs;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::support::{SMALL, Sandbox};

struct Watcher(Child);

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn it_survives_atomic_saves_and_a_policy_that_is_briefly_invalid() {
    let sandbox = Sandbox::with_policy(SMALL);
    let log = fs::File::create(sandbox.root.join("log")).unwrap();
    let _watcher =
        Watcher(sandbox.command("generate --watch").stdout(Stdio::null()).stderr(log).spawn().unwrap());
    let save = |path: &str, text: &str| {
        sandbox.write("swap", text);
        fs::rename(sandbox.project.join("swap"), sandbox.project.join(path)).unwrap();
    };
    let expect = |path: &str, text: &str| {
        let has =
            || fs::read_to_string(sandbox.project.join(path)).is_ok_and(|content| content.contains(text));
        let pause = |_: &u32| std::thread::sleep(Duration::from_millis(50));
        assert!((0..1200).inspect(pause).any(|_| has()), "no {text:?} in {path}");
    };
    let builder = ".codex/agents/builder.toml";

    expect(builder, "smallest change");
    save("rolecast.yaml", "roles: [");
    expect("../log", "not valid YAML");
    save("rolecast.yaml", &SMALL.replace("Make the smallest change.", "{ file: later.md }"));
    expect("../log", "there is no file later.md");
    for text in ["First.", "Second."] {
        save("later.md", text);
        expect(builder, text);
    }

    // A folder of roles is watched before it exists, and so is each file that is added to it.
    save("rolecast.yaml", &format!("{SMALL}\ninclude: roles/*.md\ndefaults: {{ description: Helps. }}\n"));
    expect("../log", "matches no role's file");
    fs::create_dir(sandbox.project.join("roles")).unwrap();
    for (role, text) in [("one", "First."), ("two", "Second."), ("one", "Third.")] {
        save(&format!("roles/{role}.md"), &format!("---\n---\n{text}\n"));
        expect(&format!(".codex/agents/{role}.toml"), text);
    }

    // It fetches nothing itself, and follows `update`.
    save("rolecast.yaml", "extends: { git: ../company }\n");
    expect("../log", "there is no copy");
    for text in ["Fetched.", "Fetched again."] {
        sandbox.write("../company/rolecast.yaml", SMALL.replace("Make the smallest change.", text));
        let commit =
            "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm a";
        sandbox.shell(&format!("(cd ../company && {commit}) && rolecast update")).0.exits(0);
        expect(builder, text);
    }
}

crate::tests! {
    it_survives_atomic_saves_and_a_policy_that_is_briefly_invalid,
}
