//! Marker words, by which a text is recognised in a request.

const PREFIX: &str = "MARK";
const DIGITS: usize = 3;

/// All markers have one length, so that none is the start of another.
pub fn numbered(number: usize) -> String {
    format!("{PREFIX}{number:0DIGITS$}")
}

/// The markers in a text, with repeats. One that is cut short does not count.
pub fn find(text: &str) -> Vec<String> {
    let mut markers = Vec::new();
    for rest in text.split(PREFIX).skip(1) {
        if let Some(digits) = rest.get(..DIGITS)
            && digits.bytes().all(|byte| byte.is_ascii_digit())
        {
            markers.push(format!("{PREFIX}{digits}"));
        }
    }
    markers
}
