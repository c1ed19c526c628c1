"""A one-layer transformer in torch, by way of tables with a row for each token.

Everything before the ReLU depends on one token at a time, and everything after it is linear. So
the wide matrices meet 2p + 1 rows here, where the plain transformer sends 3p² rows through them.
The function and its gradients are the same.
"""

from collections.abc import Mapping

import torch
from torch import Tensor


def token_tables(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """What x and y give to the neurons and straight to the logits, and the output table.

    Attention is uniform where there is no W_Q. Otherwise each token has a row and a score a head.
    """
    w = {name.rpartition(".")[2]: weight for name, weight in weights.items()}
    embed, position, unembed = w["W_E"], w["W_pos"], w["W_U"]
    p = unembed.shape[1]
    equals = embed[-1] + position[2]
    # The p tokens before "=" are those of y, whether or not they are also those of x.
    rows = torch.cat([embed[:p] + position[0], embed[-p - 1 : -1] + position[1], equals[None]])
    values = torch.einsum("rd,hde->rhe", rows, w["W_V"])
    tables = {"out": unembed.T @ w["W_out"].T}  # (p, neurons), the faster way round for BLAS
    paths = {
        "neurons": (w["W_in"], equals @ w["W_in"] + w["b_in"]),
        "skip": (unembed, (equals + w["b_out"]) @ unembed),
    }
    if "W_Q" not in w:
        moved = values.flatten(1) @ w["W_O"].flatten(0, 1) / 3
        for name, (matrix, bias) in paths.items():
            x, y, own = torch.split(moved @ matrix, p)
            tables |= {f"{name}_x": x + own + bias, f"{name}_y": y}
        return tables
    query = torch.einsum("d,hde->he", equals, w["W_Q"]) / values.shape[-1] ** 0.5
    x, y, own = torch.split(rows @ torch.einsum("hde,he->dh", w["W_K"], query), p)
    tables |= {"scores_x": x - own, "scores_y": y - own}
    for name, (matrix, bias) in paths.items():
        x, y, own = torch.split(torch.einsum("rhe,hem->rhm", values, w["W_O"] @ matrix), p)
        # A head's weights sum to 1, so "=" is a baseline from which x and y take their shares.
        tables |= {f"{name}_x": x - own, f"{name}_y": y - own, f"{name}_own": own.sum(1) + bias}
    return tables


def logits_from(tables: Mapping[str, Tensor], xs: slice) -> Tensor:
    """A row of logits for each pair whose x is in `xs`, ordered by x and then by y."""
    paths = ("neurons", "skip")
    if "scores_x" in tables:
        of_x, of_y = tables["scores_x"][xs, None], tables["scores_y"]
        zeros = of_y.new_zeros(len(of_x), *of_y.shape)  # (x, y, head)
        to_x, to_y, _ = torch.stack([zeros + of_x, zeros + of_y, zeros]).softmax(0)
        inner, skip = (
            torch.baddbmm(tables[f"{name}_own"], to_x, tables[f"{name}_x"][xs])
            + torch.bmm(to_y.transpose(0, 1), tables[f"{name}_y"]).transpose(0, 1)
            for name in paths
        )
    else:
        inner, skip = (tables[f"{name}_x"][xs, None] + tables[f"{name}_y"] for name in paths)
    return torch.addmm(skip.flatten(0, 1), inner.relu_().flatten(0, 1), tables["out"].T)
