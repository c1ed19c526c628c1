"""A tokenizer.json as --vocab, made and checked by `tokenizers` itself."""

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from glassgauge import InputError
from glassgauge.io.data.text import read_corpus
from glassgauge.io.data.vocabulary import read_vocabulary
from glassgauge.workflows.explain.options import DataOptions
from glassgauge.workflows.explain.sequences import GivenData

TEXT = "café au lait, the Café of the day"
BYTES = {spelt: at for at, spelt in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}


def tokenizer(model, splitter=None, trainer=None, normalizer=None):
    made = Tokenizer(model)
    for part, value in (("pre_tokenizer", splitter), ("normalizer", normalizer)):
        if value:
            setattr(made, part, value)
    if trainer:
        made.train_from_iterator([TEXT] * 5, trainer(show_progress=False))
    return made


@pytest.fixture
def read(tmp_path):
    def reading(made, text, option="vocab"):
        made.save(str(path := tmp_path / "tokenizer.json"))
        return GivenData(DataOptions(data=text.encode(), **{option: path})).corpus(None).tokens

    return reading


@pytest.mark.parametrize("option", ["vocab", "tokenizer"])
def test_bytes_are_not_looked_up_as_characters(read, option):
    made = tokenizer(models.BPE(BYTES, []), pre_tokenizers.ByteLevel(add_prefix_space=False))
    made.enable_truncation(2)
    tokens = read(made, "café a", option)
    assert tokens.ids.tolist() == [66, 64, 69, 127, 102, 220, 64]
    assert tokens.labels(0, 7) == ["c", "a", "f", "", "é", " ", "a"]


@pytest.mark.parametrize(
    "parts",
    [
        (models.BPE, pre_tokenizers.ByteLevel(), trainers.BpeTrainer),
        (models.Unigram, pre_tokenizers.Metaspace(), trainers.UnigramTrainer),
        (models.WordLevel, pre_tokenizers.Whitespace(), trainers.WordLevelTrainer),
        (models.BPE, None, trainers.BpeTrainer, normalizers.Lowercase()),
    ],
)
def test_the_ids_are_the_librarys_own(read, parts):
    made = tokenizer(parts[0](), *parts[1:])
    assert read(made, TEXT).ids.tolist() == made.encode(TEXT).ids


def test_one_that_only_looks_up_characters_is_a_vocabulary(read):
    tokens = read(tokenizer(models.BPE({"a": 0, "é": 1, "\n": 2}, [])), "aé\r\na")
    assert (tokens.kind, tokens.ids.tolist()) == ("characters", [0, 1, 2, 0])


def test_no_character_is_dropped_in_silence(read):
    made = tokenizer(models.BPE(), None, trainers.BpeTrainer)
    with pytest.raises(InputError, match="outside the vocabulary: 'z'"):
        read(made, "the zed")


def test_a_vocabulary_of_bytes_without_its_tokenizer_is_refused():
    with pytest.raises(InputError, match=r"spells bytes.*tokenizer\.json"):
        read_corpus("café".encode(), vocabulary=read_vocabulary(BYTES))
