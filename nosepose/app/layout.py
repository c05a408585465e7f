"""The page's layout and options. What they do is in scripts/."""

from collections.abc import Mapping
from typing import Any

import gradio as gr

from nosepose.api import NosePose
from nosepose.app.cards import asset
from nosepose.app.choices import EXTRAS, LANDMARKS, SMOOTHING, VIEWS, Choices, has_rotations
from nosepose.app.routes import GRACE, MOST_FILES, MOST_GIGABYTES
from nosepose.media.photos import PHOTO_SUFFIXES
from nosepose.media.video import VIDEO_SUFFIXES

THEME = gr.themes.Default(
    primary_hue="blue",
    neutral_hue="slate",
    radius_size="lg",
    font=[gr.themes.Font("system-ui"), gr.themes.Font("sans-serif")],
    font_mono=[gr.themes.Font("ui-monospace"), gr.themes.Font("monospace")],
)
_MOST_PEOPLE = 20


def page(models: Mapping[str, NosePose]) -> gr.Blocks:
    full_rotation = all(map(has_rotations, models.values()))
    with gr.Blocks(title="NosePose", analytics_enabled=False) as blocks:
        _part("visit", value=asset("icon.svg"), grace=GRACE)
        with gr.Row(elem_id="page"):
            # First, so that neither a phone nor the Tab key has to pass the results to get here.
            with gr.Accordion("Options", elem_id="options"):
                options = _options([*models], full_rotation)
            with gr.Tabs(elem_id="tabs"):
                with gr.Tab("Photos and videos", elem_id="files-tab") as files_tab:
                    _part(
                        "files",
                        most_files=MOST_FILES,
                        most_gigabytes=MOST_GIGABYTES,
                        suffixes=sorted(PHOTO_SUFFIXES | VIDEO_SUFFIXES),
                    )
                with gr.Tab("Webcam", render_children=True):
                    _part("camera", full_rotation=full_rotation)
            gr.HTML(asset("legend.html"), apply_default_css=False, elem_id="legend")
        choose = "async (...choices) => { (await import('/scripts/visit.js')).choose(choices); }"
        gr.on([blocks.load, *(option.change for option in options)], None, options, js=choose)
        files_tab.select(None, js="() => { dispatchEvent(new Event('nosepose-leave')); }")
    return blocks


def _part(name: str, **props: Any) -> None:
    """A template of assets/, which the script of the same name brings to life."""
    gr.HTML(
        html_template=asset(f"{name}.html"),
        js_on_load=f"import('/scripts/{name}.js').then(({{ mount }}) => mount(element, props))",
        apply_default_css=False,
        elem_id=name,
        **props,
    )


def _options(
    views: list[str], full_rotation: bool
) -> list[gr.Radio | gr.CheckboxGroup | gr.Dropdown]:
    """In the order of the fields of `Choices`."""
    usual = Choices()
    return [
        gr.Radio(
            _labelled(LANDMARKS),
            value=usual.landmarks if full_rotation else "off",
            label="Landmarks",
            interactive=full_rotation,
            info=None if full_rotation else "They need a model of all three angles.",
        ),
        gr.Radio(
            _labelled(SMOOTHING),
            value=usual.smoothing,
            label="Smoothing",
            info="Two-way is for video files: slower, steadier and without lag.",
        ),
        gr.CheckboxGroup(_labelled(EXTRAS), value=[], label="Extra columns in the table"),
        gr.Radio(
            _labelled(VIEWS),
            value=views[0],
            label="View",
            interactive=len(views) > 1,
            info="What the pose is taken from. Nose is the papers' method, and must see the nose."
            if len(views) > 1
            else "Your own pose model decides alone.",
        ),
        gr.Dropdown(
            [("Everyone", 0), *((str(count), count) for count in range(1, _MOST_PEOPLE + 1))],
            value=usual.people,
            label="People",
            info="In a video, keep only this many main people, under fixed ids.",
            filterable=False,
        ),
    ]


def _labelled(labels: dict[str, str]) -> list[tuple[str, str]]:
    return [(label, value) for value, label in labels.items()]
