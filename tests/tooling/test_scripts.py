"""The lint and set-up scripts fail when they should."""

import shutil
import subprocess

import pytest

from scripts.cached_tidy import Unit, clean_among, fingerprint, group_units
from scripts.check_layers import find_name_clashes, find_violations
from tests.harness.paths import ROOT


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("inner", "clashes"), [(None, True), ("namespace {", False), ("namespace sql {", False)]
)
def test_two_types_may_not_have_one_name(tmp_path, inner, clashes):
    write(tmp_path / "upsert/a.h", "namespace gamay {\nclass Keys {\n};\n}  // namespace gamay\n")
    keys = "struct Keys final : Base {\n};\n"
    if inner:
        keys = f"class Keys;\n{inner}\n{keys}}}  // namespace\n"
    write(tmp_path / "exec/b.cpp", f"namespace gamay {{\n{keys}}}  // namespace gamay\n")
    assert bool(list(find_name_clashes(tmp_path))) == clashes


@pytest.mark.parametrize(
    ("file", "included", "allowed"),
    [
        ("exec/scan.cpp", '"segment/segment.h"', True),
        ("exec/operators/scan.cpp", '"exec/scan.h"', True),
        ("index/inverted.h", '"table/schema.h"', True),
        ("common/log.cpp", "<spdlog/spdlog.h>", True),
        ("common/log.cpp", '"exec/scan.h"', False),
        ("common/log.cpp", "<exec/scan.h>", False),
        ("table/schema.h", '"index/inverted.h"', False),
        ("broker/routes.cpp", '"controller/routes.h"', False),
        ("sql/lexer.cpp", '"../exec/scan.h"', False),
        ("unknown/thing.cpp", '"common/log.h"', False),
    ],
)
def test_layering(tmp_path, file, included, allowed):
    write(tmp_path / file, f"#include {included}\n")
    assert len(list(find_violations(tmp_path))) == (0 if allowed else 1)


def tidy_fingerprint(root, changes, flags=""):
    files = {
        ".clang-tidy": "",
        "src/a/a.cpp": '#include "a/a.h"',
        "src/a/a.h": '#include "b/b.h"',
        "src/b/b.h": "",
    }
    for name, text in (files | changes).items():
        write(root / name, text)
    source = root / "src/a/a.cpp"
    return fingerprint(Unit(source, f"clang++ -I{root}/src {flags} -c {source}"), root)


def test_tidy_finds_in_a_group_what_it_finds_alone(tmp_path, capsys):
    texts = {
        "first": "#include <stddef.h>\nsize_t one() { return 1; }\n",
        "second": "#include <stddef.h>\nsize_t two() { return 2; }\n",
        "misnamed": "int Three() { return 3; }\n",
        "clashing": "int one() { return 1; }\n",
        "unused": "using n::Thing;\n",
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.cpp").write_text(text)
    groups = group_units([Unit(tmp_path / f"{name}.cpp", "clang++ -o x") for name in texts])
    stems = [[unit.source.stem for unit in group] for group in groups]
    assert stems == [["first", "second", "misnamed"], ["clashing"], ["unused"]]
    assert clean_among(groups[0]) == groups[0][:2]
    assert "misnamed.cpp:1:5: error: invalid case style" in capsys.readouterr().out


def test_tidy_results_are_shared_by_clones_until_an_input_changes(tmp_path):
    original = tidy_fingerprint(tmp_path / "one", {})
    other = tmp_path / "deeper/two"
    assert tidy_fingerprint(other, {"src/b/unrelated.h": "int x;"}) == original
    assert tidy_fingerprint(other, {"src/b/b.h": "int x;"}) != original
    assert tidy_fingerprint(other, {".clang-tidy": "Checks: '*'"}) != original
    assert tidy_fingerprint(other, {}, flags="-DX") != original


def test_a_missing_installer_gets_a_one_line_remedy(tmp_path):
    for tool in ["bash", "cut", "dirname", "flock", "head", "mkdir", "sed", "sha256sum"]:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    result = subprocess.run(
        [ROOT / "scripts/env", "true"],
        env={"PATH": str(tmp_path), "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "micromamba" in line
