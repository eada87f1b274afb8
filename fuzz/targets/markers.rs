//! A block that was put into any text is found again, and putting it twice changes nothing.
#![no_main]

use rolecast::internals::Markers;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let markers = Markers::of("AGENTS.md");
    let Ok(placed) = markers.put(text, "ours\n", Some(120)) else { return };
    let span = markers.find(&placed).unwrap().unwrap();
    assert_eq!(placed[span.inner].trim_end(), "ours");
    assert_eq!(markers.put(&placed, "ours\n", Some(120)).unwrap(), placed);
    let own = |text: &str| markers.remove(text).unwrap().replace(['\r', '\n', ' ', '\t'], "");
    assert_eq!(own(&placed).trim(), own(text).trim());
});
