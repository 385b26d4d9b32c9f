description: The whole pipeline on a small drawn dataset.

settings:
  source: ../samples/forest
  backgrounds: ../samples/backgrounds
  exclude:  # The decisions that `firedata view` writes.
  size: 416
  seed: 0

read:
  source: ${source}

steps:
  - split:
      ratios: "8:1:1"
  - synth:
      backgrounds: ${backgrounds}
      count: 0.5x
      size: ${size}
  - augment:
      flip: 0.25x
      mosaic4: 0.25x
      mosaic6: 0.25x
      cutout: 0.25x
      hole_size: 40
      size: ${size}
  - exclude:
      file: ${exclude}
  - anchors:
      k: 9
      size: ${size}

write:
  to: yolo
