import numpy as np
import pytest

from glassgauge.training.modadd_settings import ModaddSettings
from modadd_support import all_logits, token_rows, torch_logits

torch = pytest.importorskip("torch")
training = pytest.importorskip("glassgauge.training.modadd")


@pytest.mark.parametrize("attention", ["constant", "learned"])
def test_training_through_tables_is_training_the_plain_transformer(monkeypatch, attention):
    monkeypatch.setattr(training, "_CACHED_VALUES", 3 * 8 * 12)  # Chunks of 3, 3 and 2 rows.
    settings = ModaddSettings(8, 8, 2, 12, attention, lr=0.01)
    run = training.ModaddRun(settings, 0, torch.device("cpu"))
    plain = {n: torch.tensor(w, requires_grad=True) for n, w in settings.initial_weights(0).items()}
    optimiser = torch.optim.AdamW(plain.values(), betas=(0.9, 0.98), weight_decay=1)
    tokens = token_rows(8, equals=8)[settings.split(0)[0]]
    for step in range(1, 16):
        run.step()
        optimiser.zero_grad()
        logits, _ = torch_logits(plain, tokens, attention=run.model().attention)
        answers = torch.tensor(tokens[:, :2].sum(1) % 8)
        torch.nn.functional.cross_entropy(logits.double(), answers).backward()
        optimiser.param_groups[0]["lr"] = 0.01 * min(step / 10, 1)
        optimiser.step()
        for name, weight in plain.items():
            torch.testing.assert_close(run.weights[name].grad, weight.grad, atol=2e-6, rtol=1e-3)
    expected, _ = torch_logits(plain, token_rows(8, equals=8), attention=run.model().attention)
    np.testing.assert_allclose(all_logits(run.model()).reshape(64, 8), expected.detach(), atol=1e-4)


def test_the_split_parts_all_pairs_and_follows_the_seed():
    train, test = ModaddSettings().split(0)
    assert (len(train), sorted([*train, *test])) == (2784, list(range(59**2)))
    assert not np.array_equal(train, ModaddSettings().split(1)[0])


def test_a_confident_network_sends_no_denormals_back(monkeypatch):
    run = training.ModaddRun(ModaddSettings(8, 8, 2, 12), 0, torch.device("cpu"))
    with torch.no_grad():
        run.weights["unembed.W_U"] *= 300
    logits_from, sent = training.logits_from, []

    def watched(tables, xs):
        logits = logits_from(tables, xs)
        logits.register_hook(sent.append)
        return logits.clone()

    def denormals():
        sent.clear()
        run.backward()
        sizes = torch.cat(sent).abs()
        return int(((sizes > 0) & (sizes < torch.finfo(torch.float32).tiny)).sum())

    monkeypatch.setattr(training, "logits_from", watched)
    assert denormals() == 0
    monkeypatch.setattr(training, "_without_denormals", lambda gradient: gradient)
    assert denormals() > 0
