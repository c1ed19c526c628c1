import pytest

from glassgauge import InputError
from glassgauge.io.layouts.modadd.config import config_warnings, facts_in, read_config


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_configs_as_editors_save_them(tmp_path, encoding):
    text = '{\r\n"C": 59.0, "act_fn": " GELU", "attn_coeff": "0.5", "eqn_sign": "False", "p": null}'
    (tmp_path / "config.json").write_text(text, encoding=encoding)
    facts = facts_in(read_config(tmp_path / "config.json"))
    assert facts == {
        "modulus": 59,
        "activation": "gelu",
        "attention": 0.5,
        "equals": False,
        "zhong": True,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"C": 59,}', "not valid JSON.*line 1"),
        (b"\xff\x00\x80", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[1]", "one JSON object"),
        (b'{"C": 59, "C": 61}', "twice"),
        (b'{"C": 59, "p": 61}', "both 59 and 61"),
        (b'{"C": 59.5}', "C must be a whole number"),
        (b'{"C": [59]}', "C must be a whole number"),
        (b'{"attn_coeff": NaN}', "from 0 to 1"),
        (b'{"act_fn": "silu"}', "act_fn must be one of"),
        (b'{"attention_dir": "both"}', "causal or bidirectional"),
        (b'{"eqn_sign": 2}', "true or false"),
        (b'{"parallel_attn_mlp": true}', "only models with False"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_configs_are_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "config.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        facts_in(read_config(tmp_path / "config.json"))


def test_an_unrelated_file_gets_a_warning():
    assert config_warnings({"C": 59, "funcs": "lambda x: (x[0] + x[1]) % 59"}) == []
    assert "left unused" in config_warnings({"name": "run"})[0]
