//! What `rolecast explain` does.
