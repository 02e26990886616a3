"""The data sets that work by name."""

from pathlib import Path

from linreg_tb.tables import synthetic

# Gapminder's figures for 2007 (gapminder.org, CC BY).
GAPMINDER = Path(__file__).with_name("gapminder.tsv")
NAMES = (*synthetic.SETS, GAPMINDER.stem)


def read_columns(name: str) -> dict[str, list[str]]:
    """A bundled file is known to be clean, so it needs none of the reader that users' files go through."""
    lines = GAPMINDER.with_stem(name).read_text(encoding="utf-8").splitlines()
    columns = zip(*(line.split("\t") for line in lines), strict=True)
    return {header: cells for header, *cells in columns}
