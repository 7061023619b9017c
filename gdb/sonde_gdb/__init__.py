"""Makes one GDB session of a host program and the device cores that it launches kernels on."""
