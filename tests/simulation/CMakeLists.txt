# Unlike the unit tests it is optimised, since its worth is in how many schedules it runs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gamay_simulation EXCLUDE_FROM_ALL
               ${sources} ${PROJECT_SOURCE_DIR}/tests/support/fake_file_system.cpp)
target_include_directories(gamay_simulation PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(gamay_simulation PRIVATE gamay_controller gamay_query gamay_server absl::strings)
target_precompile_headers(gamay_simulation REUSE_FROM gamay_pch)
add_dependencies(unit_tests gamay_simulation)
# Other builds are far slower. It has one thread, on which TSan takes nested nodes for a deadlock.
add_test(NAME simulation COMMAND gamay_simulation 1 $<IF:$<CONFIG:Release>,10000,500>)
if(CMAKE_BUILD_TYPE STREQUAL "Tsan")
  set_tests_properties(simulation PROPERTIES DISABLED TRUE)
endif()
set_tests_properties(simulation PROPERTIES COST 100)  # The longest test starts first.
