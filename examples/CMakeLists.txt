set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(heat heat.cc)
target_compile_options(heat PRIVATE -O2 -g)
target_link_libraries(heat PRIVATE Threads::Threads)

find_program(NPU_COMPILER clang-19)
find_program(NPU_LINKER ld.lld-19)
if(NOT NPU_COMPILER OR NOT NPU_LINKER OR NOT TARGET libsonde)
  return()
endif()

add_library(npu OBJECT npu/npu.c npu/qemu.c)
target_include_directories(npu PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(npu PUBLIC -O0 -g)

# A host program from npu/<name>.c, with the device code of npu/<kernels> inside it.
function(npu_program name kernels)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.elf)
  add_custom_command(
    OUTPUT ${image} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/npu VERBATIM
    DEPENDS npu/${kernels} npu/start.S npu/device.ld npu/device.h npu/mailbox.h
    COMMAND ${NPU_COMPILER} --target=riscv32-unknown-elf -march=rv32imafcv -mabi=ilp32f
            -mcmodel=medany -mno-relax -ffreestanding -nostdlib --ld-path=${NPU_LINKER}
            -T device.ld -g -O0 start.S ${kernels} -o ${image})
  configure_file(npu/image.S ${name}_image.S COPYONLY)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${name}_image.S PROPERTIES LANGUAGE C
                              COMPILE_OPTIONS "-xassembler-with-cpp" OBJECT_DEPENDS ${image}
                              COMPILE_DEFINITIONS IMAGE="${image}")
  add_executable(${name} npu/${name}.c ${CMAKE_CURRENT_BINARY_DIR}/${name}_image.S)
  target_link_libraries(${name} PRIVATE npu libsonde)
endfunction()
npu_program(matmul matmul_kernel.c)
npu_program(hello hello.c)
