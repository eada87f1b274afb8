//! Tells from the words in a name what a file, a key or a variable is for.

use std::sync::LazyLock;

use crate::host::probe::Probe;
use crate::pack::builtin;

/// What has one of these in its name may be a credential.
const SECRET: [&str; 19] = [
    "account",
    "apikey",
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "cred",
    "credential",
    "env",
    "jwt",
    "key",
    "login",
    "oauth",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "secret",
    "token",
];

/// What ends in one of these may run something, or send a request elsewhere.
const ACTIVE: [&str; 21] = [
    "arg",
    "cmd",
    "command",
    "endpoint",
    "environment",
    "exec",
    "executable",
    "executor",
    "extension",
    "header",
    "helper",
    "hook",
    "lsp",
    "mcp",
    "notify",
    "plugin",
    "proxy",
    "script",
    "server",
    "uri",
    "url",
];

/// These mark a key wherever they stand in it, as in `hookDirectories`.
const TELLING: [&str; 6] = ["credential", "hook", "mcp", "password", "plugin", "secret"];

/// The words of a name in any of the usual styles, in lower case and without a plural's `s`.
pub fn of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars() {
        if !letter.is_alphabetic() || letter.is_uppercase() && follows_lower_case {
            spaced.push(' ');
        }
        if letter.is_alphabetic() {
            spaced.extend(letter.to_lowercase());
        }
        follows_lower_case = letter.is_lowercase();
    }
    spaced.split_whitespace().map(singular).collect()
}

fn singular(word: &str) -> String {
    match word.strip_suffix('s') {
        Some(stem) if !stem.ends_with('s') => stem.to_owned(),
        _ => word.to_owned(),
    }
}

pub fn is_secret(word: &str) -> bool {
    SECRET.contains(&word)
}

/// A key is mostly judged by its last word, so that a table for a role such as `auth_reviewer` passes.
pub fn is_unsafe_key(key: &str) -> bool {
    let words = of(key);
    let Some(last) = words.last() else { return false };
    is_secret(last)
        || ACTIVE.contains(&last.as_str())
        || words.iter().any(|word| TELLING.contains(&word.as_str()))
}

/// Whether a variable only chooses a model or an effort, or is one that a built-in probe passes on.
pub fn is_plain_variable(name: &str) -> bool {
    static OF_BUILTIN_PROBES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let probes = builtin::packs().filter_map(|pack| Probe::builtin(pack).ok());
        probes.flat_map(|probe| probe.spec().session.inherit.clone()).collect()
    });
    let words = of(name);
    let is_choice = words.iter().any(|word| word == "model" || word == "effort");
    let is_unsafe = words.iter().any(|word| is_secret(word) || ACTIVE.contains(&word.as_str()));
    is_choice && !is_unsafe || OF_BUILTIN_PROBES.iter().any(|passed| passed == name)
}
