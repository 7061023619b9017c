// The C++ headers were configured for this machine's glibc, and name a function of 2.30.
#include <bits/c++config.h>
#undef _GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT
