// For Python to call. It declares the runtime's function itself, so it needs no headers.
extern "C" int cudaLaunchKernel(const void* kernel, long grid, int grid_z, long block, int block_z,
                                void** arguments, unsigned long shared_bytes, void* stream);

extern "C" int launch() { return cudaLaunchKernel(nullptr, 1, 1, 1, 1, nullptr, 0, nullptr); }
