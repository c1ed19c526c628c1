import gzip
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glassgauge import InputError, explain_memory
from glassgauge.core import scratch
from glassgauge.io.data.decoding import decoded, start_of
from glassgauge.io.data.text import read_corpus
from glassgauge.io.data.vocabulary import read_vocabulary
from support import random_rnn

VOCABULARY = {"a": 0, "é": 1, "\n": 2, " ": 3}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@given(st.text("ab,", max_size=30), st.sampled_from([",", ",,", "a,"]))
def test_splitting_agrees_with_str_split(text, separator):
    text += "b"
    tokens = read_corpus(text.encode(), separator=separator).tokens
    found = [bytes(part).decode() for part in np.split(tokens.ids, tokens.starts[1:])]
    assert found == [part for part in text.split(separator) if part]


def test_bytes_are_read_untouched(saved):
    content = b"\xef\xbb\xbfa\r\n\x00\xff"
    assert bytes(read_corpus(saved(content)).tokens.ids) == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_characters_as_people_save_them(saved, encoding, line_end):
    path = saved((f"aé{line_end}é a" * 9).encode(encoding))
    corpus = read_corpus(path, vocabulary=VOCABULARY, limit=6)
    assert corpus.tokens.ids.tolist() == [0, 1, 2, 1, 3, 0]
    assert bool(corpus.warnings) == (line_end != "\n")


def test_a_separator_need_not_be_in_the_vocabulary():
    tokens = read_corpus(b"aa\ta", vocabulary=VOCABULARY, separator=r"\t").tokens
    assert (tokens.ids.tolist(), tokens.starts.tolist()) == ([0, 0, 0], [0, 2])


def test_ids_split_at_rows_and_at_the_separator(tmp_path):
    np.save(tmp_path / "ids.npy", np.array([[4, 50_256, 5], [6, 7, 50_256]], np.uint16))
    corpus = read_corpus(tmp_path / "ids.npy", separator="50256")
    assert (corpus.tokens.ids.tolist(), corpus.tokens.starts.tolist()) == ([4, 5, 6, 7], [0, 1, 2])
    assert corpus.kept.tolist() == [0, 2, 3, 4]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"aa\nab", {"vocabulary": VOCABULARY}, "outside the vocabulary: 'b' .first on line 2"),
        (b"a\xe9a", {"vocabulary": VOCABULARY}, "not UTF-8"),
        (b",,,", {"separator": ","}, "no tokens"),
        (b"abc", {"separator": ""}, "--separator must be some text"),
        (gzip.compress(b"abc", mtime=0), {}, "gzip archive"),
        (b"\x93NUMPY\x01", {}, "cut off or damaged"),
    ],
)
def test_bad_text_names_the_file_and_the_cause(saved, content, options, message):
    with pytest.raises(InputError, match=f"file: .*{message}"):
        read_corpus(saved(content), **options)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_ids_in_an_npz(tmp_path, save):
    save(tmp_path / "one.npz", [[4, 5], [6, 7]])
    save(tmp_path / "two.npz", targets=[1, 2], inputs=[[4, 5], [6, 7]])
    for name, warnings in (("one.npz", 0), ("two.npz", 1)):
        corpus = read_corpus(tmp_path / name)
        assert (corpus.tokens.ids.tolist(), corpus.tokens.starts.tolist()) == ([4, 5, 6, 7], [0, 2])
        assert len(corpus.warnings) == warnings
    save(tmp_path / "unclear.npz", a=[1], b=[2])
    with pytest.raises(InputError, match=r"several arrays \(a, b\)"):
        read_corpus(tmp_path / "unclear.npz")


def test_zipped_text_is_not_taken_for_an_npz(tmp_path):
    with zipfile.ZipFile(tmp_path / "text.zip", "w") as archive:
        archive.writestr("text", "about x.npy")
    with pytest.raises(InputError, match="Unpack it"):
        read_corpus(tmp_path / "text.zip")


@pytest.mark.parametrize(("inputs", "shape"), [(3, (400,)), (12, (400, 12))], ids=["ids", "counts"])
def test_whole_numbers_mean_the_same_in_npz_as_in_npy(tmp_path, inputs, shape):
    data = np.random.default_rng(0).integers(3, size=shape)
    np.save(tmp_path / "x.npy", data)
    np.savez(tmp_path / "x.npz", data)
    model = random_rnn(0, features=inputs)
    plain, zipped = (explain_memory(model, data=tmp_path / name) for name in ("x.npy", "x.npz"))
    assert zipped.measures == plain.measures
    assert ("token_kind" in zipped.inputs) == (len(shape) == 1)


def test_ids_must_be_in_a_vocabulary_that_is_given():
    with pytest.raises(InputError, match="Token 4 at position 1 is outside the vocabulary"):
        read_corpus([3, 4], vocabulary=VOCABULARY)


def test_pickled_arrays_are_not_opened(tmp_path):
    np.save(tmp_path / "ids.npy", np.array([[1], [2, 3]], object))
    with pytest.raises(InputError, match="can run code"):
        read_corpus(tmp_path / "ids.npy")


@pytest.mark.parametrize(
    "text",
    [
        r'{"a": 0, "é": 1, "\n": 2, " ": 3}',
        r'["a", "é", "\n", " "]',
        r'{"0": "a", "1": "é", "2": "\n", "3": " "}',
        r'{"model": {"vocab": {"a": 0, "é": 1, "\n": 2, " ": 3}}}',
        "a\né\n\\n\n \n",
        "\ufeffa\r\né\r\n\\n\r\n \r\n\r\n",
        r"aé\n ",
        "a  \né  \n\\n  \n   \n",
        r'{"model": {"vocab": [["a", 0], ["é", 0], ["\n", 0]]}, '
        '"added_tokens": [{"id": 3, "content": " "}]}',
    ],
)
def test_forms_of_a_vocabulary(saved, text):
    assert read_vocabulary(saved(text.encode())) == VOCABULARY


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n\nb", "Line 2 is empty"),
        ("a\nb\na", "lists 'a' 2 times"),
        ('{"a": 0, "a": 1}', "lists 'a' 2 times"),
        ('{"a": -1}', "not a token and an id"),
        ('{"a": 0,', "not valid JSON"),
        ("token\tid\na\t5\nb\t3", "looks like a table"),
    ],
)
def test_a_doubtful_vocabulary_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_vocabulary(saved(text.encode()))


def test_large_scratch_arrays_live_in_a_file(monkeypatch):
    monkeypatch.setattr(scratch, "LARGEST_IN_MEMORY", 100)
    assert scratch.scratch_array((5, 5), np.float32).base is None
    assert isinstance(scratch.scratch_array((6, 5), np.float32).base, np.memmap)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@given(st.text("aé€😀\u0800", min_size=1, max_size=12), st.integers(3, 40))
def test_the_start_of_a_text_never_stops_inside_a_character(encoding, text, size):
    content = ("\ufeff" * encoding.endswith("be") + "a" + text).encode(encoding)
    start = start_of(memoryview(content), size)
    assert f"a{text}".startswith(decoded(start))
    assert len(start) >= min(size, len(content))


def test_cut_off_utf_16_is_not_taken_for_utf_8():
    with pytest.raises(InputError, match="not UTF-8"):
        decoded("abc".encode("utf-16")[:-1])
