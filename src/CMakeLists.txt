set(SONDE_UNWIND_SOURCES address_space.cc cfi.cc dynamic_symbols.cc eh_frame.cc expression.cc
    instructions.cc python.cc python_layout.cc recorder.cc unwinder.cc)
add_subdirectory(agent)
if(SONDE_AGENT_ONLY)
  return()
endif()

sonde_layer(base SOURCES compression.cc csv.cc error.cc file.cc input.cc launcher_label.cc parallel.cc
            program.cc split_inflate.cc table.cc terminal.cc text.cc
            LINKS ZLIB::ZLIB PkgConfig::deflate PkgConfig::lz4 PkgConfig::lzma PkgConfig::zstd)
target_compile_definitions(sonde_base PRIVATE ZLIB_CONST)
target_link_libraries(sonde_base PUBLIC fmt::fmt Threads::Threads)
sonde_layer(elf SOURCES contents.cc image.cc relocations.cc USES base)
sonde_layer(record SOURCES reader.cc writer.cc USES base)
sonde_layer(unwind SOURCES ${SONDE_UNWIND_SOURCES} USES elf record)
sonde_layer(dwarf SOURCES abbreviations.cc form.cc line_table.cc live_code.cc reader.cc
            scope_tree.cc sections.cc split_units.cc unit.cc unit_code.cc USES elf)
sonde_layer(symbols SOURCES addr2line_format.cc answer.cc debuginfod.cc demangle.cc index.cc
            index_writer.cc search.cc symbol_table.cc symbolizer.cc USES dwarf
            LINKS ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
sonde_layer(stacks SOURCES analysis.cc coretrace.cc identity.cc inputs.cc json_report.cc model.cc
            module_file.cc names.cc process_file.cc python_frames.cc resolver.cc
            snapshot_records.cc stack_text.cc stackcore.cc stackcore_frame.cc succession.cc
            text_dump.cc text_report.cc thread_text.cc vendor_batch.cc vendor_layout.cc
            core/core_file.cc core/core_notes.cc core/core_space.cc core/vendor_core.cc
            flight/blame_flights.cc flight/data.cc flight/flight.cc flight/pickle.cc
            hang/blame_absent.cc hang/blame_deadlocks.cc hang/blame_strays.cc hang/hang_text.cc
            hang/members.cc hang/tree.cc hang/tree_text.cc hang/waits.cc
            live/by_agent.cc live/by_ptrace.cc live/observe.cc live/pause.cc live/process_table.cc
            live/remote_space.cc
            USES symbols unwind LINKS nlohmann_json::nlohmann_json)
sonde_layer(profile SOURCES builder.cc comparison.cc exports.cc function_start.cc json_report.cc
            pprof.cc profile_file.cc summary.cc text_report.cc USES symbols unwind)
sonde_layer(fatbin SOURCES amdgpu.cc analyses.cc ascend.cc bitcode.cc contents.cc cubin.cc
            cuda_container.cc device_elf.cc disassembly.cc finder.cc host_file.cc listing.cc
            llvm_containers.cc llvm_decoder.cc model.cc targets.cc USES symbols)
sonde_layer(logs SOURCES diagnosis.cc line.cc report.cc rules.cc scanner.cc USES symbols
            LINKS PkgConfig::re2)
sonde_layer(trace SOURCES builder.cc chrome_events.cc chrome_reader.cc core_tables.cc
            counter_findings.cc counter_names.cc counters.cc detail.cc detail_layouts.cc
            detail_text.cc device_samples.cc distribution.cc draft.cc dump.cc json_cursor.cc model.cc query.cc
            recording.cc stacker.cc store.cc store_format.cc store_writer.cc summary.cc
            summary_text.cc task_table.cc timeline.cc utilization.cc
            USES record symbols LINKS PkgConfig::re2 PkgConfig::sqlite)
sonde_layer(devices SOURCES amd.cc ascend.cc backend.cc control.cc exports.cc hwloc_reader.cc
            monitor.cc nvidia.cc pci.cc samples.cc stc.cc survey.cc topology.cc topology_views.cc
            views.cc USES record LINKS PkgConfig::hwloc PkgConfig::re2 ${CMAKE_DL_LIBS})
file(GLOB rules ${CMAKE_CURRENT_SOURCE_DIR}/logs/rules/*)
set_source_files_properties(logs/rules.cc PROPERTIES OBJECT_DEPENDS "${rules}"
                            COMPILE_DEFINITIONS SONDE_RULES="${CMAKE_CURRENT_SOURCE_DIR}/logs/rules")
sonde_layer(verdict SOURCES evidence.cc verdict.cc writers.cc USES devices logs stacks trace)
sonde_bundle(flame_page.ts profile/json_report.cc SONDE_FLAME_SCRIPT)
# A program that links these does not link a sanitizer's runtime.
if(NOT SONDE_SANITIZE)
  add_subdirectory(swlu)
endif()
sonde_layer(launch SOURCES child.cc device_sampler.cc job.cc job_report.cc machine.cc output.cc
            peers.cc preload.cc run_folder.cc USES profile verdict LINKS PkgConfig::re2)
sonde_layer(serve SOURCES events.cc findings.cc open_run.cc recorder.cc remote.cc server.cc
            viewport.cc workspace.cc USES profile verdict LINKS PkgConfig::httplib PkgConfig::re2)
sonde_bundle(app.ts serve/server.cc SONDE_VIEWER_SCRIPT)
set_property(SOURCE serve/server.cc APPEND PROPERTY COMPILE_DEFINITIONS
             SONDE_VIEWER="${PROJECT_SOURCE_DIR}/viewer/src")
sonde_layer(cli SOURCES addr2line.cc analyze.cc command.cc index.cc profile.cc report_options.cc
            doctor.cc explain.cc gdb.cc logs.cc manual.cc objdump.cc reference.cc report.cc run.cc
            smi.cc smi_changes.cc stacks.cc topo.cc trace.cc view.cc USES fatbin launch serve)
set_source_files_properties(cli/main.cc cli/reference.cc cli/smi.cc PROPERTIES
                            COMPILE_DEFINITIONS SONDE_VERSION="${PROJECT_VERSION}")

add_executable(sonde cli/main.cc)
target_link_libraries(sonde PRIVATE sonde_cli CLI11::CLI11)
# The tarball has its libraries there. The older kind of path also serves their own dependencies.
set_target_properties(sonde PROPERTIES INSTALL_RPATH $ORIGIN/../lib/sonde BUILD_WITH_INSTALL_RPATH ON)
target_link_options(sonde PRIVATE LINKER:--disable-new-dtags,--gc-sections)
add_custom_command(TARGET sonde POST_BUILD COMMAND sonde manual ${PROJECT_BINARY_DIR}/share)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/gdb/*.py)
foreach(script IN LISTS scripts)
  configure_file(${PROJECT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR}/share/sonde/${script} COPYONLY)
endforeach()
