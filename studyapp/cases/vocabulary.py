"""What dermatology tables call their diagnoses and kinds of image."""

import re

from studyapp.cases.tables import key

DIAGNOSES = {
    "Melanoma": ["mel", "mm", "malignant melanoma"],
    "Naevus": ["nv", "nev", "nevus", "nevi", "naevi", "melanocytic nevus", "melanocytic naevus"],
    "Basal cell carcinoma": ["bcc"],
    "Squamous cell carcinoma": ["scc"],
    "Actinic keratosis": ["ak", "ack"],
    "Actinic keratosis or intraepithelial carcinoma": ["akiec"],
    "Benign keratosis": ["bkl"],
    "Seborrhoeic keratosis": ["sk", "sek", "seborrheic keratosis"],
    "Dermatofibroma": ["df"],
    "Vascular lesion": ["vasc"],
    "Angioma": [],
    "Lentigo": [],
    "Eczema": [],
    "Psoriasis": [],
    "Lichen planus": [],
    "Benign": [],
    "Malignant": [],
    "Indeterminate": [],
    "Other": [],
}
_DIAGNOSIS_NAMES = {key(word): name for name, words in DIAGNOSES.items() for word in [name, *words]}

# In the order in which a clinician meets them.
MODALITIES = {
    "overview": ("Overview", ["clinical: overview"]),
    "clinical": ("Clinical photo", ["clinical: close-up", "close-up", "macro", "macroscopic"]),
    "dermoscopic": ("Dermoscopy", ["dermatoscopy", "dermatoscopic", "derm", "dermoscope", "dermatoscope"]),
    "pathology": ("Pathology", ["histology", "histopathology"]),
    "image": ("Image", []),
}
_MODALITY_CODES = {
    key(word + ending): code
    for code, (name, words) in MODALITIES.items()
    for word in [code, name, *words]
    for ending in ("", "image", "images", "photo", "file", "filename", "path")
    if code != "image"
}


def diagnosis_name(label: str) -> str | None:
    return _DIAGNOSIS_NAMES.get(key(label))


def known_modality(text: str) -> str | None:
    return _MODALITY_CODES.get(key(text))


def code_for(text: str) -> str:
    return re.sub(r"\W+", "_", text.casefold()).strip("_")[:100] or "_"


def readable(text: str) -> str:
    """ "SKIN_CANCER_HISTORY" and "skin_cancer_history" become "Skin cancer history"; "BCC" stays."""
    text = " ".join(text.replace("_", " ").split())
    return text.capitalize() if text.isupper() and len(text) > 5 else text[:1].upper() + text[1:]
