"""The audit's subsets of three public data sets (DeGrave et al.): melanoma, and benign lesions that resemble it."""

from collections.abc import Callable

from studyapp.cases.tables import key

MELANOMA, LOOK_ALIKE = "melanoma", "look-alike"
CLASS_NAMES = {MELANOMA: "Melanoma", LOOK_ALIKE: "Melanoma look-alike"}
# From a row's diagnosis and its cells by `key` of the heading, its class; None leaves the row out.
Filter = Callable[[str, dict[str, str]], str | None]

# The starts of the md5hash of the 68 images that the authors dropped.
FITZPATRICK17K_DROPPED = """
    04ff89 05285a 0b57e0 10055e 1ea327 1f4459 23298f 2882e2 30a0b7 322b68 32ea52 33b733 3bf6a0 3d2be4
    3eb460 480fd8 4874ae 4eb799 4f385a 50e884 5444d5 5ba8b7 5e13c1 613540 7094eb 70f0fd 76f0d1 78a06c
    799547 85bfb7 87ae4c 8d7d69 9071aa 9b5a17 9b80bb 9d994f a11c75 a72a10 a85830 acf904 b6b148 b6cf00
    bfc941 c0a5c4 c2ad40 c8c63f cd1723 cef2dd d0bfab d23561 d4d1b3 d4e630 d52c33 d653ed d6b5dd d76810
    d7da28 d91f19 dd1fbd dea8f4 dee91d e17722 e5274f e60004 e857b8 e8f882 ee6133 fd29fb
""".split()  # noqa: SIM905
DDI_MELANOMAS = ("melanoma", "melanoma in situ", "melanoma acral lentiginous", "nodular melanoma (nm)")
DDI_LOOK_ALIKES = (
    *(
        "melanocytic nevi",
        "dysplastic nevus",
        "blue nevus",
        "epidermal nevus",
        "nevus lipomatosus superficialis",
    ),
    *("atypical spindle cell nevus of reed", "pigmented spindle cell nevus of reed", "seborrheic keratosis"),
    *("seborrheic keratosis irritated", "benign keratosis", "inverted follicular keratosis", "solar lentigo"),
    *("acral melanotic macule", "hyperpigmentation", "dermatofibroma", "keloid"),
)


def isic_2019(label: str, cells: dict[str, str]) -> str | None:
    return _class_of(label, melanomas=("MEL",), look_alikes=("NV", "BKL", "DF"))


def fitzpatrick17k(label: str, cells: dict[str, str]) -> str | None:
    if cells["md5hash"][:6].lower() in FITZPATRICK17K_DROPPED:
        return None
    group = cells[key("nine_partition_label")]
    return _class_of(
        group, melanomas=("malignant melanoma",), look_alikes=("benign melanocyte",)
    ) or _class_of(cells["label"], melanomas=(), look_alikes=("seborrheic keratosis", "dermatofibroma"))


def ddi(label: str, cells: dict[str, str]) -> str | None:
    return _class_of(cells["disease"], melanomas=DDI_MELANOMAS, look_alikes=DDI_LOOK_ALIKES)


def _class_of(label: str, *, melanomas: tuple[str, ...], look_alikes: tuple[str, ...]) -> str | None:
    if key(label) in map(key, melanomas):
        return MELANOMA
    return LOOK_ALIKE if key(label) in map(key, look_alikes) else None
