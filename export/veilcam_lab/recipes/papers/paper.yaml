# The papers' sizes, which are the defaults in papers/study.py, on their own data.
# CITYSCAPES holds leftImg8bit, gtFine, disparity and camera. STREET_VIEW holds train and test.
labelled:
  train:
    name: cityscapes
    images: $CITYSCAPES/leftImg8bit/train
    labels: $CITYSCAPES/gtFine/train
    format: cityscapes
  test:
    name: cityscapes
    images: $CITYSCAPES/leftImg8bit/val
    labels: $CITYSCAPES/gtFine/val
    format: cityscapes
adgan:
  unlabelled:
    train: {name: street-view, images: $STREET_VIEW/train}
    test: {name: street-view, images: $STREET_VIEW/test}
  places: {name: london, images: $VEILCAM_DATA/london/test}
sweep:
  plates:
    name: plates
    images: $VEILCAM_DATA/plates/test
    labels: $VEILCAM_DATA/plates/test
    format: plate
