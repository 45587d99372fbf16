cmake_minimum_required(VERSION 3.25)
project(Gamay VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/precompiled_headers.cmake)
include(cmake/library.cmake)

enable_testing()

file(GLOB folder_lists CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(folder_list IN LISTS folder_lists)
  cmake_path(GET folder_list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(bench)
add_subdirectory(tests/fuzz)
add_subdirectory(tests/simulation)
include(cmake/install.cmake)
