# The agent needs libc alone, so it has its own copy of the unwinder and links no layer: of base,
# elf, job and record it can use only what is inline in their headers.
list(TRANSFORM SONDE_UNWIND_SOURCES PREPEND ../unwind/ OUTPUT_VARIABLE unwind_sources)
add_library(sonde_own_stack OBJECT own_space.cc system.cc ${unwind_sources})
foreach(folder base elf job record unwind agent)
  sonde_expose(sonde_own_stack ${folder})
endforeach()
target_compile_options(sonde_own_stack PUBLIC -O2 -fPIC -fno-exceptions -fno-rtti
                       -fno-threadsafe-statics -fvisibility=hidden -fasynchronous-unwind-tables)

# Shared with the libraries that programs link.
add_library(sonde_sampler OBJECT resume.cc sampling/call_tree.cc sampling/module_table.cc
            sampling/quick_walk.cc sampling/sampled_thread.cc sampling/sampler.cc
            sampling/stack_taker.cc sampling/thread_clock.cc sampling/tree_writer.cc)
target_link_libraries(sonde_sampler PUBLIC sonde_own_stack)

add_library(sonde_agent SHARED capture.cc children.cc circumstances.cc commands.cc dispositions.cc faults.cc
            handler.cc journal.cc late_rank.cc masks.cc profiling.cc python_ends.cc sanitizers.cc
            snapshot_writer.cc start.cc thread_start.cc threads.cc writes.cc)
target_link_libraries(sonde_agent PRIVATE sonde_sampler sonde_own_stack dl pthread)
# Linked as C, which leaves out the C++ runtime. "now" keeps handlers out of the lazy binder.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_target_properties(sonde_agent PROPERTIES LINKER_LANGUAGE C
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(sonde_agent PRIVATE -static-libgcc
                    LINKER:--as-needed,-z,defs,-z,now,-z,initfirst,-z,nodelete,--build-id
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Loaded by OpenCL's loader, by NVTX, by libsonde, by QEMU, by CUDA's driver and by rocprofiler-sdk.
function(sonde_tracing_library name)
  list(TRANSFORM ARGN PREPEND tracing/)
  add_library(${name} SHARED ${ARGN})
  target_link_libraries(${name} PRIVATE sonde_own_stack dl pthread)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_link_options(${name} PRIVATE -static-libgcc
                      LINKER:--as-needed,--gc-sections,-z,defs,-z,nodelete,--build-id)
endfunction()

# Unless --no-comm is given, one is preloaded beside the agent, and NCCL loads the other.
function(sonde_comm_library name)
  add_library(${name} SHARED ${ARGN} comm/arena.cc comm/mapped_file.cc comm/modules.cc comm/next_call.cc comm/pace.cc comm/queues.cc)
  target_link_libraries(${name} PRIVATE sonde_own_stack dl pthread)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C UNITY_BUILD ${SONDE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_link_options(${name} PRIVATE -static-libgcc
                      LINKER:--as-needed,--gc-sections,-z,defs,-z,now,-z,nodelete,--build-id,--exclude-libs,ALL)
endfunction()

file(GLOB mpi_sources CONFIGURE_DEPENDS comm/mpi/*.cc)
sonde_comm_library(sonde_recorder ${mpi_sources} comm/hccl.cc comm/pytorch.cc comm/steps.cc)
set_source_files_properties(comm/pytorch.cc PROPERTIES COMPILE_OPTIONS -fexceptions)
sonde_comm_library(sonde_nccl comm/nccl.cc)

sonde_tracing_library(sonde_qemu qemu_plugin.cc)
# QEMU itself has the functions that its plugins call.
target_link_options(sonde_qemu PRIVATE LINKER:-z,undefs)

sonde_tracing_library(sonde_tracer api.cc nvtx.cc opencl.cc opencl_queues.cc ring.cc)
# OpenCL's headers suit any machine and any glibc, unlike those beside them.
find_path(OPENCL_INCLUDE CL/cl_layer.h PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/opencl)
file(CREATE_LINK ${OPENCL_INCLUDE}/CL ${PROJECT_BINARY_DIR}/opencl/CL SYMBOLIC)
target_include_directories(sonde_tracer PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(sonde_tracer SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/opencl)

sonde_tracing_library(sonde_rocprofiler rocprofiler.cc)
target_link_libraries(sonde_rocprofiler PRIVATE sonde_tracer)
set_target_properties(sonde_rocprofiler PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

sonde_tracing_library(sonde_runtimes runtimes.cc mspti.cc ../comm/modules.cc ../comm/next_call.cc)
target_link_libraries(sonde_runtimes PRIVATE sonde_tracer)
set_target_properties(sonde_runtimes PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

find_path(CUPTI_INCLUDE cupti.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda
          PATH_SUFFIXES include extras/CUPTI/include NO_CMAKE_FIND_ROOT_PATH)
find_path(CUDA_INCLUDE cuda.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include
          NO_CMAKE_FIND_ROOT_PATH)
if(CUPTI_INCLUDE AND CUDA_INCLUDE)
  sonde_tracing_library(sonde_cupti cupti.cc cupti_counters.cc cupti_library.cc)
  target_include_directories(sonde_cupti SYSTEM PRIVATE ${CUPTI_INCLUDE} ${CUDA_INCLUDE})
  target_link_libraries(sonde_cupti PRIVATE sonde_tracer)
  # The toolkit's own libcupti is the last resort.
  set_target_properties(sonde_cupti PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH "$ORIGIN;${CUPTI_INCLUDE}/../lib64;${CUPTI_INCLUDE}/../lib")
endif()

add_subdirectory(heap)
add_subdirectory(launches)
