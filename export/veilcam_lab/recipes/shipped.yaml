# The shipped models. VEILCAM_DATA names the folder of research sets (docs/training.md).
seed: 0
polish: {}
data:
  - name: camvid
    images: $VEILCAM_DATA/camvid/train
    labels: $VEILCAM_DATA/camvid/trainannot
    format: camvid
    weight: 3.0
    hold_out: 0  # CamVid has its own val split
    camera_height_m: 1.25
    credit: CamVid (Brostow, Fauqueur and Cipolla), in SegNet's split
    terms: not stated; treated as non-commercial
  - name: kitti
    images: $VEILCAM_DATA/kitti-semantics/train/image_2
    labels: $VEILCAM_DATA/kitti-semantics/train/semantic_rgb
    format: cityscapes-colour
    weight: 1.6
    hold_out: 0.15
    camera_height_m: 1.65
    credit: KITTI (Geiger et al.)
    terms: CC BY-NC-SA 3.0
  - name: london
    images: $VEILCAM_DATA/london/train
    weight: 3.4
    hold_out: 0.25
    credit: Mapillary contributors; MSLS (Warburg et al.)
    terms: not stated; treated as non-commercial
  - name: bdd
    images: $VEILCAM_DATA/bdd/train/images
    labels: $VEILCAM_DATA/bdd/train/labels
    format: yolo
    weight: 1.3
    camera_height_m: 1.3
    scenery: false
    credit: BDD100K, copyright The Regents of the University of California
    terms: educational, research and not-for-profit use
  - name: plates
    images: $VEILCAM_DATA/plates/train
    labels: $VEILCAM_DATA/plates/train
    format: plate
    weight: 0.7
    scenery: false
    credit: OpenALPR benchmarks
    terms: repository under AGPL-3.0; treated as non-commercial
