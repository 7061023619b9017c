# The layers of docs/architecture.md. A folder may use only folders in earlier rows.
set(SONDE_ROWS
    "base"
    "elf,record,job"
    "unwind"
    "agent,dwarf"
    "symbols"
    "stacks,comm,profile,fatbin,trace,logs,devices,system"
    "verdict,swlu"
    "launch,serve"
    "cli")

function(sonde_row folder result)
  set(number 0)
  foreach(row IN LISTS SONDE_ROWS)
    if(",${row}," MATCHES ",${folder},")
      set(${result} ${number} PARENT_SCOPE)
      return()
    endif()
    math(EXPR number "${number} + 1")
  endforeach()
  message(FATAL_ERROR "src/${folder} is in no layer")
endfunction()

# Gives `target` an include root that holds only `folder`, so that including a header of a folder
# that the target does not depend on fails to compile.
function(sonde_expose target folder)
  set(root ${PROJECT_BINARY_DIR}/layers/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# sonde_layer(folder [USES folders...] [LINKS libraries...]), of every source below the folder.
function(sonde_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ${folder}/*.cc)
  list(REMOVE_ITEM sources cli/main.cc)
  add_library(sonde_${folder} STATIC ${sources})
  set_target_properties(sonde_${folder} PROPERTIES UNITY_BUILD ${SONDE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  # GCC stops inlining early in so large a unit, which slows the import of a trace by a fifth.
  target_compile_options(sonde_${folder} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=300>)
  sonde_expose(sonde_${folder} ${folder})
  sonde_row(${folder} own_row)
  foreach(used IN LISTS arg_USES)
    sonde_row(${used} used_row)
    if(NOT used_row LESS own_row)
      message(FATAL_ERROR "src/${folder} may not use src/${used}")
    endif()
    target_link_libraries(sonde_${folder} PUBLIC sonde_${used})
  endforeach()
  target_link_libraries(sonde_${folder} PRIVATE ${arg_LINKS})
  if(SONDE_SANITIZE)
    target_compile_options(sonde_${folder} PUBLIC -fsanitize=${SONDE_SANITIZE}
                           -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
    target_link_options(sonde_${folder} PUBLIC -fsanitize=${SONDE_SANITIZE})
  endif()
endfunction()
