"""A finding in Markdown, for an engine's bug tracker."""

import re
from collections.abc import Mapping

from opsweep.results.files import MARKDOWN_MARK
from opsweep.results.format import Finding
from opsweep.results.wording import REPEATS, caution_line, device_line, unoptimised_line
from opsweep.text import printable


def _fenced(text: str, language: str = "text") -> str:
    """The fence is longer than any inside, so that the text stays text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def finding_markdown(finding: Finding, description: Mapping[str, str], version: str) -> str:
    smallest = finding["smallest"]
    facts = [f"- Smallest case: `{smallest['case']}`. {REPEATS[finding['repeats']]}"]
    facts += [f"- {caution_line(finding)}"] * ("untested_trigger" in finding)
    facts += [f"- Nearest case that passes: `{finding['nearest_pass']}`"] * bool(finding["nearest_pass"])
    facts += [f"- Diagnosis: `{finding['diagnosis']}`"] * bool(finding["diagnosis"])
    facts += [f"- {finding.get('unsettled')}"] * ("unsettled" in finding)
    facts += [f"- It passes on `{label}`." for label in finding.get("passes_on", ()) if "`" not in label]
    facts += [f"- {unoptimised_line(finding)}"] * ("unoptimised" in finding)
    sections = [
        f"{MARKDOWN_MARK}\n### {finding['verdict']}: `{smallest['case']}`",
        f"{finding['trigger']}.",
        "\n".join(facts),
        _fenced(
            f"{finding['backend']}: {device_line(description)}\nopsweep {version}\n\n{smallest['message']}"
        ),
        _fenced(finding["script"], "python"),
    ]
    return "\n\n".join(sections) + "\n"
