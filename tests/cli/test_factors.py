import numpy as np
import pytest

import glassgauge
from factor_support import token_rnn, words
from support import cli_error, cli_json, run_cli


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    glassgauge.save_model(token_rnn(0), "bytes.safetensors")
    glassgauge.save_model(token_rnn(0, vocabulary=13), "letters.safetensors")
    (tmp_path / "text").write_bytes(words(0, 1500))
    (tmp_path / "vocab").write_text("\n".join("abcdefghijkl "))
    np.save("states.npy", np.zeros((1499, 2)))


def test_the_named_measures_are_in_the_json():
    found = cli_json("factors", "bytes.safetensors", "--data", "text", "--offsets", "0-2,5")
    names = "r2 offsets mean_r2 mean_r2_in_sample mean_r2_additive mean_r2_future margin"
    for name in [*names.split(), "mean_r2_untrained", "dead_units", "bits_per_token"]:
        assert found["measures"][name]["value"] is not None
    assert found["inputs"]["candidate_offsets"] == [0, 1, 2, 5]


def test_characters_and_their_ids_give_the_same_map():
    np.save("ids.npy", [b"abcdefghijkl ".index(byte) for byte in words(0, 1500)])
    common = ("factors", "letters.safetensors", "--vocab", "vocab", "--separator")
    as_text = cli_json(*common, " ", "--data", "text")
    assert as_text["measures"] == cli_json(*common, 12, "--data", "ids.npy")["measures"]
    assert as_text["inputs"]["sequences"] == len(words(0, 1500).split())


def test_a_near_control_opens_the_summary():
    ran = run_cli("factors", "bytes.safetensors", "--data", "text", "--offsets", "0-3")
    assert ran.stdout.startswith("Caution, a control comes near")
    assert "untrained twin" in " ".join(ran.stdout.split()[:20])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bytes.safetensors --limit 40", "text: The text is too short for offsets up to 31"),
        ("--activations states.npy", "states.npy: The activations and the data differ in length"),
        ("letters.safetensors", "outside the vocabulary"),
        ("", "either a MODEL or --activations"),
        ("bytes.safetensors --activations states.npy", "not both"),
        ("--activations states.npy --layer 0", "need a MODEL"),
        ("--activations text", "no column of plain numbers"),
        ("bytes.safetensors --layer 1", "--layer must be"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    assert message in cli_error("factors", *arguments.split(), "--data", "text")


def test_explain_hands_the_washout_to_both_instruments():
    found = cli_json("explain", "bytes.safetensors", "--data", "text", "--washout", 40)["inputs"]
    assert (found["washout"], found["memory_washout"]) == (40, 40)
    assert "--washout describes a data file" in cli_error(
        "explain", "bytes.safetensors", "--washout", 1
    )


def test_both_instruments_record_the_same_reading_alike():
    common = ("letters.safetensors", "--data", "text", "--vocab", "vocab", "--limit", 900)
    of_memory = cli_json("memory", *common)["inputs"]
    of_factors = cli_json("factors", *common, "--offsets", "0-1")["inputs"]
    names = (
        "model sha256 data tokens_sha256 token_kind vocab separator limit activation layer state"
    )
    for name in [*names.split(), "map", "check", "seed"]:
        assert of_memory[name] == of_factors[name], name
