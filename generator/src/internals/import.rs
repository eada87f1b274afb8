pub use crate::ops::import::import;
