"""`glassgauge compare`: several networks through the same instruments, in one result."""
