"""The attributes that a new audit offers. Each is a quantity, so that "more in A" has one meaning."""

from typing import NamedTuple

from studyapp.cases.tables import key


class Entry(NamedTuple):
    name: str
    hints: str = ""  # Further words by which type-ahead finds it.
    part: str = ""  # The part of a constrained edit that would change it.


VOCABULARY = {
    "Lesion colour": [
        Entry("Darker pigmentation", "black brown hyperpigmented paler lighter", "Pigment darkness"),
        Entry("Number of colours", "several multiple variegation uneven", "Pigment colours"),
        Entry("Erythema of the lesion", "redness pink milky inflamed", "Pigment colours"),
        Entry("Blue-white veil", "blue grey gray", "Pigment colours"),
        Entry("Regression areas", "scar-like peppering depigmentation white", "Pigment colours"),
        Entry("Blotches", "eccentric dark area", "Pigment colours"),
    ],
    "Lesion structure": [
        Entry("Atypical pigment network", "reticular lines thickened irregular", "Texture"),
        Entry("Prominent pigment pattern", "typical network contrast", "Texture"),
        Entry("Dots and globules", "clods", "Texture"),
        Entry("Streaks", "pseudopods radial lines", "Texture"),
        Entry("Structureless areas", "homogeneous", "Texture"),
        Entry("Shiny white structures", "chrysalis crystalline lines rosettes", "Texture"),
        Entry("Vessels", "telangiectasia arborising vascular", "Texture"),
        Entry("Scale", "keratin crust rough", "Texture"),
        Entry("Ulceration", "erosion blood"),
        Entry("Milia-like cysts", "comedo openings"),
    ],
    "Lesion shape": [
        Entry("Asymmetry", "lopsided", "Shape"),
        Entry("Border irregularity", "edge notched outline", "Shape"),
        Entry("Border sharpness", "edge abrupt demarcated", "Texture"),
        Entry("Lesion size", "larger bigger smaller diameter", "Shape"),
    ],
    "Surrounding skin": [
        Entry("Pinker background", "erythema redness", "Background"),
        Entry("Darker background", "tan tone paler lighter", "Background"),
        Entry("Brown spots", "sun damage freckles lentigines", "Background"),
        Entry("Skin grooves", "dermatoglyphs lines furrows", "Texture"),
        Entry("Background texture", "pores rough smooth", "Texture"),
        Entry("Hair"),
    ],
    "Whole image": [
        Entry("Brighter image", "exposure lighting darker", "Brightness"),
        Entry("Pinker image", "colour balance cast tint red magenta green", "Colour balance"),
        Entry("Yellower image", "colour balance cast tint warm cool blue", "Colour balance"),
        Entry("Sharper image", "focus blur", "Texture"),
        Entry("Dark corners", "vignette frame", "Background"),
        Entry("Glare or bubbles", "reflection gel"),
        Entry("Ink or ruler", "marker pen"),
    ],
}
PART_OF = {entry.name: entry.part for entries in VOCABULARY.values() for entry in entries if entry.part}


def tidy(words: str) -> str:
    return " ".join(words.split())


def term_key(words: str) -> str:
    """ "Blue white veil" and "blue-white veil." are one term."""
    return key(words) or tidy(words)
