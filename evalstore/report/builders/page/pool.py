"""Number distinct values, so that the page holds each once."""

from collections.abc import Hashable


class Pool[H: Hashable]:
    def __init__(self, *first: H) -> None:
        self.codes = {value: code for code, value in enumerate(first)}

    def __call__(self, value: H) -> int:
        return self.codes.setdefault(value, len(self.codes))

    @property
    def values(self) -> list[H]:
        return list(self.codes)
