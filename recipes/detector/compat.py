"""Let YOLOv5 7.0.14 run on current PyTorch, NumPy and Pillow, offline. Import this first."""

import os
import shutil
import warnings
from pathlib import Path

import matplotlib
import numpy
from PIL import ImageFont

os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # Its checkpoints are pickles: load your own.
os.environ["YOLOv5_AUTOINSTALL"] = "false"  # noqa: SIM112
_CONFIG = Path(os.environ.setdefault("YOLOV5_CONFIG_DIR", str(Path.home() / ".cache/yolov5")))

numpy.trapz = numpy.trapezoid
ImageFont.FreeTypeFont.getsize = lambda font, text: font.getbbox(text)[2:]
warnings.filterwarnings("ignore", category=FutureWarning)
warnings.filterwarnings("ignore", "pkg_resources|.*TORCH_FORCE_NO_WEIGHTS|.*pin_memory")

# It downloads these fonts unless it finds them.
_CONFIG.mkdir(parents=True, exist_ok=True)
for _name in ("Arial.ttf", "Arial.Unicode.ttf"):
    if not (_CONFIG / _name).exists():
        shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), _CONFIG / _name)
