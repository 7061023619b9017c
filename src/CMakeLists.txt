set(SONDE_UNWIND_SOURCES address_space.cc cfi.cc cpp_exception.cc dynamic_symbols.cc eh_frame.cc
    expression.cc instructions.cc memory_picker.cc python.cc python_exception.cc python_layout.cc
    python_objects.cc python_tensor.cc recorder.cc unwinder.cc value_recorder.cc)
add_subdirectory(agent)
if(SONDE_AGENT_ONLY)
  return()
endif()

sonde_layer(base LINKS ${ARCHIVE_LIBRARY} ${BZIP2_LIBRARY} PkgConfig::nettle
            ZLIB::ZLIB PkgConfig::deflate PkgConfig::lz4 PkgConfig::lzma PkgConfig::zstd)
target_compile_definitions(sonde_base PRIVATE ZLIB_CONST)
target_link_libraries(sonde_base PUBLIC fmt::fmt Threads::Threads)
# libarchive's tar writer names all its other writers, one of which needs libxml2.
target_link_options(sonde_base INTERFACE LINKER:--gc-sections)
sonde_layer(elf USES base)
sonde_layer(record USES base)
sonde_layer(job USES base LINKS PkgConfig::toml)
set(catalogue ${CMAKE_CURRENT_SOURCE_DIR}/job/catalogue.toml)
set_source_files_properties(job/catalogue.cc PROPERTIES OBJECT_DEPENDS ${catalogue}
                            COMPILE_DEFINITIONS SONDE_CATALOGUE="${catalogue}")
sonde_layer(unwind USES elf job record)
sonde_layer(dwarf USES elf unwind)
sonde_layer(symbols USES dwarf job LINKS ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
sonde_layer(stacks USES job symbols unwind LINKS nlohmann_json::nlohmann_json)
sonde_layer(comm USES job record symbols LINKS nlohmann_json::nlohmann_json)
sonde_layer(profile USES job symbols unwind)
# The libraries that programs link have this layer in them, and no libm for sqrt().
target_compile_options(sonde_profile PRIVATE -fno-math-errno)
sonde_layer(system USES job record)
sonde_layer(fatbin USES symbols)
sonde_layer(logs USES job record symbols LINKS PkgConfig::re2 PkgConfig::toml)
sonde_layer(trace USES job record symbols LINKS PkgConfig::re2 PkgConfig::sqlite)
sonde_layer(devices USES job record LINKS PkgConfig::hwloc PkgConfig::re2 ${CMAKE_DL_LIBS})
file(GLOB packs CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/logs/rules/packs/*.toml)
# Of two rules with one role the first counts, so the general ones come last.
list(FILTER packs EXCLUDE REGEX /general.toml)
list(APPEND packs ${CMAKE_CURRENT_SOURCE_DIR}/logs/rules/packs/general.toml)
list(TRANSFORM packs REPLACE "(.*/([a-z_]+)\\.toml)" "SONDE_PACK(\\2, \"\\1\")\n" OUTPUT_VARIABLE pack_lines)
string(JOIN "" pack_lines ${pack_lines})
file(CONFIGURE OUTPUT packs.inc CONTENT "${pack_lines}")
set_source_files_properties(logs/rules/rules.cc PROPERTIES OBJECT_DEPENDS "${packs}"
                            COMPILE_DEFINITIONS SONDE_PACKS="${CMAKE_CURRENT_BINARY_DIR}/packs.inc")
sonde_layer(verdict USES comm devices logs profile stacks system trace)
sonde_bundle(flame/page.tsx profile/write/json_report.cc SONDE_FLAME_SCRIPT)
# A program that links these does not link a sanitizer's runtime.
if(NOT SONDE_SANITIZE)
  add_subdirectory(swlu)
endif()
sonde_layer(launch USES verdict LINKS PkgConfig::hiredis PkgConfig::re2)
sonde_layer(serve USES verdict LINKS PkgConfig::httplib PkgConfig::re2)
sonde_bundle(app.tsx serve/assets.cc SONDE_VIEWER_SCRIPT)
sonde_bundle(style/all.css serve/assets.cc SONDE_VIEWER_STYLE)
set_property(SOURCE serve/assets.cc APPEND PROPERTY COMPILE_DEFINITIONS
             SONDE_VIEWER_PAGE="${SONDE_VIEWER}/src/index.html")
sonde_layer(cli USES fatbin launch serve)
set_source_files_properties(cli/main.cc cli/reference.cc cli/smi.cc PROPERTIES
                            COMPILE_DEFINITIONS SONDE_VERSION="${PROJECT_VERSION}")

add_executable(sonde cli/main.cc)
target_link_libraries(sonde PRIVATE sonde_cli CLI11::CLI11)
# The tarball has its libraries there. The older kind of path also serves their own dependencies.
set_target_properties(sonde PROPERTIES INSTALL_RPATH $ORIGIN/../lib/sonde BUILD_WITH_INSTALL_RPATH ON)
target_link_options(sonde PRIVATE LINKER:--disable-new-dtags)
add_custom_command(TARGET sonde POST_BUILD COMMAND sonde manual ${PROJECT_BINARY_DIR}/share)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/gdb/*.py)
foreach(script IN LISTS scripts)
  configure_file(${PROJECT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR}/share/sonde/${script} COPYONLY)
endforeach()
