find_program(ESBUILD esbuild REQUIRED)
set(SONDE_VIEWER ${PROJECT_SOURCE_DIR}/viewer)
file(GLOB_RECURSE SONDE_VIEWER_SOURCES CONFIGURE_DEPENDS ${SONDE_VIEWER}/src/*)

# The page's one library, at the locked version. Every build folder of a checkout shares it.
set(SONDE_PREACT ${SONDE_VIEWER}/node_modules/preact)
if(NOT EXISTS ${SONDE_PREACT}/package.json)
  find_program(NPM npm REQUIRED)
  execute_process(COMMAND ${NPM} ci --omit=dev --silent --no-audit WORKING_DIRECTORY ${SONDE_VIEWER}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()

# Bundles viewer/src/<entry>, and gives `source` the result's path in the macro `name`.
function(sonde_bundle entry source name)
  string(REGEX REPLACE "\\.tsx$" ".js" bundle ${PROJECT_BINARY_DIR}/viewer/${entry})
  add_custom_command(OUTPUT ${bundle} DEPENDS ${SONDE_VIEWER_SOURCES} VERBATIM
                     COMMAND ${ESBUILD} ${SONDE_VIEWER}/src/${entry} --bundle --minify
                             --target=es2020 --charset=utf8 --log-level=warning --outfile=${bundle})
  set_property(SOURCE ${source} APPEND PROPERTY OBJECT_DEPENDS ${bundle})
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS ${name}="${bundle}")
endfunction()
