//! What `rolecast handoff` does.
