"""Builds the tarball that runs on old Linux, and tests that build there."""
