gamay_library(cli
  PUBLIC gamay_common gamay_ingest gamay_net gamay_storage
  PRIVATE gamay_access gamay_broker gamay_controller gamay_minion gamay_server
          absl::strings CLI11::CLI11 nlohmann_json::nlohmann_json utf8proc::utf8proc
          PkgConfig::libedit yaml-cpp::yaml-cpp)

# For huge_pages.h: the code starts on a huge page, both in the file and in memory.
target_link_options(gamay PRIVATE LINKER:-z,max-page-size=0x200000,-z,separate-code)

set_source_files_properties(command_line.cpp process_metrics.cpp
  PROPERTIES COMPILE_DEFINITIONS GAMAY_VERSION="${PROJECT_VERSION}")

# Reads a file of the project into a variable, and again whenever it changes.
macro(gamay_embed variable file)
  file(READ ${PROJECT_SOURCE_DIR}/${file} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
endmacro()

gamay_embed(sales_schema schemas/sales.json)
gamay_embed(sales_config configs/sales_offline.json)
gamay_embed(requests_schema schemas/requests.json)
gamay_embed(requests_config configs/requests_local.json)
configure_file(demo_tables.cpp.in demo_tables.cpp @ONLY)
target_sources(gamay_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/demo_tables.cpp)

# The console, which Vite builds.
set(console ${PROJECT_SOURCE_DIR}/console)
set(console_output ${PROJECT_BINARY_DIR}/console)
set(console_files index.html console.js console.css)
list(TRANSFORM console_files PREPEND ${console_output}/)
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${console}/src/*)
add_custom_command(
  OUTPUT ${console_files}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/console build --outDir ${console_output}
  DEPENDS ${console_sources} ${console}/index.html ${console}/package-lock.json ${console}/vite.config.ts
  COMMENT "Building the console")
configure_file(embedded_files.cpp.in embedded_files.cpp @ONLY)
target_sources(gamay_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp PROPERTIES
  OBJECT_DEPENDS "${console_files}" COMPILE_OPTIONS -Wno-c23-extensions)
