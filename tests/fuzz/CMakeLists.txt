file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
set(unit ${PROJECT_SOURCE_DIR}/tests/unit)
add_library(gamay_fuzz_targets STATIC EXCLUDE_FROM_ALL
            ${targets} fuzz_target.cpp sample_table.cpp
            ${unit}/exec/test_engine.cpp ${unit}/server/test_cluster.cpp)
gamay_test_settings(gamay_fuzz_targets)
target_link_libraries(gamay_fuzz_targets
  PRIVATE gamay_test_support gamay_access gamay_broker gamay_controller gamay_server
          gamay_thrift_types absl::strings protobuf::libprotobuf)

add_executable(gamay_fuzzer EXCLUDE_FROM_ALL libfuzzer_main.cpp)
target_link_options(gamay_fuzzer PRIVATE -fsanitize=fuzzer)
add_executable(gamay_fuzz_test EXCLUDE_FROM_ALL replay_test.cpp)
target_link_libraries(gamay_fuzz_test PRIVATE GTest::gtest_main)
foreach(program IN ITEMS gamay_fuzzer gamay_fuzz_test)
  gamay_test_settings(${program})
  target_link_libraries(${program} PRIVATE gamay_fuzz_targets)
endforeach()

add_dependencies(unit_tests gamay_fuzz_test)
add_test(NAME fuzz COMMAND gamay_fuzz_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
