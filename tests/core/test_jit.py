import os
import subprocess
import sys

import numba
import pytest

from glassgauge.core.jit import kernel
from glassgauge.core.simd import has_avx512

TRAIN = """
from glassgauge.models import DelayTask
from glassgauge.training import AdamW, DelayNetworks, train_delay_population
networks = DelayNetworks(DelayTask(2))
weights = train_delay_population(networks, AdamW(20), models=1).weights
print(sum(networks.family.kernel().stats.cache_hits.values()), *weights[0])
"""


def train_in_new_process(**environment):
    printed = subprocess.check_output([sys.executable, "-c", TRAIN], env=os.environ | environment)
    hits, *weights = printed.split()
    return int(hits), [float(weight) for weight in weights]


def test_the_trainer_is_cached_between_processes_and_needs_no_special_cpu(tmp_path):
    hits, weights = train_in_new_process(NUMBA_CACHE_DIR=str(tmp_path))
    assert hits == 0
    assert train_in_new_process(NUMBA_CACHE_DIR=str(tmp_path)) == (1, weights)
    baseline = train_in_new_process(NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CPU_NAME="generic")[1]
    assert max(abs(a - b) for a, b in zip(weights, baseline, strict=True)) < 1e-5


@pytest.mark.skipif(not has_avx512(), reason="It compares AVX-512 with AVX2.")
def test_narrower_blocks_train_to_the_same_bits():
    narrow = train_in_new_process(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")[1]
    assert narrow == train_in_new_process()[1]


def test_editing_a_callee_in_another_file_recompiles(tmp_path):
    (tmp_path / "caller.py").write_text(
        "from glassgauge.core.jit import kernel\nfrom callee import value\n"
        "def run():\n    return value()\nprint(kernel(run)())"
    )
    for value in (1, 22):
        (tmp_path / "callee.py").write_text(
            f"from glassgauge.core.jit import helper\n@helper\ndef value():\n    return {value}"
        )
        assert int(subprocess.check_output([sys.executable, tmp_path / "caller.py"])) == value


def test_kernels_still_run_where_nothing_is_writable(monkeypatch):
    def refuse(self):
        raise RuntimeError("cannot cache function: no locator available")

    monkeypatch.setattr(numba.core.dispatcher.Dispatcher, "enable_caching", refuse)
    assert kernel(lambda x: x + 1)(1) == 2
