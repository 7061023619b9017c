set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
include_directories(.)

add_library(parsers OBJECT parsers/parsers.cc)
target_link_libraries(parsers PUBLIC sonde_devices sonde_fatbin sonde_logs sonde_profile
                      sonde_stacks sonde_trace)

if(SONDE_FUZZERS)
  add_executable(fuzz parsers/fuzz.cc)
  target_link_libraries(fuzz PRIVATE parsers -fsanitize=fuzzer)
  return()
endif()

add_executable(mutate parsers/mutate.cc)
target_link_libraries(mutate PRIVATE parsers)

find_package(GTest REQUIRED)
add_executable(unit_tests base/base_test.cc devices/samples_test.cc unwind/unwinder_test.cc)
target_link_libraries(unit_tests PRIVATE sonde_devices sonde_stacks GTest::gtest_main ZLIB::ZLIB)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_library(single_step OBJECT unwind/single_step.cc)
  target_link_libraries(single_step PUBLIC sonde_own_stack)
  set(dynamic_flags LINKER:-z,lazy)
  set(lld_flags -fuse-ld=lld -B/usr/lib/llvm-19/bin)
  set(static_flags -static)
  foreach(linked dynamic lld static)
    add_executable(single_step_${linked})
    target_link_libraries(single_step_${linked} PRIVATE single_step sonde_own_stack)
    target_link_options(single_step_${linked} PRIVATE ${${linked}_flags})
  endforeach()
endif()

if(TARGET sonde_cupti)
  add_library(fake_cupti SHARED fakes/cupti.cc)
  target_include_directories(fake_cupti SYSTEM PRIVATE ${CUPTI_INCLUDE} ${CUDA_INCLUDE})
endif()

add_library(nvidia-ml SHARED fakes/nvml.c)
add_library(dcmi SHARED fakes/dcmi.c)
set_target_properties(nvidia-ml PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY nvidia)
set_target_properties(dcmi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ascend)
