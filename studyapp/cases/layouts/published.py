"""Public data sets that are recognised as they are downloaded."""

from dataclasses import dataclass

from studyapp.cases.tables import Table


@dataclass(frozen=True, kw_only=True)
class Published:
    file_prefix: str  # where a table's name starts so, the download's other tables are not even read
    tables: tuple[tuple[str, ...], ...]  # the headings of each table that is used; the first names the images
    id_heading: str
    id_prefix: str  # tells the data set itself from a user's own table in its layout
    modality: str = ""
    class_names: dict[str, str]
    credit: str

    def pick(self, tables: list[Table]) -> list[Table]:
        """Its tables among these; none if this is not the data set."""
        picked = [
            next((table for table in tables if all(map(table.find, headings))), None)
            for headings in self.tables
        ]
        if picked[0] is None:
            return []
        ids = picked[0].cells(picked[0].find(self.id_heading) or "")
        is_ours = sum(cell.upper().startswith(self.id_prefix) for cell in ids) > len(ids) / 2
        return [table for table in picked if table] if is_ours else []


HAM10000 = Published(
    file_prefix="ham10000_metadata",
    tables=(("lesion_id", "image_id", "dx", "dx_type"),),
    id_heading="lesion_id",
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
    file_prefix="milk10k_training_",
    tables=(
        ("lesion_id", "isic_id", "image_type", "skin_tone_class"),
        ("lesion_id", "MEL", "SCCKA"),
        ("isic_id", "diagnosis_full"),
    ),
    id_heading="lesion_id",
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
    file_prefix="pad_ufes_20",
    tables=(("patient_id", "lesion_id", "img_id", "diagnostic", "fitspatrick"),),
    id_heading="patient_id",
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
PUBLISHED = (HAM10000, MILK10K, PAD_UFES_20)
