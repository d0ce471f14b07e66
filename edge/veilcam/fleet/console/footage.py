"""What the archive has, for the console. Answers are kept for as long as their files stay."""

import functools
import io
from pathlib import Path
from typing import Any

import av
import numpy as np

from veilcam.archive import folders, index
from veilcam.archive.clock import Span
from veilcam.archive.documents import VIDEO, Hold, Selection, file_name
from veilcam.archive.inventory import INVENTORY_FILE, read_inventory
from veilcam.archive.runs import members

THUMBNAIL_PX = 320


@functools.lru_cache(32)
def _rows(camera: Path, _changed_ns: int) -> index.Rows:
    return folders.footage(camera, Span())


def cameras_of(archive: Path, device: str) -> list[tuple[Path, index.Rows]]:
    found = folders.folders_of(archive, device)
    cameras = (camera for folder in found for camera in folders.camera_folders(folder))
    return [(camera, _rows(camera, camera.stat().st_mtime_ns)) for camera in cameras]


@functools.lru_cache(4096)
def _holds(folder: Path, _changed_ns: int) -> list[tuple[Hold, str]]:
    if not (inventory := read_inventory(folder)):
        return []
    states = {hold.id: (hold, "not collected") for hold in inventory.holds}
    fetched = {camera: set(members(runs)) for camera, runs in inventory.fetched.items()}
    for camera in fetched:
        fetched[camera].difference_update(inventory.removed_from(camera))
    for name, signed in inventory.selections.items():
        if hold := (selection := signed.peek(Selection)).hold:
            listed = selection.sequences.items()
            if any(
                fetched.get(camera, set()).intersection(members(runs)) for camera, runs in listed
            ):
                states[hold.id] = (
                    hold,
                    "collected" if name in inventory.collected else "partly collected",
                )
    return list(states.values())


def pulled_holds(archive: Path) -> dict[tuple[str, str], tuple[Hold, str]]:
    """By device and id, each with how much of it the archive has."""
    return {
        (path.parent.name.partition(".")[0], hold.id): (hold, state)
        for path in archive.glob(f"*/{INVENTORY_FILE}")
        for hold, state in _holds(path.parent, path.stat().st_mtime_ns)
    }


def timeline(archive: Path, device: str, span: Span) -> dict[str, Any]:
    cameras: dict[str, list[dict[str, Any]]] = {}
    ends = []
    for camera, rows in cameras_of(archive, device):
        ends += rows["end_s"][-1:].tolist()
        found = rows[span.touches(camera.name, rows["start_s"], rows["end_s"])]
        cameras.setdefault(camera.name, []).extend(
            {
                "start_s": start_s,
                "end_s": end_s,
                "url": f"video/{camera.parent.name}/{camera.name}/{n}",
            }
            for n, start_s, end_s in found[["sequence", "start_s", "end_s"]].tolist()
        )
    return {"cameras": cameras, "newest_s": max(ends, default=None)}


def thumbnail(archive: Path, device: str, span: Span, at_s: float) -> bytes | None:
    """Of the first camera that has footage in the range, from the key frame nearest the moment."""
    for camera, rows in cameras_of(archive, device):
        if len(rows := rows[span.touches(camera.name, rows["start_s"], rows["end_s"])]):
            row = rows[np.argmin(np.maximum(rows["start_s"] - at_s, at_s - rows["end_s"]))]
            path = camera / file_name(int(row["sequence"]), VIDEO)
            with av.open(str(path), format="mp4") as video:
                video.seek(int(max(0, min(at_s, row["end_s"]) - row["start_s"]) * av.time_base))
                picture = next(video.decode(video=0)).to_image()
            picture.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
            picture.save(content := io.BytesIO(), "JPEG")
            return content.getvalue()
    return None
