# Builds the agent with this machine's compiler against the glibc in -DCMAKE_SYSROOT=DIR.
set(SONDE_AGENT_ONLY ON CACHE BOOL "")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
# Debian's compiler finds its own start files and libraries first, unless told.
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-B${CMAKE_SYSROOT}/usr/lib64 -L${CMAKE_SYSROOT}/usr/lib64")
set(CMAKE_CXX_FLAGS_INIT "-include ${CMAKE_CURRENT_LIST_DIR}/old-glibc.h")
