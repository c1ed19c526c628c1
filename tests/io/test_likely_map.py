"""The `--map` that is offered for a file in no known layout."""

import re

import numpy as np
import pytest

from glassgauge import InputError, load_model
from support import opened, reference_file


def refusal(source):
    with pytest.raises(InputError, match="The layout is unknown") as raised:
        load_model(source)
    return str(raised.value)


def offered(source):
    found = re.search(r"try --map (\S+) together with its --activation", refusal(source))
    return found and found[1]


def ones(shapes):
    return {name: np.ones(shape) for name, shape in shapes.items()}


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ({"J": (5, 5), "B": (5, 2), "bx": 5}, "W_h=J,W_x=B,b_x=bx"),
        ({"J": (5, 5), "b": 5, "B": 5, "x0": 5}, "W_h=J,W_x=B,b_h=b,h0=x0"),
        ({"wrec": (5, 5), "win": (5, 2), "h0": 5}, "W_h=wrec,W_x=win,h0=h0"),
        ({"w_rec": (5, 5), "init_state": (1, 5), "w_in": 5}, "W_h=w_rec,W_x=w_in,h0=init_state"),
        ({"W": (5, 5), "Win": (5, 2), "gain": 5, "alpha": ()}, "W_h=W,W_x=Win,leak=alpha"),
        ({"U": (5, 2), "W": (5, 5), "V": (2, 5)}, "W_h=W,W_x=U,W_y=V"),
        (
            {"W_rec": (5, 5), "W_in": (5, 2), "W_out": (5, 2), "b_out": 2, "b_rec": 5},
            "W_h=W_rec,W_x=W_in,W_y=W_out.T,b_y=b_out,b_h=b_rec",
        ),
        ({"U": (5, 5), "W": (5, 5)}, None),
        ({"p": (5, 5), "q": (5, 2)}, None),
        ({"J": (5, 5), "b": 5, "h0": 5}, None),
        ({"linear1.weight": (5, 2), "linear2.weight": (5, 5), "linear2.bias": 5}, None),
        ({"resnet.fc1.weight": (5, 5), "resnet.lin.weight": (5, 2)}, None),
    ],
)
def test_a_map_needs_names_as_well_as_shapes(shapes, expected):
    assert offered(ones(shapes)) == expected


def test_a_leak_and_a_doubtful_transposition_are_mentioned_where_they_apply():
    rate, other = refusal(ones({"J": (5, 5), "wi": (2, 5)})), refusal(ones({"A": (5, 5), "B": 5}))
    for words in ("--leak", "check it both ways"):
        assert words in rate
        assert words not in other


def test_the_reference_rate_network_passes_its_check_by_following_the_messages():
    path, check = (reference_file(f"../cases/rate_net{end}.npz") for end in ("", "_check"))
    options = {"map": offered(path), "check": check}
    with pytest.raises(InputError, match=r"They match with --activation tanh-pre --leak 0\.2\."):
        opened(path, **options)
    assert "passed" in opened(path, activation="tanh-pre", leak=0.2, **options).warnings[-1]
