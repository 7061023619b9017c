find_program(ESBUILD esbuild REQUIRED)
file(GLOB_RECURSE SONDE_VIEWER_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/viewer/src/*)

# Bundles viewer/src/<entry>, and gives `source` the result's path in the macro `name`.
function(sonde_bundle entry source name)
  string(REGEX REPLACE "\\.ts$" ".js" bundle ${PROJECT_BINARY_DIR}/viewer/${entry})
  add_custom_command(OUTPUT ${bundle} DEPENDS ${SONDE_VIEWER_SOURCES} VERBATIM
                     COMMAND ${ESBUILD} ${PROJECT_SOURCE_DIR}/viewer/src/${entry} --bundle --minify
                             --target=es2020 --charset=utf8 --log-level=warning --outfile=${bundle})
  set_property(SOURCE ${source} APPEND PROPERTY OBJECT_DEPENDS ${bundle})
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS ${name}="${bundle}")
endfunction()
