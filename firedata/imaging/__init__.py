"""Image files and pixels. Pixels are upright RGB arrays of uint8, shaped (height, width, 3)."""
