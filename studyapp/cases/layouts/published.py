"""Public data sets that are recognised as they are downloaded."""

from collections.abc import Callable
from dataclasses import dataclass, field

from studyapp.cases.layouts import look_alikes, repairs
from studyapp.cases.sources import Source
from studyapp.cases.tables import Table


@dataclass(frozen=True, kw_only=True)
class Published:
    name: str
    file_prefix: str = ""  # where a table's name starts so, the download's other tables are not even read
    tables: tuple[tuple[str, ...], ...]  # the headings of each table that is used; the first must be there
    id_prefix: str = ""  # of its first heading's values: tells the data set from a user's table in its layout
    roles: dict[str, str] = field(default_factory=dict)  # by heading, where the usual guess would be wrong
    modality: str = ""
    class_names: dict[str, str] = field(default_factory=dict)  # empty: whatever its table says
    credit: str = ""  # empty: its rows give their own
    is_archive: bool = False  # any number of downloads together, in which some rows have no diagnosis
    repair: Callable[[list[Table], Source], list[Table]] = lambda tables, source: tables
    look_alike_filter: look_alikes.Filter | None = None

    def pick(self, tables: list[Table]) -> list[Table]:
        """Its tables among these; none if this is not the data set."""
        # Of two editions, the one with more columns.
        tables = sorted(tables, key=lambda table: -len(table.columns))
        first, *others = ([t for t in tables if all(map(t.find, headings))] for headings in self.tables)
        first = list(filter(self._has_its_ids, first))
        if not first or self.is_archive:
            return first
        return [found[0] for found in [first, *others] if found]

    def _has_its_ids(self, table: Table) -> bool:
        ids = table.cells(table.find(self.tables[0][0]) or "")
        return sum(cell.upper().startswith(self.id_prefix) for cell in ids) > len(ids) / 2


HAM10000 = Published(
    name="HAM10000",
    file_prefix="ham10000_metadata",
    tables=(("lesion_id", "image_id", "dx", "dx_type"),),
    id_prefix="HAM_",
    modality="dermoscopic",
    class_names={
        "akiec": "Actinic keratosis or intraepithelial carcinoma",
        "bcc": "Basal cell carcinoma",
        "bkl": "Benign keratosis",
        "df": "Dermatofibroma",
        "mel": "Melanoma",
        "nv": "Naevus",
        "vasc": "Vascular lesion",
    },
    credit=(
        "HAM10000: Tschandl P, Rosendahl C, Kittler H. Sci Data 5, 180161 (2018), "
        "doi:10.1038/sdata.2018.161. Collected and labelled by the ViDIR Group, Medical University of "
        "Vienna, and Cliff Rosendahl's practice in Queensland. Licence: CC BY-NC 4.0."
    ),
)
MILK10K = Published(
    name="MILK10k",
    file_prefix="milk10k_training_",
    tables=(
        ("lesion_id", "isic_id", "image_type", "skin_tone_class"),
        ("lesion_id", "MEL", "SCCKA"),
        ("isic_id", "diagnosis_full"),
    ),
    id_prefix="IL_",
    class_names={
        "AKIEC": "Actinic keratosis or intraepithelial carcinoma",
        "BCC": "Basal cell carcinoma",
        "BKL": "Benign keratosis",
        "DF": "Dermatofibroma",
        "INF": "Inflammatory or infectious",
        "MEL": "Melanoma",
        "NV": "Naevus",
        "SCCKA": "Squamous cell carcinoma or keratoacanthoma",
        "VASC": "Vascular lesion",
        "BEN_OTH": "Other benign",
        "MAL_OTH": "Other malignant",
    },
    credit=(
        "MILK10k: collected and labelled by the MILK study team. ISIC Archive, 2025, doi:10.34970/648456. "
        "Licence: CC BY-NC 4.0."
    ),
)
PAD_UFES_20 = Published(
    name="PAD-UFES-20",
    tables=(("patient_id", "lesion_id", "img_id", "diagnostic", "fitspatrick"),),
    id_prefix="PAT_",
    modality="clinical",
    class_names={
        "ACK": "Actinic keratosis",
        "BCC": "Basal cell carcinoma",
        "MEL": "Melanoma",
        "NEV": "Naevus",
        "SCC": "Squamous cell carcinoma",
        "SEK": "Seborrhoeic keratosis",
    },
    credit=(
        "PAD-UFES-20: Pacheco AGC et al. Data in Brief 32, 106221 (2020), doi:10.1016/j.dib.2020.106221. "
        "Collected and labelled by the Dermatological and Surgical Assistance Program, Federal University of "
        "Espírito Santo. Licence: CC BY 4.0."
    ),
)
ISIC_2019_CREDIT = (
    "ISIC 2019: BCN_20000 (Hospital Clínic de Barcelona; Combalia M et al., arXiv:1908.02288), HAM10000 "
    "(Tschandl P et al., Sci Data 5, 180161) and MSK (Codella N et al., arXiv:1710.05006). "
    "Licence: CC BY-NC 4.0."
)
ISIC_2019 = Published(
    name="ISIC 2019",
    file_prefix="isic_2019_training_",
    tables=(("image", "MEL", "NV", "AK", "SCC", "UNK"), ("image", "age_approx", "lesion_id")),
    id_prefix="ISIC_",
    modality="dermoscopic",
    class_names={
        "AK": "Actinic keratosis",
        "BCC": "Basal cell carcinoma",
        "BKL": "Benign keratosis",
        "DF": "Dermatofibroma",
        "MEL": "Melanoma",
        "NV": "Naevus",
        "SCC": "Squamous cell carcinoma",
        "VASC": "Vascular lesion",
        "UNK": "None of these",
    },
    credit=ISIC_2019_CREDIT,
    look_alike_filter=look_alikes.isic_2019,
)
ISIC_2019_UNLABELLED = Published(
    name="ISIC 2019, without diagnoses",
    tables=(("image", "age_approx", "anatom_site_general", "sex"),),
    id_prefix="ISIC_",
    modality="dermoscopic",
    credit=ISIC_2019_CREDIT,
)
ISIC_2020 = Published(
    name="ISIC 2020",
    file_prefix="isic_2020_training_",
    tables=(("image_name", "patient_id", "benign_malignant", "target"), ("image_name_1", "image_name_2")),
    id_prefix="ISIC_",
    roles={"benign_malignant": "diagnosis"},  # its "diagnosis" is unknown for most benign lesions
    modality="dermoscopic",
    class_names={"benign": "Benign", "malignant": "Melanoma"},
    credit=(
        "SIIM-ISIC 2020 Challenge Dataset: International Skin Imaging Collaboration, doi:10.34970/2020-ds01; "
        "Rotemberg V et al., Sci Data 8, 34 (2021). Licence: CC BY-NC 4.0."
    ),
    repair=repairs.without_listed_duplicates,
)
ISIC_ARCHIVE = Published(
    name="ISIC Archive",
    tables=(("isic_id", "attribution", "copyright_license"),),
    id_prefix="ISIC_",
    is_archive=True,
)
FITZPATRICK17K = Published(
    name="Fitzpatrick17k",
    tables=(("md5hash", "label", "nine_partition_label"),),
    roles={"md5hash": "case", "image": "image", "fitzpatrick_centaur": "withheld", "qc": "withheld"},
    modality="clinical",
    credit=(
        "Fitzpatrick17k: Groh M et al., CVPR Workshops 2021. Diagnoses from DermaAmin and Atlas "
        "Dermatologico. Licence: CC BY-NC-SA 3.0."
    ),
    repair=repairs.fitzpatrick17k,
    look_alike_filter=look_alikes.fitzpatrick17k,
)
DDI = Published(
    name="DDI",
    tables=(("DDI_file", "disease", "skin_tone"),),
    roles={"skin_tone": "skin_type"},
    modality="clinical",
    credit="Diverse Dermatology Images (DDI), from Stanford AIMI, under the terms agreed to on download.",
    repair=repairs.ddi,
    look_alike_filter=look_alikes.ddi,
)
# Where two would fit, the earlier is meant: MILK10k's table is also an archive's.
PUBLISHED = (HAM10000, MILK10K, PAD_UFES_20, ISIC_2019, ISIC_2020, ISIC_ARCHIVE, FITZPATRICK17K, DDI)
PUBLISHED_WITHOUT_TRUTH = (ISIC_2019_UNLABELLED,)
