"""What the parameters that many public functions share mean, for `docstrings.sharing`."""

RUNNING = {
    "executor": "Your own `concurrent.futures.Executor`, in place of local processes.",
    "scheduler": "The address of a Dask scheduler, in place of local processes.",
    "raise_limits": "A factor by which to raise the limits on file size, units and positions.",
    "seed": "The seed of all random numbers.",
    "threads": "The most threads to use. By default there is one for each core.",
    "out": "A folder for `report.html`, `result.json`, the arrays and any trained model. "
    "Without it, nothing is written.",
    "force": "Whether to replace an earlier result in `out`. Other files are never replaced.",
    "progress": "A function that is called now and then with the name of a stage, how much of it "
    "is done, and its total.",
}

DELAY_TASK = {
    "task": "The `DelayTask`, which gives the delay, the length of a sequence and the inputs.",
    "delay": "k, the number of steps after which the network must repeat its input.",
    "length": "The number of steps in a sequence.",
    "sparsity": "The chance that an input is 0, from 0 to below 1.",
    "sparsities": "The sparsities to try. Each is the chance that an input is 0.",
    "distribution": "The value of an input that is on: `uniform` on [0, 1), standard `gaussian`, "
    "or the `constant` 1.",
    "persistence": "The correlation between an input's being on at one step and at the next. At 0 "
    "the steps are independent.",
    "importance": "Each feature's weight in the loss: a list, or one ratio r for 1, r, r² and so "
    "on.",
}

POPULATION = {
    "hidden": "The number of hidden units.",
    "features": "The number of inputs, and of outputs.",
    "activation": "The recurrence: `linear`, or `relu-pre` for h ← W_x·x + W_h·ReLU(h).",
    "readout": "The function on the outputs: `linear` or `relu`.",
    "bias": "Whether the outputs have a bias.",
    "models": "How many networks to train at each setting, each from a random start of its own.",
    "steps": "The number of steps of the AdamW optimiser.",
    "batch": "The number of fresh examples in each step.",
    "lr": "The learning rate.",
    "weight_decay": "AdamW's weight decay, as PyTorch defines it.",
    "rank": "How to choose the best runs: by the `exact` loss, the loss on `heldout` sequences, or "
    "the `moving-average` of the training loss. `auto` is exact where there is a formula.",
}

TOY_TASK = {
    "task": "`autoencoder` to give the features back, or `absolute` to give their absolute values.",
    "features": "The number of features.",
    "sparsity": "The chance that a feature, or a group of them, is off, from 0 to below 1.",
    "importance": DELAY_TASK["importance"],
    "correlation": "With `none`, each feature is switched on by itself. Otherwise neighbours form "
    "groups: a `correlated` group that is on has all its features on, and an `anticorrelated` "
    "one has just one.",
    "group_size": "The number of features in such a group.",
}

MEMORY = {
    "noise": "The standard deviation of Gaussian noise that is added to the state at each step, "
    "relative to that of the inputs.",
    "max_lag": "The last lag of the memory curve. By default it runs until memory has faded.",
    "length": "The number of lags that get a feature vector.",
    "delay": "The delay of a task. With it, each lag also gets its role, in `feature_roles`.",
    "samples": "The number of sequences for the sampled loss. By default it is about 20,000: more "
    "where inputs are rare, and fewer for a large network.",
    "influence": "Whether to also replace single inputs and rerun the network, which shows what "
    "it depends on.",
}

TRACE_AND_DETERMINANT = {
    "points": "The number of values on each axis of the grid, from −2 to 2.",
    "traces": "The traces of W_h to try, in place of those.",
    "determinants": "The determinants of W_h to try, in place of those.",
}

FACTOR_MAP = {
    "tokens": "The text: bytes, or integer ids of shape (positions,) or (sequences, positions).",
    "offsets": "How many steps back a token may lie, where 0 is the current one: a list, or ranges "
    'such as "0-7,12". By default they are 0 to 31.',
    "order": "The number of tokens that are looked at together, from 1 to 4.",
    "protocol": "`heldout` scores each table on positions that it was not fitted to. `original` "
    "scores it in sample, as the conjunction note does, and has that note's eight offsets as its "
    "default.",
    "washout": "The number of positions to leave out at the start of each sequence. By default it "
    "is the largest offset for one sequence, and 0 for several.",
    "controls": "Whether to also score future tokens and, where there are weights, an untrained "
    "twin. They show how much of the score needs no learning, or no real dependence.",
}

ON_TEXT = {
    "data": "The text, as a path or bytes.",
    "limit": "The most bytes of it to read.",
    "hidden": "The number of units of each untrained network.",
    "scales": "The standard deviations of the untrained networks' recurrent weights.",
    "widths": "The numbers of hidden units to try, each at least 3.",
    "track": "How many times to score each run along the way. It is also scored at its start.",
    "options": "Further keywords of `train_bytes`, for every run.",
}
