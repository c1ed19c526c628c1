"""The papers' claims as experiments that can be run and judged, with a folder for each paper."""
