"""Largest accepted sizes. Each is well above real use, and stops a typo from filling memory."""

MAX_LENGTH = 100_000
MAX_LAG = 1_000_000
MAX_SAMPLES = 10**9
MAX_SEED = 2**63 - 1
MAX_THREADS = 4_096
#: Numbers in any one array whose size is a product of options: 2 GiB of float64.
MAX_ARRAY_SIZE = 2**28

MAX_POPULATION = 10_000_000
MAX_STEPS = 10**9
MAX_BATCH = 10**6
#: A model to a vector lane pays off only while a block of models stays in cache.
MAX_LANE_HIDDEN = 64
MAX_LANE_FEATURES = 512
#: Vectors of working memory for each thread: 512 MiB.
MAX_LANE_SCRATCH = 2**23
