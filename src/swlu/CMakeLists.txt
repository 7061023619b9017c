# The libraries that programs link. All of the C++ that they need, its runtime included, is
# prelinked into one object in which only the API is global. So a C or Fortran program needs no
# other library, and a C++ program's own symbols clash with nothing.
add_library(sonde_api OBJECT device_api.cc fmt.cc heap.cc old_glibc.c profile_api.cc
            report_api.cc stacks_api.cc)
sonde_expose(sonde_api swlu)
sonde_expose(sonde_api agent)
target_include_directories(sonde_api PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sonde_api PRIVATE sonde_profile)

set(api sonde_launches sonde_debugger_answer sonde_debugger_asked sonde_debugger_told)
foreach(header sonde.h device.h)
  set(header ${PROJECT_SOURCE_DIR}/include/sonde/${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(STRINGS ${header} declarations REGEX "^[a-z].* sonde_[a-z_]+\\(")
  list(FILTER declarations EXCLUDE REGEX "^typedef")
  list(TRANSFORM declarations REPLACE "^[^(]* (sonde_[a-z_]+)\\(.*" "\\1")
  list(APPEND api ${declarations})
endforeach()
list(TRANSFORM api PREPEND "-Wl,-u," OUTPUT_VARIABLE roots)
list(TRANSFORM api PREPEND "--keep-global-symbol=" OUTPUT_VARIABLE kept)

# Finding a few thread functions, a static libgfortran calls these too, but does not link them in.
foreach(name cond_broadcast cond_destroy cond_init cond_wait getspecific key_create key_delete
             mutex_destroy mutex_init mutex_trylock setspecific)
  list(APPEND roots -Wl,-u,pthread_${name})
endforeach()

set(wrapped malloc calloc realloc free realpath pthread_create dlopen)
list(TRANSFORM wrapped PREPEND "-Wl,--wrap=")
set(layers sonde_profile sonde_symbols sonde_dwarf sonde_elf sonde_record sonde_base)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
set(objects $<TARGET_OBJECTS:sonde_api> $<TARGET_OBJECTS:sonde_sampler> $<TARGET_OBJECTS:sonde_own_stack>)

add_custom_command(
  OUTPUT sonde.o VERBATIM COMMAND_EXPAND_LISTS
  DEPENDS sonde_api sonde_sampler sonde_own_stack ${objects} ${layers}
  COMMAND ${CMAKE_CXX_COMPILER} $<$<BOOL:${CMAKE_SYSROOT}>:--sysroot=${CMAKE_SYSROOT}>
          -r -nostdlib -o whole.o -Wl,--force-group-allocation,--gc-sections,-S
          ${roots} ${wrapped} ${objects} ${archives} -Wl,-Bstatic -liberty -ldeflate -llz4 -llzma -lzstd -lz -lstdc++
  # Unique symbols can be made local only by way of weak.
  COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_Z* whole.o
  # Only dropped code calls libm, but its names would still make some links fail.
  COMMAND ${CMAKE_OBJCOPY} --wildcard --strip-symbol=fe?etround whole.o
  COMMAND ${CMAKE_OBJCOPY} ${kept} whole.o sonde.o)

function(sonde_library name)
  add_library(lib${name} STATIC ${ARGN} trace_api.c ${CMAKE_CURRENT_BINARY_DIR}/sonde.o)
  add_dependencies(lib${name} sonde_prelinked)
  target_include_directories(lib${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(lib${name} PRIVATE -O2 -fPIC)
  set_target_properties(lib${name} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()
add_custom_target(sonde_prelinked DEPENDS sonde.o)

set(swlu swlu_backtrace.c swlu_debug.c swlu_prof.c)
sonde_library(sonde)
sonde_library(swlu ${swlu} swlu_serial.c)
# For Python, which loads it with ctypes.
add_library(sonde_python SHARED ${CMAKE_CURRENT_BINARY_DIR}/sonde.o)
add_dependencies(sonde_python sonde_prelinked)
set_target_properties(sonde_python PROPERTIES LINKER_LANGUAGE C)
target_link_options(sonde_python PRIVATE LINKER:-z,nodelete,--build-id)

find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  sonde_library(swlu_mpi ${swlu} swlu_mpi.c)
  target_link_libraries(libswlu_mpi PRIVATE MPI::MPI_C)
endif()

foreach(file sonde/device.h sonde/sonde.h sonde/trace.h swlu.h swlu.f90)
  configure_file(${PROJECT_SOURCE_DIR}/include/${file} ${PROJECT_BINARY_DIR}/include/${file} COPYONLY)
endforeach()
foreach(file swlu_mpi.c swlu_team.h)
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/sonde/${file} COPYONLY)
endforeach()
