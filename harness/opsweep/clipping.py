"""Shortens a backend's text, in workers and in reports."""

MAX_MESSAGE_LENGTH = 4000


def clipped(text: str, length: int = MAX_MESSAGE_LENGTH) -> str:
    """Keeps both ends: a build log starts with its first error, and a crash's output ends with its cause."""
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]} [... {len(text) - 2 * half:,} characters left out ...] {text[-half:]}"
