# For the model's YAML at --imgsz 64. Train with --cfg and --noautoanchor.
anchors:
  - [9.2,8.9]
  - [16,15.6]
  - [21.8,18.6]
