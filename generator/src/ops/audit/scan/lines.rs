//! Splits a file into lines with as little copying as it can.

use std::io::{self, BufRead, BufReader, Read};

/// This is small enough to stay in a core's cache between the read and the search for line ends.
const BUFFER_BYTES: usize = 128 << 10;

/// A longer line is skipped, so that a damaged file cannot fill the memory.
const MAX_LINE_BYTES: usize = 32 << 20;

/// Lends each line straight from the read buffer. `BufRead::read_until` would copy every line, and this
/// copies only one that lies across two reads.
pub struct Lines {
    file: BufReader<Box<dyn Read>>,
    /// How many bytes at the start of the buffer belong to the line that was last lent.
    lent_bytes: usize,
    /// The pieces of a line that lies across reads, up to the limit.
    joined: Vec<u8>,
}

pub enum Line<'a> {
    /// A line, without its line feed.
    Whole(&'a [u8]),
    TooLong,
}

impl Lines {
    pub fn new(file: Box<dyn Read>) -> Lines {
        Lines { file: BufReader::with_capacity(BUFFER_BYTES, file), lent_bytes: 0, joined: Vec::new() }
    }

    /// The next line, or `None` at the end of the file.
    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        self.file.consume(self.lent_bytes);
        self.lent_bytes = 0;
        self.joined.clear();
        loop {
            let buffered_bytes = self.file.fill_buf()?.len();
            if buffered_bytes == 0 {
                // The last line of a file need not end with a line feed.
                return Ok(if self.joined.is_empty() { None } else { Some(self.joined_line()) });
            }
            let Some(end) = memchr::memchr(b'\n', self.file.buffer()) else {
                self.join(buffered_bytes);
                self.file.consume(buffered_bytes);
                continue;
            };
            self.lent_bytes = end + 1;
            if self.joined.is_empty() {
                return Ok(Some(Line::Whole(&self.file.buffer()[..end])));
            }
            self.join(end);
            return Ok(Some(self.joined_line()));
        }
    }

    /// Adds the first `length` bytes of the buffer to the joined line, as far as there is room.
    fn join(&mut self, length: usize) {
        let room = MAX_LINE_BYTES - self.joined.len();
        self.joined.extend_from_slice(&self.file.buffer()[..length.min(room)]);
    }

    fn joined_line(&self) -> Line<'_> {
        if self.joined.len() < MAX_LINE_BYTES { Line::Whole(&self.joined) } else { Line::TooLong }
    }
}
