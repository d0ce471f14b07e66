# A CSI camera on a Jetson, through NVIDIA's Argus daemon. Not yet run on a board.
cameras:
  front:
    source: >-
      nvarguscamerasrc sensor-id=0
      ! video/x-raw(memory:NVMM),width=1280,height=720,framerate=30/1
      ! nvvidconv ! video/x-raw,format=I420
recording:
  directory: /var/lib/veilcam
  quota_gb: 8
