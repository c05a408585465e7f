"""The page's controls, and what they do."""

import shutil
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import gradio as gr
from matplotlib import cbook

from nosepose.api import NosePose
from nosepose.app.analysis import analyse
from nosepose.app.cards import Card, asset, render
from nosepose.app.choices import EXTRAS, LANDMARKS, SMOOTHING, Choices
from nosepose.app.visits import MOST_FILES, MOST_GIGABYTES, Storage, Upload, Visit, new_folder
from nosepose.errors import InputError
from nosepose.geometry.rotations import AXES

THEME = gr.themes.Default(
    primary_hue="blue",
    neutral_hue="slate",
    radius_size="lg",
    font=[gr.themes.Font("system-ui"), gr.themes.Font("sans-serif")],
    font_mono=[gr.themes.Font("ui-monospace"), gr.themes.Font("monospace")],
)
_EXAMPLE = "grace_hopper.jpg"
_PROGRESS_EVERY = 0.2  # seconds


class _Interrupted(Exception):
    pass


class Page:
    def __init__(self, model: NosePose, storage: Storage) -> None:
        self._model, self._storage = model, storage
        self._visits: defaultdict[str | None, Visit] = defaultdict(lambda: Visit(storage))
        self._empty = asset("empty.html")
        with gr.Blocks(title="NosePose", analytics_enabled=False) as self.blocks:
            self._lay_out()

    def interrupt_all(self) -> None:
        for visit in list(self._visits.values()):
            visit.interrupt()

    def _lay_out(self) -> None:
        gr.HTML(asset("icon.svg"), html_template=asset("header.html"), apply_default_css=False)
        with gr.Row():
            with gr.Column(scale=3, min_width=340), gr.Tabs():
                with gr.Tab("Photos and videos") as files_tab:
                    drop = gr.File(
                        file_count="multiple",
                        label=f"Up to {MOST_FILES} files of {MOST_GIGABYTES} GB each",
                        height=130,
                        elem_id="drop",
                    )
                    with gr.Row():
                        example = gr.Button("Try an example", size="md")
                        clear = gr.Button("Clear and delete", size="md")
                    gr.HTML(
                        html_template='<p class="problem" role="alert" hidden></p>',
                        js_on_load=asset("drop.js"),
                        apply_default_css=False,
                        elem_id="limits",
                        most_files=MOST_FILES,
                        most_gigabytes=MOST_GIGABYTES,
                    )
                    results = gr.HTML(self._empty, elem_id="results", apply_default_css=False)
                with gr.Tab("Webcam"):
                    gr.HTML(
                        html_template=asset("camera.html"),
                        js_on_load=asset("camera.js"),
                        apply_default_css=False,
                        elem_id="camera",
                        full_rotation=self._full_rotation,
                    )
            with gr.Column(scale=1, min_width=300, elem_id="side"):
                with gr.Group(elem_id="options"):
                    options = self._options()
                gr.HTML(asset("legend.html"), apply_default_css=False)

        # These skip the queue, where they would wait for the very run that they end.
        at_once: dict[str, Any] = {"queue": False, "show_progress": "hidden"}
        changes = [option.change for option in options]
        for event in (
            # Unprocessed, an upload still has its own name, and its bytes are as they were.
            drop.upload(self._keep, drop, [drop, results], preprocess=False, **at_once).success,
            example.click(self._keep_example, **at_once).success,
            gr.on(changes, self._interrupt, **at_once).success,
        ):
            event(self._run, options, results, trigger_mode="multiple", concurrency_id="run")
        clear.click(self._clear, None, [drop, results], **at_once)
        self.blocks.unload(self._leave)
        # camera.js takes over from these two.
        share = "(...choices) => { window.noseposeChoices = choices; }"
        gr.on([self.blocks.load, *changes], None, options, js=share)
        files_tab.select(None, js="() => { window.dispatchEvent(new Event('nosepose-leave')); }")

    @property
    def _full_rotation(self) -> bool:
        return len(self._model.axes) == len(AXES)

    def _options(self) -> list[gr.Radio | gr.CheckboxGroup]:
        """In the order of the fields of `Choices`."""
        usual = Choices()
        return [
            gr.Radio(
                _labelled(LANDMARKS),
                value=usual.landmarks if self._full_rotation else "off",
                label="Landmarks",
                interactive=self._full_rotation,
                info=None if self._full_rotation else "They need a model of all three angles.",
            ),
            gr.Radio(
                _labelled(SMOOTHING),
                value=usual.smoothing,
                label="Smoothing",
                info="Two-way is for video files: slower, steadier and without lag.",
            ),
            gr.CheckboxGroup(_labelled(EXTRAS), value=[], label="Extra columns in the table"),
        ]

    def _keep(self, files: list[dict[str, Any]] | None, request: gr.Request) -> tuple[None, str]:
        """Empty the drop zone for the next files, and say why if these are refused."""
        uploads = [Upload(file["orig_name"], Path(file["path"])) for file in files or []]
        try:
            self._visits[request.session_hash].keep(uploads)
        except InputError as error:
            return None, self._refusal(str(error))
        return None, ""

    def _keep_example(self, request: gr.Request) -> None:
        original = str(cbook.get_sample_data(_EXAMPLE, asfileobj=False))
        copy = shutil.copy(original, new_folder(self._storage.arrivals))
        self._visits[request.session_hash].keep([Upload(_EXAMPLE, Path(copy))])

    def _interrupt(self, request: gr.Request) -> None:
        self._visits[request.session_hash].interrupt()

    def _clear(self, request: gr.Request) -> tuple[None, str]:
        self._visits[request.session_hash].clear()
        return None, self._empty

    def _leave(self, request: gr.Request) -> None:
        if visit := self._visits.pop(request.session_hash, None):
            visit.clear()

    def _run(
        self,
        landmarks: str,
        smoothing: str,
        extras: list[str],
        request: gr.Request,
        progress: gr.Progress = gr.Progress(),  # noqa: B008 (Gradio finds it by its default)
    ) -> str | dict[str, Any]:
        visit, due = self._visits[request.session_hash], 0.0
        with visit.running() as (folder, stop):
            if not visit.uploads:
                return gr.skip()

            def report(share: float) -> None:
                nonlocal due
                if stop.is_set():
                    raise _Interrupted
                if time.monotonic() > due:
                    due = time.monotonic() + _PROGRESS_EVERY
                    progress(share, "Finding poses")

            choices = Choices(landmarks, smoothing, extras)
            try:
                return render(analyse(self._model, visit.uploads, choices, folder, report), folder)
            except _Interrupted:
                return gr.skip()
            except OSError as error:
                return self._refusal(f"The results could not be written: {error.strerror}")

    def _refusal(self, cause: str) -> str:
        return render([Card("No results", problem=f"{cause}.")], self._storage.results)


def _labelled(labels: dict[str, str]) -> list[tuple[str, str]]:
    return [(label, value) for value, label in labels.items()]
