"""Prints a measure beside Label Studio's.

Its figures were recorded for version 1.23.2 on two AMD EPYC cores, by the same methods, and not in this run.
"""

LABEL_STUDIO = {
    "answer to paint, p95, loopback": (673, "ms"),
    "answer to paint, p95, slow network": (891, "ms"),
    "largest clock error": (380, "ms"),
    "script and style": (7800, "KB"),
    "server CPU per answer": (101, "ms"),
    "idle web process": (261, "MiB"),
    "server start": (3.3, "s"),
}


def compare(measure: str, ours: float, detail: str = "") -> None:
    theirs, unit = LABEL_STUDIO[measure]
    name = f"{measure}, {detail}" if detail else measure
    print(
        f"{name:<40}{ours:7.1f} {unit:<4}Label Studio, recorded: {theirs} ({theirs / ours:.1f}x)", flush=True
    )
