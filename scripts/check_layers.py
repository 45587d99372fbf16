"""Checks that each folder under src/ includes only itself and folders on lower rows, and that no
two types have one name."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. Folders on one row may not include each other.
ROWS = [
    ["common"],
    ["sql", "net", "storage"],
    ["access", "expr"],
    ["table"],
    ["index"],
    ["segment"],
    ["planner", "upsert"],
    ["ingest"],
    ["exec", "lake"],
    ["cluster"],
    ["query", "tasks"],
    ["advisor"],
    ["controller", "broker", "server", "minion"],
    ["cli"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+)/')
NAMESPACE = re.compile(r"namespace ([\w:]*) ?\{")
DEFINITION = re.compile(r"(?:class|struct|union|enum class) ([\w:]+)(?: final)?(?: : .*| \{.*)$")


def find_violations(source_root: Path) -> Iterator[str]:
    for path in sorted(source_root.rglob("*")):
        if path.suffix not in (".h", ".cpp"):
            continue
        folder = path.relative_to(source_root).parts[0]
        if folder not in ROW_OF:
            yield f"{path}: {folder} has no row; give it one in scripts/check_layers.py"
            continue
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if not (match := INCLUDE.match(line)):
                continue
            included = match[1]
            if included in (".", ".."):
                yield f"{path}:{number}: write the include's path from src/"
            elif included != folder and ROW_OF.get(included, -1) >= ROW_OF[folder]:
                yield f"{path}:{number}: {folder} may not include {included}, which is not below it"


def find_name_clashes(source_root: Path) -> Iterator[str]:
    """The linker silently gives two such types one destructor."""
    homes: dict[str, Path] = {}
    for path in sorted([*source_root.rglob("*.h"), *source_root.rglob("*.cpp")]):
        namespaces: list[str] = []
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if match := NAMESPACE.match(line):
                namespaces.append(match[1])
            elif line.startswith("}  // namespace"):
                namespaces.pop()
            elif (match := DEFINITION.match(line)) and all(namespaces):
                name = "::".join([*namespaces, match[1]])
                if homes.setdefault(name, path) != path:
                    yield f"{path}:{number}: {homes[name]} also defines {name}; rename one"


if __name__ == "__main__":
    root = Path(sys.argv[1])
    sys.exit("\n".join([*find_violations(root), *find_name_clashes(root)]) or None)
