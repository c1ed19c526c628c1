"""One step of training a byte model: by our own kernels on the CPU, or by torch on a device.

Both ways keep their state under the same names, so a run can be resumed by either.
"""
