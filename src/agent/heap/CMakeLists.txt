# Preloaded by `sonde run --profile-memory`.
add_library(sonde_heap SHARED blocks.cc heap_file.cc ledger.cc mappings.cc next_allocator.cc
            stacks.cc tracker.cc wrappers.cc ../journal.cc)
target_link_libraries(sonde_heap PRIVATE sonde_sampler sonde_own_stack dl pthread)
set_target_properties(sonde_heap PROPERTIES LINKER_LANGUAGE C
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(sonde_heap PRIVATE -static-libgcc
                    LINKER:--as-needed,--gc-sections,-z,defs,-z,now,-z,nodelete,--build-id
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
