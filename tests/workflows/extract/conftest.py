import pytest

from workflows.extraction import asking
from workflows.extraction.errors import Unreadable


@pytest.fixture
def extract():
    """Reads a file in a real helper process."""

    def read(content, format, source=None, **options):
        return asking.read(content.encode() if isinstance(content, str) else content, format, options, **source or {})

    return read


@pytest.fixture
def refusal(extract):
    """The code and the message with which a file is refused."""

    def read(*arguments, **options):
        with pytest.raises(Unreadable) as raised:
            extract(*arguments, **options)
        return f"{raised.value.code}: {raised.value}"

    return read
