"""Picks from a dead worker's log the line that says why it died."""

import re

# The most telling first. Each is what a runtime prints as it gives up.
_LAST_WORDS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"ERROR: \w+Sanitizer: .*",
        # Rust aborts with a second panic, which says nothing of the first.
        r"panicked at (?!.*\n?.*(?:cannot unwind|during cleanup)).*(?:(?<=:)\n.*)?",
        r"^terminate called .*(?:\n *what\(\):.*)?",
        r"^.*(?:[Aa]ssert(?:ion)?\b.*\b[Ff]ail|[Cc]heck failed).*",
        r"(?:\b(?:malloc|realloc|free|munmap)\w*(?:\(\))?: |double free|corrupted |\*\*\* \w+ smashing).*",
    )
]
_COMPLAINT = re.compile(r"^.*(?:error|fatal|fail|invalid|abort|cannot|unsupported|illegal).*", re.I | re.M)
_PYTHONS_DUMP = "Fatal Python error: "
_MAX_LENGTH = 300


def telling_line(log: str, *, chose_to_end: bool) -> str:
    """Empty if the log says no more than the signal. A process that was killed had no time to complain."""
    log = log.partition(_PYTHONS_DUMP)[0]
    for pattern in [*_LAST_WORDS, _COMPLAINT] if chose_to_end else _LAST_WORDS[:1]:
        if lines := pattern.findall(log):
            return " ".join(lines[-1].split())[:_MAX_LENGTH]
    return ""
