//! The steps of `action.yml`, run as a GitHub job would run them, against releases on loopback.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use serde_json::Value;
use tiny_http::{Response, Server};

use super::machine::{Machine, PACKAGES, RELEASE, REPOSITORY};
use crate::support::{Run, SMALL};

const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a release prints for a policy that it may not read.
const REFUSAL: &str = "echo '::error file=rolecast.yaml,line=1,title=rolecast%3A version::no'; exit 2";

struct Job {
    machine: Machine,
    server: Arc<Server>,
    /// The variables that the steps get from GitHub and from the action's inputs.
    variables: BTreeMap<&'static str, String>,
}

impl Job {
    /// The project has one commit, with [`SMALL`] generated. The binary under test is the only release.
    fn new() -> Job {
        let machine = Machine::with(&["curl", "openssl"]);
        machine.sandbox.write("rolecast.yaml", SMALL);
        machine.sandbox.run("generate").exits(0);
        let server = serve(machine.sandbox.root.join("site"));
        let variables = BTreeMap::from([
            ("SOURCE", format!("http://{}", server.server_addr())),
            ("STRICT", "false".to_owned()),
            ("GITHUB_REF", "refs/heads/main".to_owned()),
        ]);
        let job = Job { machine, server, variables };
        job.commit();
        let folder = job.add_tag(OWN_VERSION);
        for file in [&PACKAGES.archive, &PACKAGES.checksums] {
            fs::copy(file, folder.join(file.file_name().unwrap())).unwrap();
        }
        job
    }

    fn commit(&self) -> String {
        let commit = "git add . && git commit --quiet --allow-empty --message change && git rev-parse HEAD";
        self.machine.run(commit).exits(0).stdout.trim_end().to_owned()
    }

    /// Gives the folder for the files of its release.
    fn add_tag(&self, version: &str) -> PathBuf {
        let site = self.machine.sandbox.root.join("site");
        // This file is all that git needs of a server to list its tags.
        let tags = fs::read_to_string(site.join("info/refs")).unwrap_or_default();
        let tag = format!("{}\trefs/tags/v{version}\n", "1".repeat(40));
        self.machine.sandbox.write("../site/info/refs", tags + &tag);
        let folder = site.join(format!("releases/download/v{version}"));
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    /// Another version, with a shell script in the place of the binary.
    fn add_release(&self, version: &str, script: &str) -> PathBuf {
        let folder = self.add_tag(version);
        let mut release = RELEASE.clone();
        release.version = version.to_owned();
        release.binary = format!("#!/bin/sh\n{script}\n").into();
        let archive = release.write_archive(&folder).unwrap();
        packages::write_checksums(&folder, version).unwrap();
        archive
    }

    fn set(&mut self, variable: &'static str, value: &str) {
        self.variables.insert(variable, value.to_owned());
    }

    fn require(&self, range: &str) {
        self.machine.sandbox.write("rolecast.yaml", format!("requires: \"{range}\"\n{SMALL}"));
    }

    /// Runs the steps up to the first that fails, on a runner that is clean again.
    fn run(&self) -> Run {
        let runner = self.machine.sandbox.root.join("runner");
        _ = fs::remove_dir_all(&runner);
        for file in ["path", "output", "summary"] {
            self.machine.sandbox.write(&format!("../runner/{file}"), "");
        }
        let mut all = Run { code: 0, stdout: String::new(), stderr: String::new() };
        for step in steps() {
            let script = step["run"].as_str().unwrap();
            let mut command = self.machine.command(script);
            let added_folders = self.file("path");
            let path = added_folders.lines().map(PathBuf::from).chain(self.machine.path.clone());
            command.env("PATH", std::env::join_paths(path).unwrap());
            command.env("GITHUB_ACTION_PATH", REPOSITORY).env("RUNNER_TEMP", &runner);
            command.env("RUNNER_OS", if cfg!(target_os = "macos") { "macOS" } else { "Linux" });
            command.env("RUNNER_ARCH", if cfg!(target_arch = "aarch64") { "ARM64" } else { "X64" });
            command.env("GITHUB_PATH", runner.join("path")).env("GITHUB_OUTPUT", runner.join("output"));
            command.env("GITHUB_STEP_SUMMARY", runner.join("summary"));
            let own_variables = step["env"].as_object().unwrap().keys().map(String::as_str);
            for name in own_variables.chain(["GITHUB_REF", "GITHUB_SHA"]) {
                command.env(name, self.variables.get(name).map_or("", String::as_str));
            }
            let run = Run::of(&mut command);
            all = Run { code: run.code, stdout: all.stdout + &run.stdout, stderr: all.stderr + &run.stderr };
            if all.code != 0 {
                break;
            }
        }
        all
    }

    fn file(&self, name: &str) -> String {
        self.machine.sandbox.read(&format!("../runner/{name}"))
    }

    #[track_caller]
    fn assert_output(&self, line: &str) {
        assert!(self.file("output").lines().any(|written| written == line), "{}", self.file("output"));
    }

    #[track_caller]
    fn assert_summary(&self, part: &str) {
        assert!(self.file("summary").contains(part), "no {part:?} in {}", self.file("summary"));
    }

    /// Replaces the project by a clone of its last commit alone, as `actions/checkout` makes one.
    fn check_out_shallow(&self) {
        let sandbox = &self.machine.sandbox;
        fs::rename(&sandbox.project, sandbox.root.join("origin")).unwrap();
        fs::create_dir(&sandbox.project).unwrap();
        let clone = r#"git clone --quiet --depth 1 "file://$1/origin" ."#;
        self.machine.run_with(clone, &[&sandbox.root]).exits(0);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn steps() -> Vec<Value> {
    let text = fs::read_to_string(Path::new(REPOSITORY).join("action.yml")).unwrap();
    let action: Value = serde_yaml::from_str(&text).unwrap();
    action["runs"]["steps"].as_array().unwrap().clone()
}

/// Serves the files of a folder. A folder in the place of a file is forbidden.
fn serve(folder: PathBuf) -> Arc<Server> {
    let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
    let handle = Arc::clone(&server);
    thread::spawn(move || {
        for request in server.incoming_requests() {
            let path = folder.join(request.url().split('?').next().unwrap().trim_start_matches('/'));
            _ = match File::open(&path) {
                Ok(_) if path.is_dir() => request.respond(Response::empty(403)),
                Ok(file) => request.respond(Response::from_file(file)),
                Err(_) => request.respond(Response::empty(404)),
            };
        }
    });
    handle
}

fn the_actions_own_version_is_kept_while_the_policy_allows_it() {
    let job = Job::new();
    job.add_release("99.0.0", "exit 0");
    job.require(">=0.2");
    job.run().exits(0).says("up to date");
    job.assert_output(&format!("version={OWN_VERSION}"));
    job.assert_output("changed=unknown");
    job.assert_summary("no earlier commit");
}

fn otherwise_it_is_the_newest_that_every_policy_allows() {
    let job = Job::new();
    job.add_release("99.9.0", "exit 0");
    job.add_release("99.10.0", "exit 0");
    job.add_release("99.11.0-rc.1", "exit 0");
    job.add_release("100.0.0", REFUSAL);
    // Its files are still being built.
    job.add_tag("101.0.0");
    job.machine.sandbox.write("service/rolecast.yaml", format!("requires: \">=99, <100\"\n{SMALL}"));
    job.commit();
    job.run().exits(0);
    job.assert_output("version=99.10.0");
}

fn a_range_that_no_release_meets_is_marked_in_the_policy() {
    let job = Job::new();
    job.require(">=99");
    job.run().exits(1).says("::error file=rolecast.yaml,line=1").says("allow none of the releases");
    assert_eq!(job.file("path"), "");
}

fn the_input_names_one_version_and_is_never_code() {
    let mut job = Job::new();
    job.add_release("99.0.0", "exit 0");
    job.set("VERSION", "v99.0.0");
    job.run().exits(0);
    job.assert_output("version=99.0.0");
    job.set("VERSION", "98.0.0");
    job.run().exits(1).says("found no release 98.0.0");
    for version in [">=0.2", "../../99.0.0", "99.0.0\n99.0.0", "$(echo 99.0.0)"] {
        job.set("VERSION", version);
        job.run().exits(1).says("takes one version");
    }
    for step in steps() {
        assert!(!step["run"].as_str().unwrap().contains("${{"), "{step}");
    }
}

fn a_bad_download_runs_nothing_and_picks_no_other_version() {
    let mut job = Job::new();
    job.require(">=99");
    job.add_release("99.0.0", "exit 0");
    let archive = job.add_release("99.1.0", "exit 0");
    let checksums = archive.with_file_name(packages::CHECKSUMS_FILE);
    let true_checksums = fs::read(&checksums).unwrap();
    job.add_release("99.1.0", ": > ~/has-run");
    for listed in [true_checksums, Vec::new()] {
        fs::write(&checksums, listed).unwrap();
        job.run().exits(1).says("does not have the checksum");
    }
    assert!(!job.machine.sandbox.home.join("has-run").exists());

    fs::remove_file(&checksums).unwrap();
    fs::create_dir(&checksums).unwrap();
    job.run().exits(1).says("the server answers 403");
    job.set("SOURCE", &format!("{}/elsewhere", job.variables["SOURCE"]));
    job.run().exits(1).says("cannot list the releases");
}

fn drift_fails_the_job_and_the_summary_is_still_written() {
    const POLICY: &str = r#"a "[b]"/team.yaml"#;
    let mut job = Job::new();
    let sandbox = &job.machine.sandbox;
    sandbox.write(POLICY, SMALL);
    sandbox.run(&format!("generate --policy '{POLICY}'")).exits(0);
    let base = job.commit();
    sandbox.replace(POLICY, "effort: medium", "effort: low");
    job.commit();
    job.check_out_shallow();
    job.set("EVENT_BASE", &base);

    job.run().exits(1).says(r#"::error file=a "[b]"/"#);
    job.assert_output("changed=true");
    let diff = job.machine.sandbox.run(&format!("diff {base} --policy '{POLICY}' --format markdown"));
    let report = diff.exits(1).says("low").stdout;
    let heading = r#"a \"\[b\]\"\/team\.yaml"#;
    assert_eq!(job.file("summary").trim_end(), format!("## {heading}\n\n{}", report.trim_end()));
}

fn a_pull_request_is_compared_with_what_it_was_merged_into() {
    let mut job = Job::new();
    let old_base = job.commit();
    job.machine.run("git branch topic").exits(0);
    job.machine.sandbox.replace("rolecast.yaml", "effort: medium", "effort: low");
    job.machine.sandbox.run("generate").exits(0);
    job.commit();
    job.machine.run("git checkout --quiet topic && echo text > notes").exits(0);
    job.commit();
    let merge =
        "git checkout --quiet -b merged main && git merge --quiet --no-edit topic && git rev-parse HEAD";
    let merged = job.machine.run(merge).exits(0).stdout;
    job.check_out_shallow();
    job.set("GITHUB_REF", "refs/pull/1/merge");
    job.set("GITHUB_SHA", merged.trim_end());
    job.set("EVENT_BASE", &old_base);
    job.run().exits(0);
    job.assert_output("changed=false");
    job.assert_summary("no agent behaves differently");

    // A difference is for people to judge, and fails nothing.
    job.set("BASE", "origin/topic");
    job.run().exits(0);
    job.assert_output("changed=true");
    job.set("BASE", "--upload-pack=: > ~/has-run");
    job.run().exits(0).says("::warning");
    job.assert_output("changed=unknown");
    assert!(!job.machine.sandbox.home.join("has-run").exists());
}

fn a_policy_that_was_broken_or_is_gone_is_named() {
    let mut job = Job::new();
    job.machine.sandbox.write("rolecast.yaml", "version: [");
    job.set("EVENT_BASE", &job.commit());
    job.machine.sandbox.write("rolecast.yaml", SMALL);
    job.commit();
    job.run().exits(0).says("::warning");
    job.assert_output("changed=unknown");
    job.assert_summary("cannot be compared");

    job.machine.sandbox.write("old/rolecast.yaml", SMALL);
    job.set("EVENT_BASE", &job.commit());
    job.machine.run("git rm --quiet old/rolecast.yaml").exits(0);
    job.commit();
    job.run().exits(0);
    job.assert_summary("## old\\/rolecast\\.yaml\n\nThis policy is gone.");
}

fn strict_fails_on_a_warning() {
    let mut job = Job::new();
    job.machine.sandbox.replace("rolecast.yaml", "claude: haiku", "claude: claude-nova-9");
    job.machine.sandbox.run("generate").exits(0);
    job.run().exits(0).says("::warning");
    job.set("STRICT", "true");
    job.run().exits(1).says("unaccepted");
    job.set("STRICT", "yes");
    job.run().exits(1).says("is true or false");
}

crate::tests! {
    the_actions_own_version_is_kept_while_the_policy_allows_it,
    otherwise_it_is_the_newest_that_every_policy_allows,
    a_range_that_no_release_meets_is_marked_in_the_policy,
    the_input_names_one_version_and_is_never_code,
    a_bad_download_runs_nothing_and_picks_no_other_version,
    drift_fails_the_job_and_the_summary_is_still_written,
    a_pull_request_is_compared_with_what_it_was_merged_into,
    a_policy_that_was_broken_or_is_gone_is_named,
    strict_fails_on_a_warning,
}
