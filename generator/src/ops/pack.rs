//! What `rolecast pack` does.
