"""Train a small torch RNN to repeat its input, and ask what it remembers."""

import torch

import glassgauge

DELAY = 3


class Repeater(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = torch.nn.RNN(1, 8, batch_first=True)
        self.head = torch.nn.Linear(8, 1)

    def forward(self, x):
        return self.head(self.rnn(x)[0])


torch.manual_seed(0)
model = Repeater()
optimiser = torch.optim.AdamW(model.parameters(), lr=2e-2)
for _ in range(400):
    x = torch.rand(32, 25, 1)
    targets = torch.nn.functional.pad(x, (0, 0, DELAY, -DELAY))
    optimiser.zero_grad()
    (model(x) - targets).square().mean().backward()
    optimiser.step()

result = glassgauge.explain_memory(model, delay=DELAY)
for name in ("loss", "capacity_total", "state_explained_linearly"):
    measure = result.measures[name]
    print(f"{name}: {measure.value:.3g} ± {measure.error:.1g} ({measure.kind})")
