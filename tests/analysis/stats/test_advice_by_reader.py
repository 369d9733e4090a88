import pandas as pd

from analysis.stats.reliance import reliance_table
from analysis.stats.report.material import material_from_reads


def test_advice_that_differs_between_readers_is_counted_as_each_one_saw_it():
    # Each reader is misled on their own half of the cases, and follows the advice.
    rows = []
    for reader in range(4):
        for case in range(10):
            advice = "MEL" if (reader + case) % 2 else "NV"
            common = {"reader": reader, "case": case, "truth": "MEL"}
            rows.append(common | {"arm": "unaided", "answer": "MEL", "advice": None})
            rows.append(common | {"arm": "aided", "answer": advice, "advice": advice})
    material = material_from_reads(pd.DataFrame(rows))
    table = reliance_table(material.reads, material.advice).frame.set_index("The aid was")
    columns = ["Reads", "Accuracy with the aid", "Accuracy without"]
    assert table.loc[["right", "wrong"], columns].values.tolist() == [[20, 1, 1], [20, 0, 1]]
