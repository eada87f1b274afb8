//! A block that was put into any text is found again, and putting it twice changes nothing.
#![no_main]

use rolecast::internals::Markers;

const LIMIT: Option<usize> = Some(120);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let markers = Markers::of("AGENTS.md");
    let Ok(placed) = markers.put(text, "ours\n", LIMIT) else { return };
    let span = markers.find(&placed).unwrap().unwrap();
    assert_eq!(placed[span.inner].trim_end(), "ours");
    assert_eq!(markers.put(&placed, "ours\n", LIMIT).unwrap(), placed);
    assert_eq!(users_text(markers, &placed), users_text(markers, text));
});

/// All but the block, and without white space, since a block that moves takes a blank line with it.
fn users_text(markers: Markers, text: &str) -> String {
    markers.remove(text).unwrap().replace(char::is_whitespace, "")
}
