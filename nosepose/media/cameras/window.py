"""A window for live pictures. It uses Python's own Tk, since headless OpenCV has none."""

import numpy as np
from PIL import Image

from nosepose.errors import InputError
from nosepose.geometry.crops import shrink

_SHARE_OF_SCREEN = 0.85


class Window:
    def __init__(self, title: str) -> None:
        try:
            import tkinter
        except ImportError:
            raise InputError(
                "a window needs Python's tkinter (python3-tk on Debian, python-tk in Homebrew); "
                "or write the drawing to a file with --record"
            ) from None
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError as error:
            raise InputError(
                f"cannot open a window ({error}); write the drawing to a file with --record"
            ) from None
        self._keys: list[str] = []
        self._root.title(title)
        self._root.bind("<Key>", lambda event: self._keys.append(event.keysym.lower()))
        self._root.protocol("WM_DELETE_WINDOW", lambda: self._keys.append("escape"))
        self._label = tkinter.Label(self._root, borderwidth=0)
        self._label.pack()

    def show(self, rgb: np.ndarray) -> list[str]:
        """Returns the keys pressed since the last picture; closing the window is "escape"."""
        from PIL import ImageTk

        screen = self._root.winfo_screenheight(), self._root.winfo_screenwidth()
        scale = _SHARE_OF_SCREEN * min(screen[0] / rgb.shape[0], screen[1] / rgb.shape[1])
        picture = ImageTk.PhotoImage(Image.fromarray(shrink(rgb, scale)), master=self._root)
        self._label.configure(image=picture)
        self._picture = picture  # Tk keeps no reference of its own
        self._root.update()
        keys, self._keys = self._keys, []
        return keys

    def close(self) -> None:
        self._root.destroy()
