"""An audit's labels, with the words and counts that a paper needs around them."""

from dataclasses import replace
from importlib.metadata import version

import pandas as pd
from django.core.files.storage import default_storage
from django.db.models import Count
from django.utils.text import get_text_list

from analysis.audits.frames import AuditFrames
from analysis.material.flow import fates, flow_table, history_table
from analysis.stats.audit.material import AuditMaterial
from analysis.stats.audit.resampling import RESAMPLES
from analysis.stats.errors import AnalysisError
from analysis.stats.reads import counted
from analysis.stats.report.material import PARTLY_SIMULATED, SIMULATED, declarations_of
from analysis.stats.tables import Table
from annotation.models import Audit, Item
from annotation.models.audits import SET_SIZE
from annotation.models.pairs import MEMBERS

OUR_WORDS = {
    SIMULATED: "Simulated data: no real annotator gave these labels.",
    PARTLY_SIMULATED: "Simulated data: some of the annotators are simulated.",
}


def audit_material(frames: AuditFrames) -> AuditMaterial:
    audit, every = frames.audit, frames.labels
    counting = every[every["excluded"] == ""]
    if counting.empty:
        raise AnalysisError(
            "There are no labels yet." if every.empty else "None of the labels so far counts."
        )
    pairs = frames.pairs.set_index("pair")
    material = AuditMaterial(
        title=audit.name,
        every=every,
        marks=frames.marks,
        shares=frames.shares,
        pictures={
            str(pair): [default_storage.path(copies[f"{member}-thumbnail"]) for member in MEMBERS]
            for pair, copies in pairs["copies"].items()
            if copies
        },
        credits={each.dataset_name: each.dataset.credit for each in frames.pair_sets if each.dataset},
        quality=audit.quality,
        sides=audit.sides,
        declarations=declarations_for(frames, counting),
        methods=_methods(frames, counting),
        flow=list(filter(None, [_screening(frames), _flow(frames), _merges(frames), _history(audit)])),
    )
    if unfinished := counting.loc[counting["finished"] == 0, "annotator"].nunique():
        material.cautions.append(f"The labels of {counted(unfinished, 'unfinished annotator')} are included.")
    unmerged = audit.terms.filter(group="", merged_into=None).exclude(marks=None).count()
    if unmerged:
        material.cautions.append(f"Not merged, and so counted apart: {counted(unmerged, 'free-text term')}.")
    return material


def declarations_for(frames: AuditFrames, labels: pd.DataFrame) -> list[str]:
    """What every page, table and figure must say."""
    unchecked = any(each.threshold is None for each in frames.pair_sets)
    return [
        *(OUR_WORDS.get(text, text) for text in declarations_of(labels)),
        *frames.options.departures("annotator"),
        *["Some pairs came without scores, and were never checked against their model."] * unchecked,
        *["Interim results: the audit is not closed."] * (frames.audit.state != Audit.State.CLOSED),
    ]


def _methods(frames: AuditFrames, counting: pd.DataFrame) -> list[str]:
    audit, (low, high) = frames.audit, frames.audit.sides
    kinds = dict(audit.items.values_list("kind").annotate(Count("pk")).order_by())
    simulated = counting.loc[counting["simulated"] == 1, "annotator"].nunique()
    annotators = counted(counting["annotator"].nunique(), "annotator") + f" ({simulated} simulated)" * bool(
        simulated
    )

    def listed(column: str) -> str:
        return get_text_list([f"“{name}”" for name in frames.pairs[column].unique()], "and")

    pairs = [
        f"Counterfactual pairs were made for {listed('classifier')} from images of {listed('dataset')} "
        f"(generator: {listed('generator')}).",
        f"Each model’s score was that of one class against the rest ({listed('class')}): “{high}” means the image "
        f"that was meant to score as that class, and “{low}” the other, whatever the model then called it.",
        "A pair with scores was kept only if the classifier placed its images on either side of its threshold.",
        "Only source images with such a pair for every classifier of their data set were used."
        * audit.only_shared,
        f"Up to {audit.pairs_per_set:,} pairs of each set were drawn at random, {kinds[Item.Kind.PAIR]:,} in all. "
        f"They were mixed with {counted(kinds.get(Item.Kind.CONTROL, 0), 'control pair')} of identical images and "
        f"{counted(kinds.get(Item.Kind.REPEAT, 0), 'repeat')}.",
    ]
    labelling = [
        f"{annotators} labelled them in DermStudy (analysed with version {version('dermstudy')}), "
        f"in batches of {SET_SIZE}, blind to the "
        "classifier, the scores and the direction. Order and sides were randomised for each annotator.",
        "The sets were not all made in one way from the same images, so annotators may have noticed which pairs "
        "belonged together." * audit.sets_look_different,
        *(
            f"Pairs from “{name}” were all shown at {side} pixels on the short side, so that size did not reveal "
            "the classifier."
            for name, side in audit.common_sides.items()
        ),
        f"They said which image looked more {audit.quality}, and marked each attribute that differed as present "
        "in only one image, stronger in one, or merely different, from a grouped list or in their own words.",
        f"The list was offered only after the first {audit.free_text_pairs:,} pairs."
        * bool(audit.free_text_pairs),
        "A pair that any annotator rejected for artefacts, or could not assess, at its first showing was left "
        "out for all.",
        "A rejection for artefacts also left out that source image for every classifier." * audit.only_shared,
    ]
    analysis = (
        "Terms were merged into attributes by coordinators, who could see the report at the time; every "
        "merge is listed with its date. “Only” and “stronger” were folded into one direction. An "
        "attribute’s share is the mean of its marks over annotators and pairs, counting first showings only. It "
        f"is predominant on the {low} or the {high} side if it was stronger there at least twice as often as on "
        f"the other. Intervals of shares are Wilson’s, at the variance of {RESAMPLES:,} bootstrap resamples of "
        "source images; those of Fleiss’ kappa are percentiles of such resamples. Annotators are treated as "
        "fixed, and no interval is adjusted for the number of attributes."
    )
    return [" ".join(filter(None, pairs)), " ".join(filter(None, labelling)), analysis]


def _screening(frames: AuditFrames) -> Table:
    labels = frames.labels
    analysed = frames.pairs[frames.pairs["pair"].isin(labels.loc[labels["excluded"] == "", "pair"])]
    rows = [
        {
            "Set": f"S{number}",
            "Data set": row.pair_set.dataset_name,
            "Classifier": frames.classifier_names[row.pair_set],
            "Class": row.pair_set.target_name,
            "Threshold": row.pair_set.threshold,
            "Attempted": row.attempted,
            "Failed": row.failed,
            **({"Not valid for every model": row.not_shared} if frames.audit.only_shared else {}),
            "Left out by chance": row.not_drawn,
            "Shown": row.kept,
            "Analysed": int((analysed["pair_set"] == row.pair_set_id).sum()),
        }
        for number, row in enumerate(frames.audit.screenings.select_related("pair_set"), 1)
    ]
    return Table("screening", "Flow of pairs", pd.DataFrame(rows))


def _flow(frames: AuditFrames) -> Table:
    every, people = frames.labels, frames.audit.annotators
    counting = every[every["excluded"] == ""]
    parts = {
        "Annotators": {
            "Invited": people.count(),
            "Left": people.filter(has_left=True).count(),
            "Finished": every.loc[(every["finished"] == 1) & (every["left"] == 0), "annotator"].nunique(),
            "Analysed": counting["annotator"].nunique(),
        },
        "Labels": {
            **fates(every),
            "Analysed: marked as a slip, counted as given": counting["slip"].sum(),
        },
    }
    footer = [("Median seconds a label", f"{counting['seconds'].median():.1f}")]
    return replace(flow_table("Flow of annotators and labels", parts), footer=footer)


def _merges(frames: AuditFrames) -> Table | None:
    marks = frames.marks[frames.marks["words"] != frames.marks["attribute"]]
    counts = (
        marks.groupby(["attribute", "words", "is_opposite"])
        .size()
        .reset_index()
        .astype({"is_opposite": bool})
    )
    counts.columns = pd.Index(["Attribute", "Words as given", "Counted as its opposite", "Marks"])
    return Table("merges", "Terms merged into attributes", counts) if len(counts) else None


def _history(audit: Audit) -> Table:
    return history_table(
        audit, audit.annotators, ("Started", "The audit is now", "Amendment", "Merged", "Took")
    )
