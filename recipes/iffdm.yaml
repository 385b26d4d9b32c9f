description: >
  The dataset of "Research on Forest Fire Detection Algorithm Based on Improved YOLOv5":
  a stratified 81/9/10 split, flips, keyed flames fused onto forests, Mosaic-4 and Mosaic-6,
  and nine anchors.

settings:
  source:  # The labelled photos. Required.
  backgrounds:  # Fire-free photos. Defaults to those in train.
  exclude:  # The decisions that `firedata view` writes.
  model:  # A YOLOv5 .yaml or Darknet .cfg to patch with the anchors.
  fused: 0.25x  # A quarter as many as there are real train images.
  reshuffle: false  # True splits anew a source that has a val or test set.
  size: 640
  seed: 0

read:
  source: ${source}

steps:
  - split:
      ratios: "81:9:10"  # 9:1 train to test, then 9:1 train to val.
      reshuffle: ${reshuffle}
  - synth:
      backgrounds: ${backgrounds}
      count: ${fused}
      optional: true  # With no usable flame or background, say why and go on.
      size: ${size}
  - augment:
      flip: 0.25x
      use: real
  - augment:
      mosaic4: 0.25x
      mosaic6: 0.25x
      size: ${size}
  - exclude:
      file: ${exclude}
  - anchors:
      k: 9
      size: ${size}

write:
  to: yolo
  also: voc  # The same labels as VOC2007 XML.
  model: ${model}
