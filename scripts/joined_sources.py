"""Joins .cpp files into one text, so that clang-tidy walks the headers that they share only once.

That walk is most of its time. Which files can be joined is only guessed, from their text: a wrong
guess gives a text that does not compile, and the caller then tries smaller groups.
"""

import re
from pathlib import Path

GROUP_SIZE_MAX = 12

_INCLUDE = re.compile(r"^#include .*$", re.M)
_USED_NAME = re.compile(r"^using [\w:]+::(\w+);", re.M)
# With clang-format's layout, only what is declared in a namespace starts a line.
_TYPE = re.compile(r"^(?:struct|class|enum class|enum|concept) (\w+)", re.M)
_FUNCTION_OR_VARIABLE = re.compile(r"^(?!using|namespace)\w[^=(\n]*?[ *&](\w+)(?:[({;]| =)", re.M)


def groups_of(sources: list[Path]) -> list[list[Path]]:
    """No two files of a group declare one name."""
    alone: list[list[Path]] = []
    groups: list[tuple[list[Path], set[str]]] = []
    for source in sources:
        text = source.read_text()
        if _must_stand_alone(text):
            alone.append([source])
            continue
        names = {*_TYPE.findall(text), *_FUNCTION_OR_VARIABLE.findall(text)}
        for members, taken in groups:
            if len(members) < GROUP_SIZE_MAX and not names & taken:
                members.append(source)
                taken |= names
                break
        else:
            groups.append(([source], names))
    return [members for members, _ in groups] + alone


def joined(sources: list[Path]) -> str:
    """It leaves out what an earlier file has declared alike, since checks would flag the repeat."""
    seen: set[str] = set()
    lines: list[str] = []
    for source in sources:
        own = source.read_text().splitlines()
        lines += (line for line in own if line not in seen)
        seen |= {line for line in own if _INCLUDE.match(line) or _USED_NAME.match(line)}
    return "\n".join(lines) + "\n"


def _must_stand_alone(text: str) -> bool:
    """A macro would reach the next file, and the next file could hide an unused `using`."""
    is_unused = (len(re.findall(rf"\b{name}\b", text)) == 1 for name in _USED_NAME.findall(text))
    return bool(re.search(r"^#\s*(define|if|pragma)", text, re.M)) or any(is_unused)
