"""Files to named tensors (`formats`), tensors to models (`layouts`), data files, and saving."""

from glassgauge.io.models import load_model, save_model

__all__ = ["load_model", "save_model"]
