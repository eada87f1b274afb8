//! Reads JSON as JavaScript writes it.

use serde::de::DeserializeOwned;

/// The length of an escape such as `\ud83d`.
const ESCAPE_BYTES: usize = 6;

/// Where JavaScript has cut a text, it may write half an emoji. No Rust string can hold that, so it is read as
/// U+FFFD.
pub fn read<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&without_lone_surrogates(json)))
}

fn without_lone_surrogates(json: &str) -> String {
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(start) = rest.find('\\') {
        mended += &rest[..start];
        rest = &rest[start..];
        let (escape, length) = match code_unit(rest) {
            Some(0xd800..=0xdbff) if matches!(code_unit(&rest[ESCAPE_BYTES..]), Some(0xdc00..=0xdfff)) => {
                (&rest[..2 * ESCAPE_BYTES], 2 * ESCAPE_BYTES)
            }
            Some(0xd800..=0xdfff) => (r"\ufffd", ESCAPE_BYTES),
            // The second backslash of these begins no escape.
            _ if rest.starts_with(r"\\") => (r"\\", 2),
            _ => (r"\", 1),
        };
        mended += escape;
        rest = &rest[length..];
    }
    mended + rest
}

/// The value of the `\u` escape that a text starts with.
fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.get(..ESCAPE_BYTES)?.strip_prefix(r"\u")?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_utf_16_is_read_as_a_lossy_decoder_reads_it() {
        let backslash = u16::from(b'\\');
        let letters = r"\ud83d".encode_utf16();
        let choices = [vec![0xd83d], vec![0xde00], vec![backslash], vec![0xe9], letters.collect()];
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let units: Vec<u16> = (0..6).flat_map(|_| random.choice(&choices).unwrap().clone()).collect();
            let mut json = String::new();
            for &unit in &units {
                match char::from_u32(unit.into()) {
                    Some('\\') => json += r"\\",
                    Some(character) => json.push(character),
                    None => json += &format!(r"\u{unit:04x}"),
                }
            }
            let text: String = read(&format!("\"{json}\"")).unwrap();
            assert_eq!(text, String::from_utf16_lossy(&units), "{json}");
        }
    }

    #[test]
    fn what_is_no_json_stays_an_error() {
        for json in [r#""\ud83d"#, r#""\ud83"#, r#""\ud83é""#, r#""\"#, r#""\é""#] {
            assert!(read::<String>(json).is_err(), "{json}");
        }
    }
}
