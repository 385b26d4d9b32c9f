description: >
  The dataset of "Forest Flame Detection in Unmanned Aerial Vehicle Imagery Based on YOLOv5":
  one class, an 8:1:1 split, Mosaic-4 with colour shifts, Cutout, and a rectangular letterbox.

settings:
  source:  # The labelled photos. Required.
  exclude:  # The decisions that `firedata view` writes.
  model:  # A YOLOv5 .yaml or Darknet .cfg to patch with the anchors.
  reshuffle: false  # True splits anew a source that has a val or test set.
  size: 608
  seed: 0

read:
  source: ${source}
  only: fire  # If yours has another name, pass --rename NAME=fire.

steps:
  - split:
      ratios: "8:1:1"
      reshuffle: ${reshuffle}
  - augment:
      mosaic4: 0.5x  # Half as many as there are real train images.
      cutout: 0.25x
      size: ${size}
      exposure: 1.5
      saturation: 1.5
      hue: 0.05
  - resize:
      size: ${size}
      rect: true
      stride: 32
  - exclude:
      file: ${exclude}
  - anchors:
      k: 9
      size: ${size}

write:
  to: yolo
  model: ${model}
