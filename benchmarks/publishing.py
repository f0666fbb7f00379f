"""Write the latest results into the manual: each suite's tables between its two marks, and the chart."""

import json
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
AHEAD, BEHIND, INK = "#0f9490", "#d97a12", "#7d828c"  # which all show on a light page and on a dark one


def publish(results: Path) -> None:
    page = DOCS / "benchmarks.md"
    text, leads = page.read_text("utf-8"), {}
    for name in re.findall(r"<!-- (\w+) -->", text):
        if (file := results / f"{name}.json").exists() and not (record := json.loads(file.read_text()))["skipped"]:
            before, after = text.partition(f"<!-- {name} -->")[0], text.partition(f"<!-- /{name} -->")[2]
            text = f"{before}<!-- {name} -->\n{record['markdown']}\n<!-- /{name} -->{after}"
            leads |= record["figures"].get("leads", {})
    page.write_text(text, "utf-8")
    if leads:
        _chart(leads, DOCS / "images" / "speed.svg")


def _chart(leads: dict[str, tuple[float, float]], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    ratios, wanted = zip(*leads.values(), strict=True)
    style = dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color", "axes.edgecolor"), INK)
    with matplotlib.rc_context({**style, "svg.fonttype": "none", "svg.hashsalt": "plait", "font.size": 9}):
        figure = Figure((8.5, 0.8 + 0.3 * len(leads)), layout="constrained")
        axes = figure.subplots()
        axes.barh(list(leads), [r - 1 for r in ratios], 0.6, 1, color=[AHEAD if r >= 1 else BEHIND for r in ratios])
        axes.scatter(wanted, list(leads), 140, INK, "|", label="target")
        for row, pair in enumerate(zip(ratios, wanted, strict=True)):
            axes.annotate(f"{pair[0]:.2f}", (max(1, *pair), row), (7, 0), textcoords="offset points", va="center")
        axes.set(
            xscale="log", xlabel="times as fast as the peer", xlim=(min(0.4, *ratios), 1.6 * max(*ratios, *wanted))
        )
        axes.set_xticks(ticks := [0.5, 1, 2, 3, 5, 10], map(str, ticks))
        axes.minorticks_off()
        axes.axvline(1, color=INK, linewidth=0.8)
        axes.invert_yaxis()
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.legend(frameon=False, loc="upper right")
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})
