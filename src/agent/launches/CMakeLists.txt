# Preloaded unless --no-launches is given, and loaded as a layer by OpenCL's loader.
add_library(sonde_launches SHARED ascend.cc cuda.cc forward.cc launch_file.cc names.cc opencl.cc
            recorder.cc sites.cc ../comm/mapped_file.cc ../comm/modules.cc ../comm/next_call.cc)
target_link_libraries(sonde_launches PRIVATE sonde_sampler sonde_own_stack dl pthread)
target_include_directories(sonde_launches SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/opencl)
set_target_properties(sonde_launches PROPERTIES LINKER_LANGUAGE C UNITY_BUILD ${SONDE_UNITY}
                      UNITY_BUILD_BATCH_SIZE 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(sonde_launches PRIVATE -static-libgcc
                    LINKER:--as-needed,--gc-sections,-z,defs,-z,now,-z,nodelete,--build-id
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
