"""The bundled lectures, and finding one by what a user types."""

from pathlib import Path

from linreg_tb.core.errors import InputError, unknown


def bundled() -> dict[str, Path]:
    """By name, in teaching order. The file `2-core-api.md` is the second, and is named `core-api`."""
    return {path.stem.partition("-")[2]: path for path in sorted(Path(__file__).parent.glob("*-*.md"))}


def find(wanted: str) -> Path:
    """By its name, the start of its name, its number, or the path of a Markdown file."""
    if wanted.lower().endswith(".md"):
        return Path(wanted)
    lectures = bundled()
    matches = [
        name for name, path in lectures.items() if name.startswith(wanted) or path.stem.startswith(wanted)
    ]
    if not matches:
        raise unknown("lecture", wanted, lectures)
    if len(matches) > 1:
        raise InputError(f"{wanted!r} could mean {' or '.join(map(repr, matches))}.")
    return lectures[matches[0]]
