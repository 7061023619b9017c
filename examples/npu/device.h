/* For kernels. Each core runs the kernel once. */
#ifndef DEVICE_H
#define DEVICE_H

int core_id(void);
int core_count(void);

#endif
