"""Number distinct values, so that the page holds each once."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar

H = TypeVar("H", bound=Hashable)


class Pool(Generic[H]):
    def __init__(self, *first: H) -> None:
        self.codes = {value: code for code, value in enumerate(first)}

    def __call__(self, value: H) -> int:
        return self.codes.setdefault(value, len(self.codes))

    @property
    def values(self) -> list[H]:
        return list(self.codes)
