"""`python -m benchmarks [AREA ...]`: time the work of every area, or of those named."""

import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def cells(row: Row) -> dict[str, str]:
    missed = " (missed)" if row.target and row.seconds > row.target else ""
    peer = ""
    if row.peer_seconds:
        ratio = float(f"{row.peer_seconds / row.seconds:.2g}")
        peer = f"{row.peer} {duration(row.peer_seconds)} ({ratio:,.10g}×)"
    return {
        "work": row.work,
        "Python": duration(row.python),
        "command" if row.python else "time": duration(row.seconds),
        "target": duration(row.target) + missed,
        "peak memory": f"{row.megabytes:,.0f} MB" if row.megabytes else "",
        "R peer": peer,
    }


def table(rows: list[dict[str, str]]) -> str:
    """In Markdown, without the columns that are empty."""
    heads = [head for head in rows[0] if any(row[head] for row in rows)]
    lines = [heads, ["---"] * len(heads), *([row[head] for head in heads] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    # One core, unless a benchmark asks for more. This must come before NumPy is imported.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each command would compile every module.
    modules = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])]
    areas = [
        name for name in modules if name not in ("__main__", "harness", "best_dose", "app_edits")
    ]
    if unknown := set(sys.argv[1:]) - set(areas):
        sys.exit(f"No such area: {', '.join(sorted(unknown))}. Choose from {', '.join(areas)}.")
    for area in sys.argv[1:] or areas:
        print(f"\n### {area.capitalize()}\n", flush=True)
        print(table([cells(row) for row in import_module(f"benchmarks.{area}").measure()]))


if __name__ == "__main__":
    main()
