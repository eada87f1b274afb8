//! Changes an input that has a JSON value on each line. Nearly every change to single bytes ends in the
//! parser, so most of these keep the syntax.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::Value;

/// The numbers and times at which arithmetic is most likely to fail.
const NUMBERS: [u64; 9] = [0, 1, 2, 3, 5, 64, u32::MAX as u64, i64::MAX as u64, u64::MAX];
const TIMES: [&str; 5] = [
    "-009999-01-02T01:59:59Z",
    "1969-12-31T23:59:59.5Z",
    "2027-01-02T09:00:05Z",
    "2027-03-01T00:00:00Z",
    "9999-12-30T22:00:00Z",
];

/// The words that stand in place of a role, and texts that a report has to take care with.
const WORDS: [&str; 9] =
    ["main", "skip", "human", "done", "", "\u{9b}2J", "<script>", "=1,\"\n", "界e\u{301}"];

/// JavaScript writes this where it has cut a text. No Rust string can hold it.
const HALF_AN_EMOJI: &str = r"\ud83d";

/// How much longer one change may make a string.
const ROOM_TO_GROW: usize = 16;

/// For `fuzz_mutator!`. The input is the first `size` bytes of `data`, and the result is its new size.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    if random.u8(..5) > 0
        && let Ok(text) = str::from_utf8(&data[..size])
        && let Some(changed) = change_text(text, &mut random)
        && changed.len() <= max_size
    {
        data[..changed.len()].copy_from_slice(changed.as_bytes());
        return changed.len();
    }
    fuzzer_mutate(data, size, max_size)
}

fn change_text(text: &str, random: &mut Rng) -> Option<String> {
    let mut lines: Vec<String> = text.split('\n').map(str::to_owned).collect();
    let (line, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
    match random.u8(..20) {
        0 | 1 => drop(lines.remove(line)),
        2 | 3 => lines.swap(line, other),
        4 | 5 => lines.insert(line, lines[other].clone()),
        6 => {
            let string_starts: Vec<_> = lines[line].match_indices(":\"").map(|(at, _)| at + 2).collect();
            lines[line].insert_str(random.choice(string_starts)?, HALF_AN_EMOJI);
        }
        _ => {
            let mut value: Value = serde_json::from_str(&lines[line]).ok()?;
            let source = serde_json::from_str(&lines[other]).unwrap_or_else(|_| value.clone());
            let count = parts_of(&value).len();
            change_part(nth_part(&mut value, &mut random.usize(..count))?, &parts_of(&source), random)?;
            lines[line] = value.to_string();
        }
    }
    Some(lines.join("\n"))
}

/// `others` are the values that may be put in.
fn change_part(part: &mut Value, others: &[&Value], random: &mut Rng) -> Option<()> {
    let other = *random.choice(others)?;
    match part {
        _ if random.u8(..8) == 0 => *part = if random.bool() { Value::Null } else { other.clone() },
        Value::Null => *part = other.clone(),
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(_) => *part = random.choice(NUMBERS)?.into(),
        Value::String(text) => *text = changed_string(text, others, random)?,
        Value::Array(items) if items.is_empty() => items.push(other.clone()),
        Value::Array(items) => {
            let item = items.remove(random.usize(..items.len()));
            for _ in 0..random.u8(..3) {
                items.insert(random.usize(..=items.len()), item.clone());
            }
        }
        Value::Object(members) if random.bool() => {
            let (key, value) = random.choice(other.as_object()?)?;
            members.insert(key.clone(), value.clone());
        }
        Value::Object(members) => {
            let key = random.choice(members.keys())?.clone();
            let value = members.remove(&key)?;
            if random.bool() {
                members.insert(changed_string(&key, others, random)?, value);
            }
        }
    }
    Some(())
}

fn changed_string(text: &str, others: &[&Value], random: &mut Rng) -> Option<String> {
    if text.parse::<jiff::Timestamp>().is_ok() {
        return Some(random.choice(TIMES)?.to_owned());
    }
    match random.u8(..4) {
        0 => Some(random.choice(WORDS)?.to_owned()),
        1 => {
            let room = text.len() + ROOM_TO_GROW;
            let mut bytes = text.as_bytes().to_vec();
            bytes.resize(room, 0);
            let size = fuzzer_mutate(&mut bytes, text.len(), room);
            Some(String::from_utf8_lossy(&bytes[..size]).into_owned())
        }
        _ => {
            let strings: Vec<&str> = others.iter().filter_map(|other| other.as_str()).collect();
            Some(random.choice(strings)?.to_owned())
        }
    }
}

/// A value and all that is inside it.
fn parts_of(value: &Value) -> Vec<&Value> {
    let mut parts = Vec::new();
    let mut pending = vec![value];
    while let Some(part) = pending.pop() {
        parts.push(part);
        match part {
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values()),
            _ => {}
        }
    }
    parts
}

/// The part that is reached after `to_skip` others.
fn nth_part<'a>(value: &'a mut Value, to_skip: &mut usize) -> Option<&'a mut Value> {
    if *to_skip == 0 {
        return Some(value);
    }
    *to_skip -= 1;
    match value {
        Value::Array(items) => items.iter_mut().find_map(|item| nth_part(item, to_skip)),
        Value::Object(members) => members.values_mut().find_map(|member| nth_part(member, to_skip)),
        _ => None,
    }
}
