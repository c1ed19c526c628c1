"""Opening a language model, which also settles how its text is read."""

from glassgauge.core.checks import whole_number
from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Assumption, Remark
from glassgauge.io.data.tokenizer import has_tokenizer, load_tokenizer
from glassgauge.io.files import blaming
from glassgauge.sources.base import Source, matching_sites
from glassgauge.sources.language.network import LanguageModel
from glassgauge.sources.language.source import LanguageSource
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.options import ALL_LAYERS, NetworkOptions
from glassgauge.workflows.explain.sequences import GivenData

_USUAL_CONTEXT = 128
_BYTES = 256


def open_language_model(
    given: GivenModel, model: LanguageModel, options: NetworkOptions, data: GivenData
) -> tuple[Source, list[str]]:
    """It tells `data` the tokenizer, the context and the usual amount of text."""
    if not data.is_given:
        raise InputError(f"{given.name}: A language model needs --data: a text, or token ids.")
    is_text = data.is_text  # A wrong path is found before anything is downloaded.
    with blaming(given.name):
        if stored := given.stored:
            stored.require_runnable()
            if not data.options.given("tokenizer", "vocab") and has_tokenizer(stored.folder):
                data.tokenizer = load_tokenizer(stored.folder, given.name)
        opening = data.tokenizer.opening if data.tokenizer else []
        whole = model.on_device(options.device, opening)
        warnings = list(whole.warnings)
        if data.tokenizer and opening:
            warnings.append(
                Remark(
                    f"Each window starts with {data.tokenizer.decode(opening).strip()}, which the "
                    "tokenizer puts before a text. That position is not scored."
                )
            )
        if is_text and not data.tokenizer and data.options.vocab is None:
            warnings.append(_as_bytes(whole))
        data.context = _context(data.context, whole.intake.most_steps)
        data.usual_limit = whole.usual_positions
        sites = _sites(whole, options)
    source = whole.studying(sites[-1])
    source.chosen_sites = sites
    return source, warnings


def _as_bytes(source: Source) -> str:
    if (size := source.intake.vocabulary_size or 0) > _BYTES:
        raise InputError(
            f"It reads {size:,} kinds of token, and comes with no tokenizer. Give --tokenizer (in "
            "Python, tokenizer=), or token ids in a .npy file."
        )
    return Assumption("The model comes with no tokenizer, so the text was read as bytes.")


def _context(asked: int | None, most: int | None) -> int:
    if asked is None:
        return min(_USUAL_CONTEXT, most or _USUAL_CONTEXT)
    if most is not None and asked > most:
        raise InputError(
            f"It has positions for {most:,} tokens of text. Set --context to that or less, and not "
            f"to {asked:,}."
        )
    return asked


def _sites(source: LanguageSource, options: NetworkOptions) -> list[str]:
    if options.site is not None:
        return matching_sites(options.site, source.sites)
    if not (blocks := source.blocks):
        plain = (site for site in source.sites if ":" not in site)
        raise InputError(
            f"No list of blocks was found in it. Choose with --site among: {listing(plain, 60)}."
        )
    if options.layer in (None, ALL_LAYERS):
        return blocks
    return [blocks[whole_number("layer", options.layer, -len(blocks), len(blocks) - 1)]]
