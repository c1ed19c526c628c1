"""`glassgauge dynamics`. The command line imports this file, so it loads nothing."""

#: These choose a part of the state or cut up a text, and `dynamics` studies the whole state.
NOT_FOR_DYNAMICS = ("site", "layer", "state", "units", "context", "device")
