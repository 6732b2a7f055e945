"""`typing.NamedTuple`, made several times sooner. A command defines a hundred of them as it starts.

The standard one compiles a constructor for each class and, before Python 3.14, each annotation too.
"""

import sys
from collections import namedtuple
from collections.abc import Iterable
from functools import cache
from types import FunctionType
from typing import TYPE_CHECKING, Any

__all__ = ["NamedTuple"]

if TYPE_CHECKING or sys.version_info >= (3, 14):
    from typing import NamedTuple
else:

    @cache
    def _model(size: int) -> type:
        """Return a standard named tuple, whose constructor and accessors serve all classes of that size."""
        return namedtuple("Model", [f"field{position}" for position in range(size)])

    class _Methods(tuple):
        __slots__ = ()

        @classmethod
        def _make(cls, values: Iterable[Any]) -> Any:
            return cls(*values)

        def _replace(self, /, **changes: Any) -> Any:
            changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
            if changes:
                raise ValueError(f"{type(self).__name__} has no fields {list(changes)}")
            return changed

        def _asdict(self) -> dict[str, Any]:
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self) -> tuple[Any, ...]:
            return tuple(self)

        def __repr__(self) -> str:
            return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"

    class _NamedTupleMaker(type):
        def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> type:
            if not bases:
                return super().__new__(cls, name, bases, namespace)
            fields = tuple(namespace.get("__annotations__", ()))
            model = _model(len(fields))
            code = model.__new__.__code__.replace(co_varnames=("_cls", *fields), co_name=name)
            defaults = tuple(namespace[field] for field in fields if field in namespace)
            members = {"__slots__": (), "_fields": fields, "__match_args__": fields}
            members["__new__"] = FunctionType(code, model.__new__.__globals__, name, defaults)
            members |= {field: vars(model)[own] for field, own in zip(fields, model._fields, strict=True)}
            return type(name, (_Methods,), namespace | members)

    class NamedTuple(metaclass=_NamedTupleMaker):
        pass
