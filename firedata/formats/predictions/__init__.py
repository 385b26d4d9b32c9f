"""Read a detector's predictions: YOLO txt with confidences, or COCO results."""
