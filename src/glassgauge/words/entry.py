"""The words for one measure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Words:
    """
    >>> words = Words("time constant", "How slowly it fades.", unit="steps", by="mode")
    >>> words.title, words.axis, words.at("mode 2")
    ('time constant, by mode (steps)', 'time constant (steps)', 'time constant at mode 2 (steps)')
    """

    #: A few words, as they would stand in the middle of a sentence.
    label: str
    meaning: str
    unit: str = ""
    #: What a list has one value for, where the label does not say.
    by: str = ""

    @property
    def title(self) -> str:
        """For the whole measure, in a table or on a card."""
        return self._with_unit(f"{self.label}, by {self.by}" if self.by else self.label)

    @property
    def axis(self) -> str:
        """For the values' axis of a figure, whose other axis says what they are by."""
        return self._with_unit(self.label)

    def at(self, place: str) -> str:
        """For one value of a list."""
        return self._with_unit(f"{self.label} at {place}")

    def _with_unit(self, text: str) -> str:
        return f"{text} ({self.unit})" if self.unit else text
