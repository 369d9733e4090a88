"""A LaTeX document that compiles as it is; each table in it can be pasted into a paper."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from analysis.stats.tables import Table
from analysis.stats.writers.text import WIDEST, column_widths, printable

ROWS_PER_PAGE = {"table": 40, "sidewaystable": 28}  # lines
UPRIGHT_CHARACTERS = 145

PREAMBLE = r"""% To use a table in your paper, copy it and load booktabs, graphicx and rotating.
\documentclass[a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,booktabs,graphicx,rotating}
\usepackage[margin=18mm]{geometry}
\setlength{\belowcaptionskip}{6pt}
\extrafloats{200}
"""
SYMBOLS = {"−": "-", "∞": r"\infty", "≤": r"\leq", "≥": r"\geq", "<": "<", ">": ">", "|": "|", "→": r"\to"}
SYMBOLS |= {"α": r"\alpha", "β": r"\beta", "κ": r"\kappa", "μ": r"\mu", "σ": r"\sigma", "χ": r"\chi"}
ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"${command}$" for character, command in SYMBOLS.items()}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"–": "--", "[": "{[}", "*": "{*}", "-": "-{}", "`": "{`}"}
)


def escape(text: str) -> str:
    plain = " ".join(unicodedata.normalize("NFC", printable(text)).split())
    return re.sub(r"-\{\}(?!-)", "-", plain.translate(ESCAPES))


def write(tables: Sequence[Table]) -> bytes:
    body = "\n".join(map(_table, tables))
    return f"{PREAMBLE}{_stand_ins(body)}\\begin{{document}}\n\n{body}\n\\end{{document}}\n".encode()


def _stand_ins(body: str) -> str:
    """pdfLaTeX stops at a character that it has no font for. Print its code point instead."""
    lines = [
        rf"\ifcsname u8:\detokenize{{{character}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(character):04X}}}{{[U+{ord(character):04X}]}}\fi"
        for character in sorted(set(body))
        if not character.isascii()
    ]
    return "\n".join([r"\ifdefined\DeclareUnicodeCharacter", *lines, "\\fi\n"]) if lines else ""


def _table(table: Table) -> str:
    headings, rows, numeric = table.printed()
    widths = column_widths(headings, rows)
    float_name = "table" if sum(widths) + 3 * len(widths) <= UPRIGHT_CHARACTERS else "sidewaystable"
    layout = "".join("r" if right else "l" for right in numeric)

    def line(cells: list[str], position: str) -> str:
        wrapped = [
            _stack(textwrap.wrap(cell, max(width, 9)), side, position)
            for cell, width, side in zip(cells, widths, layout, strict=True)
        ]
        return " & ".join(wrapped) + r" \\"

    pages: list[list[str]] = [[]]
    height = 0
    for row in rows:
        tall = max(len(textwrap.wrap(cell, WIDEST)) or 1 for cell in row)
        if pages[-1] and height + tall > ROWS_PER_PAGE[float_name]:
            pages.append([])
            height = 0
        pages[-1].append(line(row, "t"))
        height += tall
    below = [rf"\par\smallskip{{\footnotesize {escape(text)}\par}}" for text in table.small_print()]
    lines = []
    for number, page in enumerate(pages):
        lines += [
            rf"\begin{{{float_name}}}" + ("[!htbp]" if float_name == "table" else ""),
            (r"\addtocounter{table}{-1}" if number else "")
            + rf"\caption{{{escape(table.title)}{' (continued)' if number else ''}}}",
            r"\centerline{\small\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{layout}}}",
            *[r"\toprule", line(headings, "b"), r"\midrule", *page, r"\bottomrule"],
            r"\end{tabular}}}",
            *(below if number == len(pages) - 1 else []),
            rf"\end{{{float_name}}}",
            "",
        ]
    return "\n".join(lines)


def _stack(lines: list[str], side: str, position: str) -> str:
    text = (r"\\\quad " if side == "l" else r"\\").join(map(escape, lines))
    return (
        rf"\begin{{tabular}}[{position}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}" if len(lines) > 1 else text
    )
