sonde_layer(base SOURCES compression.cc error.cc file.cc launcher_label.cc parallel.cc
            split_inflate.cc terminal.cc text.cc
            LINKS ZLIB::ZLIB PkgConfig::deflate PkgConfig::lzma PkgConfig::zstd)
target_link_libraries(sonde_base PUBLIC fmt::fmt Threads::Threads)
sonde_layer(elf SOURCES contents.cc image.cc relocations.cc USES base)
sonde_layer(dwarf SOURCES abbreviations.cc form.cc line_table.cc live_code.cc reader.cc
            scope_tree.cc sections.cc split_units.cc unit.cc unit_code.cc USES elf)
sonde_layer(symbols SOURCES addr2line_format.cc answer.cc debuginfod.cc demangle.cc index.cc
            index_writer.cc search.cc symbol_table.cc symbolizer.cc USES dwarf
            LINKS ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
sonde_layer(cli SOURCES addr2line.cc command.cc index.cc USES symbols)

add_executable(sonde cli/main.cc)
target_link_libraries(sonde PRIVATE sonde_cli CLI11::CLI11)
target_compile_definitions(sonde PRIVATE SONDE_VERSION="${PROJECT_VERSION}")
