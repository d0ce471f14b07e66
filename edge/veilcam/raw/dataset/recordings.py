"""A camera's recordings as samples. They are sanitized already, so they are only checked."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pydantic import TypeAdapter

from veilcam.archive.documents import LEDGER_FILE, MANIFEST, VIDEO, Content, Segment, file_name
from veilcam.archive.folders import pinned_keys
from veilcam.archive.sidecars import read_masks, read_objects
from veilcam.archive.signing import Signed
from veilcam.config.cameras import Camera
from veilcam.core.arrays import Pixels
from veilcam.core.errors import VeilcamError, describe
from veilcam.raw.dataset.samples import Sample, Stream, masks_of
from veilcam.raw.files.outcome import Advance, Outcome, done
from veilcam.raw.files.sequences import Task
from veilcam.raw.files.settings import BatchSettings, new_stream
from veilcam.raw.sanitizer import Sanitizer
from veilcam.raw.sources.video import Upright, decode, open_video, video_tracks
from veilcam.release.mark import as_xmp, make_mark
from veilcam.release.objects import ListedObject
from veilcam.release.stills import QUALITY

RELABELLED = "recorded without objects, so they were found in the sanitized frames"
_OBJECTS = TypeAdapter(tuple[ListedObject, ...])


def manifests(folder: Path) -> list[Path]:
    """Of the segments whose video is here: a pull of a range also fetches later manifests."""
    return sorted(path.with_suffix(MANIFEST) for path in folder.glob("[0-9]" * 10 + VIDEO))


def holds_recordings(folder: Path) -> bool:
    """Other footage has ten-digit names too, so a signed document must be there."""
    for path in (folder / LEDGER_FILE, *manifests(folder)[:1]):
        with suppress(VeilcamError, OSError):
            return bool(Signed.read(path))
    return False


def _checked(manifest: Path) -> Segment:
    """A video that is not the one signed could be raw."""
    signed = Signed.read(manifest)
    segment = signed.open(Segment, pinned_keys(manifest.parents[1]) or [signed.public_key])
    for name, content in segment.files.items():
        if Content.of(manifest.with_name(name)) != content:
            raise VeilcamError(f"{name} is altered")
    return segment


def _enlarged(picture: Pixels, times: int, segment: Segment, how: int) -> Pixels:
    width, height = segment.size_wh
    return cv2.resize(picture, None, fx=times, fy=times, interpolation=how)[:height, :width]


def _jpeg(small: Pixels, segment: Segment) -> bytes:
    small = small[..., 1] if (small[..., 0] == small[..., 2]).all() else small
    picture = Image.fromarray(_enlarged(small, segment.video_cell_px, segment, cv2.INTER_LINEAR))
    picture.save(
        content := io.BytesIO(), "JPEG", quality=QUALITY, xmp=as_xmp(make_mark(segment.policy_hash))
    )
    return content.getvalue()


def _is_visible(one: ListedObject, mask: Pixels) -> bool:
    left, top, right, bottom = one.box or (0, 0, 0, 0)
    return right > left and bottom > top and bool(mask[top:bottom, left:right].mean() > 127)


def _samples(
    folder: Path, segment: Segment, stream: Stream, masks: Path, labeller: Sanitizer | None
) -> Iterator[Sample]:
    upright = Upright()
    with open_video(folder / file_name(segment.sequence, VIDEO)) as container:
        frames = decode(container, video_tracks(container)[0])
        parts = zip(
            frames, read_masks(folder, segment), read_objects(folder, segment), strict=False
        )
        for number, (frame, kept, line) in enumerate(parts):
            rgb = upright(frame)
            cells = kept.astype(np.uint8) * np.uint8(255)
            mask = partial(_enlarged, cells, segment.mask_cell_px, segment, cv2.INTER_NEAREST)
            if labeller:
                full = _enlarged(rgb, segment.video_cell_px, segment, cv2.INTER_LINEAR)
                seen, whole = labeller.process(full), mask()
                objects = tuple(one for one in seen.objects if _is_visible(one, whole))
                light: str = seen.light
            else:
                assert line
                objects, light = (
                    _OBJECTS.validate_python([{"box": None} | one for one in line["objects"]]),
                    line["light"],
                )
            path = masks / f"{segment.sequence:010d}-{number:06d}.png"
            assert frame.time is not None
            time_s = segment.start.timestamp() + frame.time
            jpeg = partial(_jpeg, rgb, segment)
            yield Sample(
                stream, path, time_s, rgb, cells, objects, light, segment.policy_hash, jpeg, mask
            )


def of_recordings(
    task: Task, settings: BatchSettings, workers: int, advance: Advance, outcomes: list[Outcome]
) -> Iterator[Sample]:
    job, frames, notes = task[0], 0, []
    labeller, paths = new_stream(settings, Camera()), manifests(job.source)
    for manifest in paths:
        advance(1 / len(paths))
        try:
            segment = _checked(manifest)
        except (VeilcamError, OSError) as error:
            notes.append(f"{manifest.stem} was left out: {describe(error)}")
            continue
        notes += [] if segment.lists_objects else [RELABELLED]
        stream = Stream(job.source, segment.camera, in_utc=True)
        chosen = None if segment.lists_objects else labeller
        yield from _samples(job.source, segment, stream, masks_of(job), chosen)
        frames += segment.frames
    if not frames:
        raise VeilcamError("; ".join(notes[:3]) or "it holds no finished segment")
    outcomes.append(done(job, settings, frames, notes))
