# Sized for a CPU, on the research sets that VEILCAM_DATA names (docs/training.md).
labelled:
  train:
    name: camvid
    images: $VEILCAM_DATA/camvid/train
    labels: $VEILCAM_DATA/camvid/trainannot
    format: camvid
    camera_height_m: 1.25
    focal_px: 480  # an estimate; depth comes from the labels
  test:
    name: camvid
    images: $VEILCAM_DATA/camvid/test
    labels: $VEILCAM_DATA/camvid/testannot
    format: camvid
    camera_height_m: 1.25
    focal_px: 480
most_tested: 120
adgan:
  size_wh: [256, 192]
  unlabelled:
    train: {name: london, images: $VEILCAM_DATA/london/train}
    test: {name: london, images: $VEILCAM_DATA/london/test}
  places: {name: london, images: $VEILCAM_DATA/london/test}
  most_queries: 100
  fcn:
    backbone: mobilenetv4_conv_small.e2400_r224_in1k
    width: 64
    steps: 500
    learning_rate: 0.002
  translator:
    steps: 1200
    learning_rate: 0.002
    crop_wh: [64, 64]
    width: 16
    depth: 4
    dropout: 0  # 16 filters have none to spare
    detail_critic_widths: [8, 8, 8, 8]
    scene_critic_widths: [8, 16, 32, 64]
    unit_width: 8
    unit_blocks: 0
cameras:
  size_wh: [224, 160]
  deeplab: {backbone: resnet18, width: 16, steps: 600, learning_rate: 0.004}
sweep:
  plates:
    name: plates
    images: $VEILCAM_DATA/plates/test
    labels: $VEILCAM_DATA/plates/test
    format: plate
