"""What `dynamics` leaves out of the shared options. The command line imports this."""

#: These choose a part of the state or cut up a text, and `dynamics` studies the whole state.
NOT_FOR_DYNAMICS = ("site", "layer", "state", "units", "context", "device")
