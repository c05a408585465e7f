"""Tiny trees of the datasets that are not downloaded, each in its owners' layout and terms.

The photos are rendered heads. Each function fills `root` and returns what they truly show.
"""

import itertools
from functools import cache
from typing import NamedTuple

import av
import numpy as np
from PIL import Image
from scipy.io import savemat
from scipy.spatial.transform import Rotation

from nosepose.alignment.shapes import shipped_shape
from nosepose.datasets.rendering.renderer import render
from nosepose.geometry.rotations import angles_to_rotations

SIZE, TIP, FACE_SIZE = (160, 144), (84, 68), 72
FULL_POSES = [(45, 20, -10), (-45, -20, 12), (20, -15, -15), (-20, 15, 15)]
IJBA_HEADER = (
    "TEMPLATE_ID,SUBJECT_ID,FILE,MEDIA_ID,SIGHTING_ID,FRAME,FACE_X,FACE_Y,FACE_WIDTH,FACE_HEIGHT,"
    "RIGHT_EYE_X,RIGHT_EYE_Y,LEFT_EYE_X,LEFT_EYE_Y,NOSE_BASE_X,NOSE_BASE_Y,FACE_YAW,"
    "FOREHEAD_VISIBLE,EYES_VISIBLE,NOSE_MOUTH_VISIBLE,INDOOR,GENDER,SKIN_TONE,AGE,FACIAL_HAIR"
)


class Shown(NamedTuple):
    picture: str
    angles: tuple
    person: object
    tip: tuple = TIP
    face_size: float = FACE_SIZE


@cache
def head(angles, person, size=SIZE, tip=TIP, face_size=FACE_SIZE):
    return render(angles, person, size, tip, face_size, background=(120, 130, 140))


def with_bystander(angles, person):
    """A larger face on the right, which only the owners' box or eyes rule out."""
    return np.hstack([head(angles, person), head((0, 0, 0), 99, face_size=90)])


def points_of(angles, tip=TIP, face_size=FACE_SIZE):
    return face_size * shipped_shape() @ angles_to_rotations(angles).T + (*tip, 0)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        Image.fromarray(content).save(path, quality=92, compress_level=1)
    return str(path)


def lines(rows, separator=" "):
    return "".join(separator.join(f"{value:g}" for value in row) + "\n" for row in rows)


def write_multipie(root):
    """Person 004 has no annotations. The overhead camera's photo is not returned."""
    shown, tip = [], (100, 92)
    cameras = [("09_0", 60, 6, 1), ("13_0", 30, 8, 2), ("05_1", 0, 16, 6), ("19_0", -45, 8, 2)]
    for person, (camera, yaw, count, place) in itertools.product((1, 2, 3, 4), cameras):
        pixels = head((yaw, 0, 0), person, (192, 200), tip, 142)
        for light in (0, 7) if camera == "05_1" else (7,):
            name = f"{person:03}_01_01_{camera.replace('_', '')}_{light:02}"
            below = f"session01/multiview/{person:03}/01/{camera}/{name}"
            photo = save(root / "data" / f"{below}.png", pixels // (1 if light else 3))
            shown.append(Shown(photo, (yaw, 0, 0), person, tip, 142))
            points = np.full((count, 2), 20)
            points[place] = tip
            if person != 4:
                save(root / "annotations" / f"{below}.pos", f"{count}\n{lines(points)}")
    save(root / "data/session01/multiview/001/01/08_1/001_01_01_081_07.png", pixels[::-1])
    return shown


def write_mcgill(root):
    """Each person also has a frame without a label, and the labels are not in the frames' order."""
    shown, mask = [], np.zeros((SIZE[1], 2 * SIZE[0]), np.uint8)
    mask[30:115, 45:125] = 255
    for person in 1, 2, 3, 4:
        folder, labels = root / f"McGillFaces_public_v2/{person:02}", {}
        for frame, yaw in enumerate((45, 22.5, -22.5, -45), 3):
            stem = f"{person:02}_{person % 2}_{frame:03}"
            photo = save(folder / f"Image/{stem}.jpg", with_bystander((yaw, 0, 0), person))
            save(folder / f"Mask/{stem}_mask.pgm", mask)
            labels[stem] = -yaw
            shown.append(Shown(photo, (yaw, 0, 0), person))
        save(folder / f"Image/{person:02}_{person % 2}_300.jpg", head((45, 0, 0), person))
        save(folder / "pose/tags.txt", "\r\n".join(reversed(labels)))
        save(folder / "pose/labels.txt", "\r\n".join(map(str, reversed(labels.values()))))
    return shown


def _people_turning():
    return itertools.product((1, 2, 3, 4), enumerate([(45, 0, 0), (0, 0, 0), (-45, 0, 0)]))


def write_sfew(root):
    shown, folders = [], ["Train/Angry", "Train_SFEW_2_0/Sad", "Val/Happy", "Test"]
    for person, (number, angles) in _people_turning():
        name = f"Film{person}{'_-'[number % 2]}000519240_{number:08}.png"
        photo = save(root / folders[person - 1] / name, head(angles, person))
        shown.append(Shown(photo, angles, person))
    save(root / "Train/Train_Aligned_Faces/Angry" / name, head((0, 0, 0), 99, face_size=90))
    return shown


def write_pasc(root):
    shown, table = [], "name,left_x,left_y,right_x,right_y\r\n"
    for person, (number, angles) in _people_turning():
        name = f"{5660 + person:05}d{100 + number}.jpg"
        shown.append(
            Shown(save(root / "stills" / name, with_bystander(angles, person)), angles, person)
        )
        eyes = points_of(angles)[36:48, :2].reshape(2, 6, 2).mean(1)
        table += f"{name},{lines([eyes.ravel()], ',')}"
    save(root / "metadata/pasc_still_pittpatt_eye_coor.csv", table)
    return shown


def write_ijba(root):
    """Two splits list the same faces, one of whose photos is missing."""
    shown, rows = [], [IJBA_HEADER]
    for person, (number, angles) in _people_turning():
        name = (f"img/{person}0.JPG", f"img/{person}1.jpeg", f"frame/{person}2_00300.png")[number]
        photo = save(root / name.lower(), with_bystander(angles, person))
        shown.append(Shown(photo, angles, person))
        rows.append(f"0,{person},{name},1,1,,44.5,15,80,100,,,,,,,{-angles[0] / 9},1,1,1,1,1,4,4,0")
    rows.append(rows[-1].replace(name, "img/999.jpg"))
    save(root / "IJB-A_1N_sets/split1/train_1.csv", "\n".join(rows[:7]))
    save(root / "IJB-A_1N_sets/split2/search_probe_2.csv", "\n".join(rows))
    save(root / "IJB-A_11_sets/split1/verify_comparisons_1.csv", "109,110\n")
    return shown


def write_300vw(root):
    """Each pose lasts two frames, in which the head jumps. Returns the even frames."""
    shown = []
    for person, name in enumerate(("001", "002", "114", "410"), 1):
        folder = root / "300VW_Dataset_2015_12_14" / name
        folder.mkdir(parents=True)
        with av.open(str(folder / "vid.avi"), "w") as container:
            stream = container.add_stream("mpeg4", 25, {"qmax": "2"})
            stream.codec_context.width, stream.codec_context.height = SIZE
            for index in range(8):
                angles, step = FULL_POSES[index // 2], 6 * (index % 2)
                pixels = np.roll(head(angles, person), step, 1)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
                points = points_of(angles)[:, :2] + (1 + step, 1)
                points[:17] = points_of((0, 0, 0))[:17, :2]  # an outline does not turn
                text = f"version: 1\nn_points:  68\n{{\n{lines(points)}}}"
                save(folder / f"annot/{index + 1:06}.pts", text)
                if not step:
                    shown.append(Shown(f"{folder / 'vid.avi'}#{index}", angles, person))
            container.mux(stream.encode())
    return shown


def write_3dfaw(root, z_sign=1):
    shown = []
    for person, (number, angles) in itertools.product((1, 2, 3), enumerate(FULL_POSES)):
        part, stem = "valid" if person == 3 else "train", f"{person}a{number}"
        photo = save(root / f"{part}_img/{stem}.jpg", head(angles, person))
        points = np.delete(points_of(angles), [60, 64], 0)
        points[:, 2] = z_sign * (points[:, 2] - points[:, 2].mean())
        save(root / f"{part}_lm/{stem}_lm.csv", lines(points, ","))
        shown.append(Shown(photo, angles, None))
    save(root / "test_img/9.jpg", head(angles, 4))
    return shown


def write_300wlp(root):
    """AFW and the flipped folders are not returned."""
    shown = []
    sources = "HELEN_100032540_1", "IBUG_image_092 _01", "LFPW_image_test_0001", "AFW_134212_1"
    for (person, source), (view, angles) in itertools.product(
        enumerate(sources, 1), enumerate(FULL_POSES)
    ):
        part, stem = source.partition("_")[0], f"{source}_{view}"
        photo = save(root / f"300W_LP/{part}/{stem}.jpg", head(angles, person))
        save(root / f"300W_LP/{part}_Flip/{stem}.jpg", head(angles, person)[:, ::-1])
        yaw, pitch, roll = np.radians(angles)
        unturned = points_of(FULL_POSES[0], (40, 40))[:, :2]
        labels = {"Pose_Para": np.float32([[pitch, yaw, roll, 0, 0, 0, 1e-3]]), "pt2d": unturned.T}
        savemat(root / f"300W_LP/{part}/{stem}.mat", labels)
        (folder := root / "300W_LP/landmarks" / part).mkdir(parents=True, exist_ok=True)
        points = np.float32(points_of(angles)[:, :2])
        outline = np.vstack([points_of((0, 0, 0))[:17, :2], points[17:]])
        savemat(folder / f"{stem}_pts.mat", {"pts_2d": outline, "pts_3d": points})
        if part != "AFW":
            shown.append(Shown(photo, angles, person))
    return shown


def write_biwi(root):
    """The head is off the camera's axis, and the cameras differ more than the Kinect's do."""
    shown, focal, middle = [], 517.679, np.array([160, 72])
    turn, shift = Rotation.from_euler("xy", (4, 6), degrees=True), np.array([-24, 6, -13])
    centre = np.array([*(TIP - middle) / focal, 1]) * focal * 135 / FACE_SIZE
    sight, _ = Rotation.align_vectors(centre, [0, 0, 1])
    intrinsics = [[focal, 0, middle[0]], [0, focal, middle[1]], [0, 0, 1]]
    blocks = intrinsics, [[0, 0, 0, 0]], turn.as_matrix(), [shift], [2 * middle]
    for look, (name, person) in enumerate({"01": 1, "03": 2, "07": 3, "15": 2}.items(), 1):
        save(root / f"hpdb/{name}/rgb.cal", "\n".join(map(lines, blocks)))
        for frame, angles in enumerate(FULL_POSES, 3):
            stem = root / f"hpdb/{name}/frame_{frame:05}"
            photo = save(stem.with_name(f"{stem.name}_rgb.png"), with_bystander(angles, look))
            rotation = (turn.inv() * sight).as_matrix() @ angles_to_rotations(angles)
            pose = f"{lines(rotation)}\n{lines([turn.inv().apply(centre - shift)])}"
            save(stem.with_name(f"{stem.name}_pose.txt"), pose)
            shown.append(Shown(photo, angles, person))
    return shown


WRITERS = {
    "multipie": write_multipie,
    "mcgill": write_mcgill,
    "sfew": write_sfew,
    "pasc": write_pasc,
    "ijba": write_ijba,
    "300vw": write_300vw,
    "3dfaw": write_3dfaw,
    "300wlp": write_300wlp,
    "biwi": write_biwi,
}
