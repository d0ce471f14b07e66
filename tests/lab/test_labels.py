"""The teacher's boxes, and the targets and losses that the scene net learns from."""

import numpy as np
import pytest
import torch
from torchvision.ops import generalized_box_iou_loss

from veilcam.config.framing import Framing
from veilcam.core.kinds import Kind, ObjectKind
from veilcam.raw.detection import detect
from veilcam_lab.data import pasting, signs
from veilcam_lab.data.boxes import area, make_boxes, match
from veilcam_lab.data.examples import Example, rendered_example
from veilcam_lab.data.scale import scale_from_boxes
from veilcam_lab.data.views import joined, reframe
from veilcam_lab.networks.depthwise import speed_up_depthwise
from veilcam_lab.networks.scene import Outputs
from veilcam_lab.recipe import Round
from veilcam_lab.teaching.boxes import mount_riders, without_occupants
from veilcam_lab.training.scene_losses import scene_losses
from veilcam_lab.training.targets import make_targets, mirrored, stacked


def blank(*boxes, shape=(396, 256)):
    kinds = np.full(shape, Kind.BUILDING, np.uint8)
    for box in np.concatenate([make_boxes(), *boxes]):
        kinds[area(box["xyxy"])] = ObjectKind(box["kind"]).pixels
    rgb = np.dstack([kinds * 20] * 3)
    return Example(
        rgb, kinds, np.full(shape, 30, np.float32), np.concatenate([make_boxes(), *boxes])
    )


def test_a_person_on_a_cycle_is_one_rider_and_a_driver_is_nobody():
    people = make_boxes([(12, 0, 28, 45), (60, 0, 75, 60), (120, 10, 135, 30)], ObjectKind.PERSON)
    cycles = make_boxes([(5, 25, 40, 60), (80, 30, 99, 60)], ObjectKind.RIDER)
    boxes = without_occupants(mount_riders(np.r_[people, cycles, make_boxes([(100, 0, 200, 80)])]))
    assert [(one["kind"], one["xyxy"].tolist()) for one in boxes[boxes["sure"]]] == [
        (ObjectKind.RIDER, [5, 0, 40, 60]),
        (ObjectKind.PERSON, [60, 0, 75, 60]),
        (ObjectKind.VEHICLE, [100, 0, 200, 80]),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_a_box_stays_on_its_object_in_any_crop(seed):
    example = blank(make_boxes([(200, 150, 300, 220)]), shape=(360, 640))
    crop = reframe(example, (256, 396), 704 * 396, np.random.default_rng(seed))
    for box in crop.boxes[crop.boxes["sure"]]:
        assert (crop.kinds[area(box["xyxy"], -0.3)] == Kind.VEHICLE).mean() > 0.9
    assert len(crop.boxes) or (crop.kinds == Kind.VEHICLE).sum() < 500


def test_the_device_reads_the_targets_back_as_the_same_boxes():
    corners = [(20, 40, 31, 72), (100, 150, 240, 380)]
    example = blank(make_boxes(corners[:1], ObjectKind.PERSON), make_boxes(corners[1:]))
    targets = make_targets(example, Framing(), (256, 288), Round())
    outputs = {"objects": targets.centres * (targets.box_weights > 0), "boxes": targets.boxes}
    found = sorted(detect(outputs, targets.px_per_m, Framing(), (256, 396)), key=lambda d: d.kind)
    assert [one.kind for one in found] == [ObjectKind.PERSON, ObjectKind.VEHICLE]
    np.testing.assert_allclose([one.box for one in found], corners, atol=0.1)
    assert targets.box_weights[:12, :8].sum() == pytest.approx(targets.box_weights[12:].sum())


def two_objects(mirror=False):
    corners = np.array([(20, 40, 33, 72), (101, 150, 240, 380)])
    if mirror:
        corners[:, ::2] = 256 - corners[:, 2::-2]
    example = blank(make_boxes(corners[:1], ObjectKind.PERSON), make_boxes(corners[1:]))
    return stacked([make_targets(example, Framing(), (256, 288), Round())])


def test_a_mirrored_batch_teaches_what_the_mirrored_crop_would():
    (rgb, *_, centres, _, boxes, weights), wanted = mirrored(two_objects()), two_objects(True)
    torch.testing.assert_close([rgb, centres, weights], [wanted[0], wanted[4], wanted[7]])
    torch.testing.assert_close(*(one * (weights > 0) for one in (boxes, wanted[6])))


def guessed(batch, device="cpu"):
    sizes = torch.rand(1, 2, 36, 32, generator=torch.Generator().manual_seed(0)) * 60 + 1
    parts = torch.zeros(1, len(Kind), 72, 64), torch.zeros(1, 1, 72, 64), batch[4]
    return Outputs(*(one.to(device) for one in (*parts, torch.cat([-sizes, sizes], 1) + 9)))


def test_the_loss_of_boxes_is_the_generalised_iou():
    outputs, weights = guessed(batch := two_objects()), batch[7]
    pairs = (one.permute(0, 2, 3, 1)[weights > 0] for one in (outputs.boxes, batch[6]))
    wanted = generalized_box_iou_loss(*pairs) @ weights[weights > 0] * 0.6 / 4
    torch.testing.assert_close(scene_losses(outputs, batch)["boxes"], wanted)


def test_the_losses_read_no_value_back_so_that_a_gpu_can_replay_them():
    batch = two_objects()
    losses = scene_losses(guessed(batch, "meta"), [part.to("meta") for part in batch])
    assert all(loss.is_meta for loss in losses.values())


def test_a_rare_object_counts_as_so_many_vehicles():
    walker = make_boxes([(20, 40, 31, 72)], ObjectKind.PERSON)
    example = blank(walker, make_boxes([(100, 150, 240, 380)]))
    weights = make_targets(example, Framing(), (256, 288), Round(rare_weight=3)).box_weights
    assert weights[:12, :8].sum() == pytest.approx(3 * weights[12:].sum())


@pytest.mark.parametrize("axis", [0, 1])
def test_boxes_stay_on_their_objects_in_joined_views(axis):
    both = joined(blank(), blank(make_boxes([(100, 150, 240, 380)])), axis)
    assert (both.kinds[area(both.boxes["xyxy"][0])] == Kind.VEHICLE).mean() > 0.95


def test_a_pasted_thing_gets_its_labels_and_hides_what_is_behind():
    example, rng = blank(make_boxes([(120, 180, 130, 190)])), np.random.default_rng(0)
    pasting.paste(example, signs.stop_sign(rng), np.array((125, 220)), 75, rng)
    (box,) = example.boxes
    assert (box["kind"], *box["xyxy"][1::2]) == (ObjectKind.STOP_SIGN, 145, 220)
    assert (example.kinds[185, 125], example.px_per_m[185, 125]) == (Kind.SIGN, 100)


def test_scale_from_boxes_matches_scenes_of_known_geometry():
    examples = [rendered_example(np.random.default_rng(seed)) for seed in range(6)]
    scales = np.array([scale_from_boxes(one.kinds, one.boxes, 1.4, None) for one in examples])
    kinds, truth = np.array([(one.kinds, one.px_per_m) for one in examples]).swapaxes(0, 1)
    for kind in (Kind.ROAD, Kind.VEHICLE):
        where = (kinds == kind) & (truth > 0)
        assert np.median(scales[where] / truth[where]) == pytest.approx(1, abs=0.1)


def test_boxes_match_once_and_as_many_as_can():
    truth = np.array([(0, 0, 10, 10), (3, 0, 13, 10)], float)
    assert match(np.array([(1, 0, 11, 10), (-2, 0, 8, 10), (50, 0, 60, 9)]), truth).tolist() == [
        1,
        0,
        -1,
    ]


@pytest.mark.parametrize(("side", "stride"), [(3, 2), (5, 1), (5, 2)])
def test_the_quick_depthwise_gradients_are_the_plain_ones(side, stride):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(16, 16, side, stride, side // 2, groups=16, bias=False)
    features = torch.randn(2, 16, 9, 12, requires_grad=True)
    plain = torch.autograd.grad(layer(features).square().sum(), (features, layer.weight))
    speed_up_depthwise(layer)
    loss = layer(features.bfloat16()).float().square().sum()
    for got, wanted in zip(torch.autograd.grad(loss, (features, layer.weight)), plain, strict=True):
        assert (got - wanted).abs().max() < 0.03 * wanted.abs().max()
