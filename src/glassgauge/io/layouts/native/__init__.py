"""Our own files, and the layouts that are plain named arrays."""
