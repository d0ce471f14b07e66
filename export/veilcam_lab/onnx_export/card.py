"""The model card, written from the recipe so that it cannot drift from it."""

import re
from collections.abc import Iterable, Mapping

from veilcam.config.manifest import Manifest
from veilcam_lab.data.labels import DENSE_FORMATS
from veilcam_lab.onnx_export.sources import DATA_TERMS, published_models
from veilcam_lab.recipe import DataSet, Recipe

CARD_FILE = "MODEL_CARD.md"
CARD = """\
# veilcam models

Written by `veilcam-lab export`. `manifest.json` has the hashes, shapes, calibration and recipe.

| file | does | network | training |
|---|---|---|---|
| `scene.onnx` | Says what each pixel is and how many pixels a metre covers there, \
and boxes the objects | `{scene[backbone]}` with a feature pyramid | \
{scene_steps} |
| `scene-int8.onnx` | The same, on CPUs | The same, in int8 | Calibrated on training photos |
| `generator.onnx` | Paints gray scenery over an invented layout | ADGAN's U-Net, width \
{generator[width]}, depth {generator[depth]} | \
{generator[steps]} steps of {generator[batch]} crops |
| `*.safetensors` | The trainable weights of both, for `veilcam-lab train --start-from` | | |

Classes: {classes}.

## Data and terms

These are all the sources of the weights, each with the terms that it states. Whether a source's
terms reach weights that were trained with it is a legal question, which this card does not answer.

| set | labels | credit | terms |
|---|---|---|---|
{sets}

| published model | its part | its terms | it was trained on |
|---|---|---|---|
{models}

| data behind those models | terms |
|---|---|
{behind}

Training also uses streets, signs, signals, captions, obstacles and faces that veilcam draws itself.
Scale labels are estimated from ground geometry and the sizes of things, not measured.

{calibration}

## Limits

- The scene net makes mistakes: it keeps some scenery and hides some traffic, more so on roads,
  weather and cameras unlike those above. Measure yours with `veilcam-lab audit`.
- It has seen obstacles and very close faces only as drawings, and stop signs mostly so.
- The start-up test uses the renderer that also made training pictures. It catches a broken model
  or provider, and is no measure of quality.
- Painted scenery is fiction. It is no evidence of what was there, and is not for driving by.
"""
TUNED = """\
The calibration is fitted on held-out photos of the sets above. Its starting stakes and its margins
of blur were tuned on veilcam's research sets, among them the Face Research Lab London Set
(DeBruine and Jones; CC BY 4.0)."""
INDEPENDENT = """\
The recipe is independent: it takes no weight, label or calibration from the shipped models. The
stakes start even and are fitted on held-out photos of the sets above, and the margins of blur are
round figures. veilcam's code and default settings were developed with the research sets at hand."""


def _table(rows: Iterable[Iterable[str]]) -> str:
    """Whatever a recipe's text holds, it stays within its cell, as text."""
    cells = ([re.sub(r"([\\|<\[])", r"\\\1", " ".join(one.split())) for one in row] for row in rows)
    return "\n".join(dict.fromkeys(f"| {' | '.join(row)} |" for row in cells))


def _labels(source: DataSet) -> str:
    if source.labels is None:
        return "model-labelled"
    own = source.format in DENSE_FORMATS
    return (
        "the set's own pixels, model-labelled boxes"
        if own
        else "the set's own boxes, the rest model-labelled"
    )


def model_card(recipe: Recipe, manifest: Manifest, corrected: Mapping[str, int]) -> str:
    """`corrected` counts each set's photos that have corrections."""
    notes = {name: f", {n} of them corrected in labelme" for name, n in corrected.items() if n}
    rows = [
        (one.name, _labels(one) + notes.get(one.name, ""), one.credit, one.terms)
        for one in recipe.data
    ]
    earlier = manifest.recipe
    models = published_models(earlier)
    while earlier := earlier["started_from"]:
        models += published_models(earlier)
        rows += [
            (one["name"], "as in the starting models", one["credit"], one["terms"])
            for one in earlier["data"]
        ]
    rounds = [manifest.recipe["scene"], *manifest.recipe["polish"]]
    return CARD.format(
        scene=manifest.recipe["scene"],
        scene_steps=", then ".join(
            f"{one['steps']} steps of {one['batch']} crops"
            + f" (each used {one['echo']} times)" * (one["echo"] > 1)
            for one in rounds
        ),
        generator=manifest.recipe["generator"],
        classes=", ".join(manifest.classes),
        sets=_table(rows),
        models=_table((f"`{m.name}`", m.part, m.terms, ", ".join(m.data)) for m in models),
        behind=_table((name, DATA_TERMS[name]) for m in models for name in m.data),
        calibration=INDEPENDENT if recipe.independent else TUNED,
    )
