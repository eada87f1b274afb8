//! What keeps a command from being run as it is: a secret in its arguments, or their size.

use super::{Changes, Command};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::policy::servers::secrets;
use crate::policy::{Host, Policy};

/// Linux takes 128 KiB in one argument or variable, and macOS 1 MiB in all. Windows takes 32,767
/// characters in a whole command line. Each total leaves room for the user's own.
const MAX_SINGLE_BYTES: usize = (128 << 10) - 1;
const MAX_TOTAL_BYTES: usize = if cfg!(windows) { 30_000 } else { 900_000 };

pub(super) fn first(
    policy: &Policy,
    host: &Host,
    changes: &Changes,
    command: &Command,
) -> Option<Diagnostic> {
    secret(policy, host, changes, command).or_else(|| excess(host, changes, command))
}

/// Every user of the machine can read a process's arguments. The message has no place, since that would
/// quote the line.
fn secret(policy: &Policy, host: &Host, changes: &Changes, command: &Command) -> Option<Diagnostic> {
    for file in &changes.roles {
        for secret in secrets::find_in_keys(&host.team.roles[&file.id].extra) {
            let quoted = serde_json::Value::from(secret.text.as_str()).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            let is_passed =
                command.args.iter().any(|arg| arg.contains(&secret.text) || arg.contains(escaped));
            if is_passed && !policy.allow.accepts_for(&Code::Credential, &file.id) {
                let message = format!(
                    "`extra.{}` of `{}` looks like a secret, and {} would get it in an argument, which all users of this machine can read",
                    secret.path.join("."),
                    file.id,
                    host.spec().title
                );
                let help = format!(
                    "take it from a variable, or leave the role as the policy has it; if it is no secret, add `{{ credential: {} }}` to `allow`",
                    file.id
                );
                return Some(Diagnostic::error(Code::Credential, message).help(help).about([&file.id]));
            }
        }
    }
    None
}

fn excess(host: &Host, changes: &Changes, command: &Command) -> Option<Diagnostic> {
    let mut sizes: Vec<usize> = command.args.iter().map(|arg| passed_size(arg)).collect();
    let total: usize = sizes.iter().sum();
    sizes.extend(command.variables.iter().map(|(name, value)| name.len() + "=".len() + value.len()));
    let largest = sizes.into_iter().max().unwrap_or_default();
    let (size, limit) = if total > MAX_TOTAL_BYTES {
        (total, MAX_TOTAL_BYTES)
    } else if largest > MAX_SINGLE_BYTES {
        (largest, MAX_SINGLE_BYTES)
    } else {
        return None;
    };
    let message = format!(
        "to replace {} on {} takes {size} bytes of arguments, which is past this system's limit of {limit}",
        text::count(changes.roles.len(), "role"),
        host.spec().title
    );
    let help = "change fewer roles, or move the bulk of their instructions into skills";
    Some(Diagnostic::error(Code::PastLimit, message).help(help))
}

/// On Windows an argument is put in quotes, and a backslash may go before each quote and backslash in it.
fn passed_size(arg: &str) -> usize {
    if cfg!(windows) { arg.len() + arg.matches(['"', '\\']).count() + " \"\"".len() } else { arg.len() }
}
