"""The base of frozen dataclasses. A subclass needs no decorator.

`@dataclass(frozen=True)` compiles six methods anew for each class. That would be a third of the
time that loading takes, and each garbage collection of the user's would visit them all.
"""

import dataclasses
import operator
from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:  # it only informs type checkers, and Python 3.10 lacks it

    def dataclass_transform(**_: object) -> Callable[[type], type]:
        return lambda kind: kind


# A field can hold any variable of the user's, and `from dataclasses import *` makes MISSING one.
_NOT_GIVEN = object()


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Value:
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    __match_args__: ClassVar[tuple[str, ...]]  # the fields that can be given by position
    _defaults: ClassVar[dict[str, object]]  # of every field, in the order in which they are stored
    _without_default: ClassVar[tuple[str, ...]]
    _compared: ClassVar[Callable[[object], object]]

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # `dataclass` is slow to make one up
        dataclasses.dataclass(cls, init=False, repr=False, eq=False, kw_only=kw_only)
        fields = dataclasses.fields(cls)
        cls._without_default = tuple(each.name for each in fields if each.default is MISSING)
        cls._defaults = {each.name: each.default for each in fields}
        cls._defaults |= dict.fromkeys(cls._without_default, _NOT_GIVEN)
        compared = [each.name for each in fields if each.compare]
        cls._compared = operator.attrgetter(*compared) if compared else type

    def __init__(self, /, *given: object, **named: object) -> None:
        values = self.__dict__
        values.update(self._defaults)
        values.update(zip(self.__match_args__, given, strict=False), **named)
        if len(values) > len(self._defaults) or len(given) > len(self.__match_args__):
            raise TypeError(f"{type(self).__name__} takes only {', '.join(self._defaults)}")
        if given and named and not named.keys().isdisjoint(self.__match_args__[: len(given)]):
            raise TypeError(f"{type(self).__name__} was given a field twice")
        for name in self._without_default:
            if values[name] is _NOT_GIVEN:
                make = self.__dataclass_fields__[name].default_factory
                if not callable(make):
                    raise TypeError(f"{type(self).__name__} needs {name}")
                values[name] = make()

    if not TYPE_CHECKING:  # which would take these to mean that any attribute can be set

        def __setattr__(self, name: str, value: object) -> None:
            raise FrozenInstanceError(f"cannot assign to field {name!r}")

        def __delattr__(self, name: str) -> None:
            raise FrozenInstanceError(f"cannot delete field {name!r}")

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        compared = type(self)._compared
        return compared(self) == compared(other)

    def __hash__(self) -> int:
        return hash(type(self)._compared(self))

    def __repr__(self) -> str:
        shown = (each.name for each in dataclasses.fields(self) if each.repr)
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
        return f"{type(self).__qualname__}({fields})"
