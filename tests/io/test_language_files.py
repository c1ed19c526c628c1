"""Language models in folders and on the hub, and their tokenizers."""

import hashlib
import json
import math
import shutil
import socket
import sys

import httpx2
import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from huggingface_hub import constants
from huggingface_hub.utils import _http
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from glassgauge import InputError, explain_factors, explain_memory
from glassgauge.core.notices import level_of
from glassgauge.io.data.text import read_corpus
from glassgauge.io.data.tokenizer import read_tokenizer
from glassgauge.sources.language import source as language_source
from language_support import (
    KINDS,
    TEXT,
    from_the_hub,
    opened_on,
    saved,
    text_ids,
    tiny_model,
    tiny_tokenizer,
)
from support import cli_error, cli_json, recorded

QUICK = {"offsets": "0-1", "order": 1, "controls": False, "layer": -1}
COMMIT = "c0ffee" + "0" * 34


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("model"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


@pytest.fixture
def book(tmp_path):
    (tmp_path / "book.txt").write_bytes(TEXT)
    return tmp_path / "book.txt"


@pytest.fixture
def no_sockets(monkeypatch):
    """Any try at the network is noted, and fails before it leaves the process."""
    tries = []

    def refuse(*arguments, **_):
        tries.append(arguments)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert tries == []


def change(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def own_bits(model, ids):
    windows = torch.tensor(ids).reshape(-1, 128)
    with torch.no_grad():
        return model(windows, labels=windows).loss.item() / math.log(2)


def test_a_folder_works_from_the_command_line_without_the_network(folder, book, no_sockets):
    site = "gpt_neox.layers.2.mlp.act"
    options = ["--site", site, "--units", "4-9", "--limit", 512, "--device", "cpu"]
    record = cli_json("factors", folder, "--data", book, *options, "--offsets", "0-1", "--order", 1)
    inputs, bits = record["inputs"], record["measures"]["bits_per_token"]["value"]
    assert (inputs["context"], inputs["washout"], inputs["sequences"]) == (128, 32, 4)
    assert (inputs["site"], inputs["unit_numbers"]) == (site, [4, 5, 6, 7, 8, 9])
    weights = (folder / "model.safetensors").read_bytes()
    assert inputs["sha256"] == hashlib.sha256(weights).hexdigest()
    assert bits == pytest.approx(own_bits(tiny_model(), text_ids(512)), rel=1e-5)


def test_half_precision_shards_are_run_in_float32(tmp_path):
    model = tiny_model().half()
    model.save_pretrained(tmp_path, max_shard_size="12KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    network, tokens = opened_on(tmp_path, text_ids(64))
    logits = model.float()(torch.tensor(tokens.ids[None])).logits[0].detach()
    np.testing.assert_allclose(recorded(network.source, tokens, "output"), logits, atol=1e-3)


def test_a_costly_model_reads_only_so_much_and_says_so(folder, monkeypatch):
    monkeypatch.setattr(language_source, "_MOST_POSITIONS", 512)
    for limit, tokens in ((None, 512), (700, 700)):
        result = explain_factors(folder, data=TEXT, limit=limit, **QUICK)
        said = [level_of(w) for w in result.warnings if "first" in w and "--limit" in w]
        assert (result.inputs["tokens"], said) == (tokens, ["remark"] * (limit is None))
    result = explain_memory(folder, data=TEXT, layer=0)
    assert any("first 512 steps" in warning for warning in result.warnings)


def test_none_of_a_folders_code_is_run(folder, tmp_path, no_sockets):
    mark = tmp_path / "ran"
    code = f"open({str(mark)!r}, 'w').close()\nclass Own: ...\ndef generate(): ...\n"
    (folder / "own.py").write_text(code)
    (folder / "custom_generate").mkdir()
    (folder / "custom_generate" / "generate.py").write_text(code)
    classes = dict.fromkeys(("AutoConfig", "AutoModelForCausalLM"), "own.Own")
    kernels = dict.fromkeys(("attn_implementation", "_attn_implementation_internal"), "some/kernel")
    change(folder / "config.json", auto_map=classes, **kernels)
    change(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Own", "own.Own"]})
    assert len(opened_on(folder)[0].sites) == 3
    change(folder / "config.json", model_type="own")
    with pytest.raises(InputError, match="needs code of its own"):
        opened_on(folder)
    assert not mark.exists()


def test_pickled_weights_are_read_but_never_run(folder, tmp_path):
    class Marking:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (folder / "model.safetensors").unlink()
    torch.save(tiny_model().state_dict(), folder / "pytorch_model.bin")
    assert len(opened_on(folder)[0].sites) == 3
    torch.save({"weight": Marking()}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="weights can't be loaded"):
        opened_on(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "bert"}, "bert model, which has an encoder"),
        ({"model_type": "t5", "is_encoder_decoder": True}, "t5 model, which has an encoder"),
        ({"model_type": "vit"}, "predicts no next token"),
        ({"model_type": "gpt-9"}, "knows no model_type 'gpt-9'"),
        ({"model_type": ["gpt2"]}, "config.json can't be loaded"),
        ({"num_hidden_layers": 4}, "missing, or not of the shape.*layers.3"),
        ({"intermediate_size": 32}, "missing, or not of the shape.*mlp"),
        ({"vocab_size": 10**9}, "--raise-limits"),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantised"),
    ],
)
def test_a_config_that_does_not_fit_gets_a_clear_error(folder, settings, message):
    change(folder / "config.json", **settings)
    with pytest.raises(InputError, match=message):
        opened_on(folder)


def test_weights_that_the_config_leaves_out_get_a_caution(folder):
    change(folder / "config.json", num_hidden_layers=2)
    [warning] = opened_on(folder)[0].warnings
    assert level_of(warning) == "caution"
    assert "layers.2" in warning


def test_damaged_or_absent_files_get_a_clear_error(folder):
    weights = folder / "model.safetensors"
    tensors = safetensors.torch.load(weights.read_bytes())
    safetensors.torch.save_file({name: t * math.nan for name, t in tensors.items()}, weights)
    with pytest.raises(InputError, match="returned NaN"):
        opened_on(folder)
    weights.write_bytes(weights.read_bytes()[:2000])
    with pytest.raises(InputError, match="weights can't be loaded"):
        opened_on(folder)
    weights.unlink()
    with pytest.raises(InputError, match="It has no weights"):
        opened_on(folder)
    (folder / "tokenizer.json").write_text("{")
    with pytest.raises(InputError, match="tokenizer can't be loaded"):
        opened_on(folder)


def test_a_model_saved_without_its_head_gets_no_random_one(tmp_path):
    result = explain_factors(saved(tmp_path, tiny_model().gpt_neox), data=TEXT, limit=256, **QUICK)
    assert result.value("bits_per_token") is None
    assert any("without a head" in warning for warning in result.warnings)


def test_a_folder_without_a_tokenizer_takes_ids_bytes_or_anothers(tmp_path, original):
    bare = saved(tmp_path / "bare", tokenizer=False)
    with pytest.raises(InputError, match="no tokenizer"):
        opened_on(bare)
    with pytest.raises(InputError, match="holds no tokenizer"):
        opened_on(original, tokenizer=bare)
    np.save(tmp_path / "ids.npy", text_ids(256).astype(np.uint16))
    for options in ({"data": tmp_path / "ids.npy"}, {"tokenizer": original}):
        assert opened_on(bare, **options)[1].ids.tolist() == text_ids(256).tolist()
    network, tokens = opened_on(tiny_model(vocab_size=256))
    assert tokens.ids.tobytes() == TEXT[:256]
    assert "read as bytes" in network.warnings[0]


def test_a_folder_of_other_weights_reads_as_any_folder_does(tmp_path, folder):
    weights = tmp_path / "model.safetensors"
    safetensors.torch.save_file(torch.nn.GRU(1, 3).state_dict(), weights)
    (tmp_path / "config.json").write_text('{"hidden_size": 3}')
    assert f"Its model is {weights}" in cli_error("memory", tmp_path)
    change(tmp_path / "config.json", model_type="my_gru")
    assert f"give {weights}" in cli_error("memory", tmp_path, "--data", weights)
    assert explain_memory(weights, data=np.sin(np.arange(300))).inputs["cell"] == "GRU"
    assert "It is a folder" in cli_error("modadd", folder)
    assert "Only memory, factors and explain" in cli_error("modadd", "hf:some/model")


def test_a_missing_extra_gets_its_install_command(monkeypatch, book):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert 'pip install "torch>=2.10" "transformers>=' in cli_error(
        "explain", "hf:a/b", "--data", book
    )


@pytest.fixture
def hub(monkeypatch, tmp_path, folder, no_sockets):
    """The hub's client, with an empty cache, talking to a function. Gives the paths asked for."""
    (folder / "own.py").write_text("raise SystemExit")
    files, asked = {path.name: path.read_bytes() for path in folder.iterdir()}, []
    refusals = {
        "gated": (401, "GatedRepo"),
        "wrong": (404, "RepoNotFound"),
        "step9": (404, "RevisionNotFound"),
        "busy": (403, ""),
    }

    def answer(request):
        asked.append(path := request.url.path)
        if "unplugged" in asked:
            raise httpx2.ConnectError("Network is unreachable")
        for word, (status, code) in refusals.items():
            # As on the hub, a gated model lists its files, and refuses to give them.
            if word in path and (word != "gated" or "/resolve/" in path):
                return httpx2.Response(status, headers={"X-Error-Code": code})
        if "/tree/" in path:
            return httpx2.Response(200, json=[entry(name) for name in files])
        if "/resolve/" not in path:
            return httpx2.Response(200, json={"id": "some/model", "sha": COMMIT})
        content = files[name := path.rpartition("/")[2]]
        headers = {"X-Repo-Commit": COMMIT, "ETag": entry(name)["oid"]}
        return httpx2.Response(200, headers=headers, content=content)

    def entry(name):
        digest = hashlib.sha1(files[name]).hexdigest()
        return {"type": "file", "path": name, "size": len(files[name]), "oid": digest}

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    factory = _http._GLOBAL_CLIENT_FACTORY
    huggingface_hub.set_client_factory(
        lambda: httpx2.Client(transport=httpx2.MockTransport(answer))
    )
    yield asked
    huggingface_hub.set_client_factory(factory)


def test_a_model_comes_from_the_hub_without_its_code_and_then_from_the_cache(hub):
    first = explain_factors("hf:some/model@step1", data=TEXT, limit=256, **QUICK)
    assert (first.inputs["model"], first.inputs["revision"]) == ("hf:some/model@step1", COMMIT)
    assert first.value("bits_per_token") == pytest.approx(own_bits(tiny_model(), text_ids(256)))
    assert any(path.endswith("/revision/step1") for path in hub)
    assert not any(path.endswith(".py") for path in hub)
    hub.append("unplugged")
    again = explain_factors("hf:some/model@step1", data=TEXT, limit=256, **QUICK)
    assert again.measures == first.measures
    with pytest.raises(InputError, match=r"could not be fetched.*unreachable.*Check the network"):
        opened_on("hf:other/model")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hf:some/gated", "The model is gated"),
        ("hf:some/wrong", "no such model"),
        ("hf:some/model@step9", "no revision 'step9'"),
        ("hf:some/busy", "HTTP 403"),
        ("hf:", "not a model's name"),
        ("hf:../a/b c", "not a model's name"),
    ],
)
def test_what_the_hub_refuses_gets_a_clear_error(hub, book, name, message):
    assert message in cli_error("memory", name, "--data", book)


def test_nothing_is_fetched_without_the_prefix_or_for_a_mistake(hub, book, folder):
    assert "No such file" in cli_error("memory", "some/model", "--data", book)
    assert "No such file" in cli_error("memory", "hf:some/model", "--data", "absent.txt")
    assert "needs --data" in cli_error("explain", "hf:some/model")
    assert "no tokenizer" in cli_error(
        "memory", folder, "--data", book, "--tokenizer", "some/model"
    )
    assert hub == []


def test_pythia_reads_a_text_as_the_library_does():
    name = "EleutherAI/pythia-70m"
    result = explain_factors(from_the_hub(name), data=TEXT, limit=128, units="0-3", **QUICK)
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXT[:2000].decode())["input_ids"][:128]
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    assert result.inputs["site"] == f"{KINDS['gpt_neox'][0]}.5"
    assert result.value("bits_per_token") == pytest.approx(own_bits(model, ids), rel=1e-4)


@pytest.mark.parametrize("name", [None, "EleutherAI/pythia-70m"])
def test_the_first_mlp_of_a_gpt_neox_has_no_influence_past_lag_0(name, original):
    """Its residual is parallel and its positions are rotary, so it sees one token."""
    sites = [f"gpt_neox.layers.{layer}.mlp.act" for layer in (0, 1)]
    model = from_the_hub(name) if name else original
    options = {"limit": 512, "context": 16, "units": "0-15", "offsets": "0-3", "controls": False}
    first, second = explain_factors(model, data=TEXT, site=sites, **options).parts.values()
    assert first.value("influence_per_lag")[0] > 0.5
    assert first.value("influence_per_lag")[1:] == [0, 0, 0]
    assert first.value("causal_conjunction_units") == 0
    assert "none is a true conjunction" in first.page().finding
    assert min(second.value("influence_per_lag")) > 0


def tokens_of(text, tokenizer=None, **options):
    tokenizer = read_tokenizer(tokenizer or tiny_tokenizer())
    return read_corpus(text, tokenizer=tokenizer, **options).tokens


def test_a_text_stays_text_through_special_tokens_and_split_characters():
    text = "a <s> of 日本語, then é and 🙂 the end"
    tokens = tokens_of(text.encode())
    assert 0 not in tokens.ids
    assert "".join(tokens.labels(0, len(tokens))) == text
    assert tokens.label(int(text_ids(text="日".encode())[0])).startswith("[")


def test_a_tokenizer_that_drops_a_first_space_keeps_it_in_labels():
    own = Tokenizer(models.WordLevel({"▁a": 0, "▁cat": 1, "▁.": 2, "?": 3}, unk_token="?"))
    own.pre_tokenizer, own.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=own, unk_token="?")
    assert tokens_of(b"a cat .", tokenizer).labels(0, 3) == [" a", " cat", " ."]
    [warning] = read_corpus(b"a dog", tokenizer=read_tokenizer(tokenizer)).warnings
    assert warning.startswith("50% of the tokens are ?")


def test_a_separator_splits_the_text_before_the_tokenizer_sees_it():
    tokens = tokens_of(b"the class\n\nan object\n", separator=r"\n")
    lines = [text_ids(text=line).tolist() for line in (b"the class", b"an object")]
    assert [part.tolist() for part in np.split(tokens.ids, tokens.starts[1:])] == lines


@pytest.mark.parametrize("text", [TEXT, b" " * 40_000 + TEXT])
def test_only_the_start_of_a_huge_text_is_read(text):
    # What follows is no UTF-8, so that reading it would fail.
    tokens = tokens_of(text + b"\xff" * 10**6, limit=900)
    assert tokens.ids.tolist() == text_ids(900, text).tolist()


def test_ids_among_the_padding_rows_get_a_caution():
    corpus = read_corpus(np.array([5, 299, 302]), tokenizer=read_tokenizer(tiny_tokenizer()))
    assert "past the tokenizer's last, 299 (1 of 3)" in corpus.warnings[0]
    assert corpus.tokens.labels(2, 3) == ["[302]"]
