//! What several fuzz targets share.

pub mod json_lines;
pub mod play;
