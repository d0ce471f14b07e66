# A USB camera. Save this as veilcam.yaml, start the box, and read status.txt if anything is wrong.
# The box makes token.txt if you give none. docs/configuration.md lists every setting.
cameras:
  front:
    source: /dev/video0
    size: [1280, 720]
    fps: 15
recording:
  directory: /var/lib/veilcam
  quota_gb: 8
