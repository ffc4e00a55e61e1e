"""Makes a backend's text safe and short enough to show."""

import re

MAX_MESSAGE_LENGTH = 4000
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """A backend's text must not move the cursor or recolour the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str, width: int = 300) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else f"{line[: width - 3]}..."


def gist(verdict: str, message: str) -> str:
    """A crash's first line has its cause, and the rest is the worker's log."""
    return message.partition("\n")[0] if verdict == "crash" else message


def clipped(text: str, length: int = MAX_MESSAGE_LENGTH) -> str:
    """Keeps both ends: a build log starts with its first error, and a crash's output ends with its cause."""
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]} [... {len(text) - 2 * half:,} characters left out ...] {text[-half:]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
