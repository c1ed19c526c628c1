"""`glassgauge sweep`: from a spec to a table over its grid."""
