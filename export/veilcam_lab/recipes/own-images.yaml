# No street data but yours: VEILCAM_IMAGES names a folder of your camera's pictures, unlabelled.
# The teacher learns the classes from rendered streets, then labels your pictures.
# With labels, add `labels:` and `format:` (docs/training.md); a few dozen help a great deal.
seed: 0
data:
  - name: own
    images: $VEILCAM_IMAGES
    camera_height_m: 1.4
teacher:
  rendered: 200
scene:
  rendered_share: 0.15
