"""Where a library's Python picks its arithmetic by the CPU, the switch makes the choice the same on all."""

from typing import Any

from ._aten.mode import current
from ._hooks import Hook, hook, when_imported


@when_imported("torchvision.transforms.v2.functional._geometry")
def _resize_in_fixed_point(geometry: Any) -> None:
    """Without AVX2 or NEON, torchvision resizes uint8 images by way of float32."""
    plain = geometry._do_native_uint8_resize_on_cpu

    @hook(geometry, plain.__name__)
    def is_native(original: Hook, interpolation: Any) -> Any:
        return original(interpolation) or (interpolation.name == "BILINEAR" and current() is not None)

    # TorchScript compiles the original, in which a script always takes fixed point.
    geometry._do_native_uint8_resize_on_cpu.__prepare_scriptable__ = lambda: plain
