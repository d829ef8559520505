"""What templates see, in a form that lets a loop use a large value without loading or copying it for each item."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from workflows.templating import limits, pool

_UNREAD: Any = object()


class Constant:
    """A value that never changes, such as a finished step's output. It is loaded when it is first read.

    Helpers keep it under its `key`, so no other value may ever have that key: start it with the run's id.
    """

    def __init__(self, key: str, load: Callable[[], Any]) -> None:
        self.key = key
        self._load = load
        self._value = _UNREAD
        self._size: int | None = None

    @property
    def value(self) -> Any:
        if self._value is _UNREAD:
            self._value = self._load()
        return self._value

    @classmethod
    def of(cls, key: str, value: Any) -> Self:
        """For a value that is at hand."""
        constant = cls(key, lambda: value)
        constant._value = value
        return constant

    @property
    def is_worth_keeping(self) -> bool:
        """Whether it is large, or has not had to be loaded yet."""
        if self._value is _UNREAD:
            return True
        if self._size is None:
            self._size = len(pool.encode(self._value))
        return self._size > limits.SMALL_BYTES


class Scope(Mapping[str, Any]):
    """Names and their values. Reading a name that is bound to a `Constant` gives its value.

    Add names with `scope | {…}`. `{**scope}` also works, but loads every constant.
    """

    def __init__(self, bound: Mapping[str, Any] | None = None, *, repeats: bool = False) -> None:
        self.bound = dict(bound or {})
        self.repeats = repeats  # Whether the same templates are about to be rendered with the same constants again.

    def __getitem__(self, name: str) -> Any:
        value = self.bound[name]
        return value.value if isinstance(value, Constant) else value

    def __setitem__(self, name: str, value: Any) -> None:
        self.bound[name] = value

    def __contains__(self, name: object) -> bool:
        return name in self.bound

    def __iter__(self) -> Iterator[str]:
        return iter(self.bound)

    def __len__(self) -> int:
        return len(self.bound)

    def __or__(self, more: Mapping[str, Any]) -> "Scope":
        return Scope({**self.bound, **more}, repeats=self.repeats)


def for_turn(context: Mapping[str, Any], **names: Any) -> Scope:
    """What one of many items or pages sees: the context and these names. Helpers keep its large constants."""
    return Scope({**bound_in(context), **names}, repeats=True)


def bound_in(context: Mapping[str, Any]) -> Mapping[str, Any]:
    """A context with its constants as they are, unread."""
    return context.bound if isinstance(context, Scope) else context
