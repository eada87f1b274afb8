//! Any bytes as a role's file load and render, or give diagnostics that cannot steer a terminal. The body
//! becomes the role's instructions whole, and the way in which an editor saves the file changes nothing.
#![no_main]

use rolecast::internals::{
    Code, Desired, File, FolderGlob, Inputs, Originals, Result, Scope, Source, diagnostics, policy, render,
};

const PATH: &str = "roles/scout.md";

/// It has a tier, a server and another role for the file to name.
const POLICY: &str = "
version: 1
include: [roles/scout.md]
models:
  fast:
    { codex: gpt-6-luna, claude: haiku, opencode: a/b, copilot: b, gemini: b, kilo: a/b, qwen: b, cursor: b }
mcp:
  docs: { command: docs-mcp }
defaults: { on_demand: true }
roles:
  helper: { description: Helps., instructions: Help with it. }
";

const HOSTS: [&str; 8] = ["codex", "claude", "opencode", "copilot", "gemini", "kilo", "qwen", "cursor"];

libfuzzer_sys::fuzz_target!(
    init: {
        // With a mistake in the policy, every input would end at that.
        for host in HOSTS {
            let (outputs, codes) = outcome_of(host, b"---\ndescription: Looks.\nmodel: fast\n---\nLook at it all.");
            assert!(outputs.is_some(), "{host}: {codes:?}");
        }
    },
    |bytes: &[u8]| try_as_role_file(bytes)
);

fn try_as_role_file(bytes: &[u8]) {
    // One host at a time is far quicker. The length picks it, so that an input is a role's file and nothing else.
    let host = HOSTS[bytes.len() % HOSTS.len()];
    let outcome = outcome_of(host, bytes);
    if let Ok(text) = str::from_utf8(bytes)
        && !text.contains(['\r', '\u{feff}'])
    {
        let saved_otherwise = format!("\u{feff} \t\r\n{}", text.replace('\n', "\r\n"));
        assert_eq!(outcome_of(host, saved_otherwise.as_bytes()), outcome);
    }
}

/// The outputs, if there are any, and the codes of the diagnostics.
fn outcome_of(host: &str, role_file: &[u8]) -> (Option<Desired>, Vec<Code>) {
    let text = format!("targets: [{host}]{POLICY}");
    let loaded = policy::load(Source::file("rolecast.yaml", text), &Project { role_file });
    let rendered = loaded.and_then(|(policy, mut warnings)| {
        let body = body_of(str::from_utf8(role_file).unwrap());
        if let Some(role) = policy.common.roles.get("scout")
            && !body.trim().is_empty()
        {
            assert_eq!(role.instructions.trim(), body.trim());
        }
        let (outputs, more_warnings) = render::render(&policy, Scope::Project, &render::OnDisk::UNKNOWN)?;
        warnings.extend(more_warnings);
        Ok((outputs, warnings))
    });
    let (outputs, said) = match rendered {
        Ok((outputs, warnings)) => (Some(outputs), warnings),
        Err(problems) => (None, problems),
    };
    let shown = without_colours(&diagnostics::human(&said));
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{shown:?}");
    (outputs, said.0.into_iter().map(|diagnostic| diagnostic.code).collect())
}

/// All that is below the second `---` line.
fn body_of(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut lines = text.split_inclusive('\n');
    lines.by_ref().filter(|line| line.trim_end() == "---").nth(1).expect("the file has a frontmatter");
    lines.collect()
}

/// Any other escape sequence stays.
fn without_colours(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, sequence)) = rest.split_once("\x1b[")
        && let Some(after) = sequence.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('m')
    {
        plain += before;
        rest = after;
    }
    plain + rest
}

/// Beside the role's file it has a text that the role can take its instructions from, and a skill.
struct Project<'a> {
    role_file: &'a [u8],
}

impl Inputs for Project<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        let bytes = match path {
            PATH => self.role_file,
            "notes.txt" => b"Look at it all.\n",
            _ if path.ends_with("/tidy/SKILL.md") => b"---\nname: tidy\ndescription: Tidies.\n---\nTidy.\n",
            _ => return Ok(None),
        };
        Ok(Some(File { bytes: bytes.to_vec(), ..File::default() }))
    }

    fn exists(&self, path: &str) -> bool {
        matches!(self.read(path), Ok(Some(_)))
    }

    fn list(&self, _folder: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn originals(&self, _glob: &FolderGlob) -> Result<Originals> {
        Ok(Originals::default())
    }
}
