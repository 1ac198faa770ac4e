"""Any text as LaTeX that pdflatex sets with no package, and how wide it comes out."""

import unicodedata

from driftlab.study.report.table import FAILED, OUTSIDE, PAD

GREEK = dict(
    zip(
        "αβγδεϵζηθϑικλμµνξπϖρϱσςτυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ",
        """alpha beta gamma delta varepsilon epsilon zeta eta theta vartheta iota kappa lambda mu mu
        nu xi pi varpi rho varrho sigma varsigma tau upsilon varphi phi chi psi omega Gamma Delta
        Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega""".split(),  # noqa: SIM905
        strict=True,
    )
)
SYMBOLS = {"±": "pm", "×": "times", "÷": "div", "·": "cdot", "≤": "le", "≥": "ge", "≠": "ne"}
SYMBOLS |= {"≈": "approx", "∞": "infty", "→": "to", "∈": "in", "∂": "partial", "∇": "nabla"}
SYMBOLS |= {"√": "surd", "ℓ": "ell", "∼": "sim", "~": "sim", "\\": "backslash", "‖": "|"}
LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O"}
LETTERS |= {"ł": "l", "Ł": "L", "ı": "i", "…": "dots", "_": "_", "^": "^"}
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0323",
        "`'^~=u.\"rHvcd",
    )
)
SPELLINGS = {
    **{letter: f"\\{letter}" for letter in "&%$#"},
    **{letter: f"$\\{letter}$" for letter in "{}"},
    **{letter: f"${letter}$" for letter in "<>|"},
    **{letter: f"{{{letter}}}" for letter in "[]*`"},  # which may extend what precedes them
    **{letter: f"$\\{name}$" for letter, name in (GREEK | SYMBOLS).items()},
    **{letter: f"\\{name}{{}}" for letter, name in LETTERS.items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo")),
    **{"−": "$-$", "–": "--", "—": "---", "°": r"$^\circ$", "′": "$'$", "⁄": "/"},
    **{"‘": "{`}", "’": "'", "“": "``", "”": "''", '"': "''"},
    PAD: r"\phantom{0}",
    FAILED: r"\makebox[.5em]{$^\dagger$}",
    OUTSIDE: r"\makebox[.5em]{$^\ddagger$}",
}
SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
# Upper bounds, in ems of Computer Modern.
WIDTHS = {0.28: ".,:;![]il|'`", 0.34: " fj-", 0.4: "()rstI", 0.5: f"0123456789acegoz/*_–†‡{PAD}"}
WIDTHS |= {0.56: "bdhknpquvxy", 0.84: "mw%#", 0.79: "ABCDEFGHJKLNOPQRSTUVXYZ−+=<>&"}
WIDTH_OF = {letter: width for width, letters in WIDTHS.items() for letter in letters}
WIDEST = 1.03


def escaped(text: str) -> str:
    return "".join(map(_spelling, unicodedata.normalize("NFC", text)))


def _spelling(letter: str) -> str:
    """A letter that the standard fonts lack is given by its code point, so labels stay distinct."""
    if letter in SPELLINGS:
        return SPELLINGS[letter]
    if not letter.isprintable():
        return " "
    if letter.isascii():
        return letter
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if marks and all(map(unicodedata.combining, marks)):
        spelt = _spelling(base)
        if base.isascii() and marks[0] in ACCENTS:
            return f"\\{ACCENTS[marks[0]]}{{{_spelling('ı') if base == 'i' else spelt}}}"
        return spelt
    if (simpler := unicodedata.normalize("NFKC", letter)) != letter:
        script = SCRIPTS.get(unicodedata.decomposition(letter).partition(" ")[0], "")
        return f"{script}{{{escaped(simpler)}}}"
    return f"{{[U+{ord(letter):04X}]}}"


def ems(text: str) -> float:
    return sum(map(_ems, text))


def _ems(letter: str) -> float:
    if letter in WIDTH_OF:
        return WIDTH_OF[letter]
    if (spelt := _spelling(letter)).startswith("{[U+"):
        return ems(spelt[1:-1])
    return WIDEST * len(unicodedata.normalize("NFKC", letter))


def wrapped(text: str, most_ems: float) -> list[str]:
    """Lines that break at spaces, and within a word only if it fills more than a line."""
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and ems(f"{lines[-1]} {word}") > most_ems:
            lines.append("")
        elif lines[-1]:
            lines[-1] += " "
        for letter in word:
            if ems(lines[-1] + letter) > most_ems:
                lines.append("")
            lines[-1] += letter
    return lines
