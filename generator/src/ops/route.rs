//! What `rolecast route` does.
