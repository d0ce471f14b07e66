# A network camera, and a box with a fixed address. Capture may reach the camera's address alone.
cameras:
  front:
    source: rtsp://viewer:password@192.168.1.20/stream
box:
  hostname: van-12
  address: 192.168.1.10/24
  gateway: 192.168.1.1
  dns: [192.168.1.1]
  time_servers: [192.168.1.1]
  mdns: true
  update_url: https://updates.example.com/veilcam
