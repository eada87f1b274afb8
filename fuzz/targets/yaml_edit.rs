//! An edit of any text is refused or holds: making it twice changes nothing.
#![no_main]

use rolecast::internals::yaml_edit::{Edit, apply};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let edits = [
        Edit::Set(["a", "b"].into_iter().collect(), "one\ntwo\n".into()),
        Edit::Set(["c"].into_iter().collect(), "word".into()),
        Edit::Remove(["d"].into_iter().collect()),
    ];
    let Some(edited) = apply(text, &edits) else { return };
    assert_eq!(apply(&edited, &edits), Some(edited));
});
