# Flags for every target, and the compiler cache.
if(NOT GAMAY_ENV)
  message(FATAL_ERROR "Configure with a preset: cmake --preset release")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g")
# NDEBUG_SANITIZER keeps Abseil's hash maps laid out as in the uninstrumented library.
set(sanitized "-O1 -g1 -fno-sanitize-recover=all -DNDEBUG -DNDEBUG_SANITIZER")
# With libFuzzer's counters, so that the fuzzers and the sanitized tests share one build.
set(CMAKE_CXX_FLAGS_ASAN "${sanitized} -fsanitize=address,undefined,fuzzer-no-link")
set(CMAKE_CXX_FLAGS_TSAN "${sanitized} -fsanitize=thread")

add_compile_options(
  -Wall -Wextra -Werror
  -Wno-missing-field-initializers -Wno-missing-designated-field-initializers
  -pthread
  -fclang-abi-compat=17       # Mangle templates as the GCC-built Abseil does.
  -fdebug-compilation-dir=.)  # Objects must not name their checkout: clones share them.
add_link_options(-pthread LINKER:--as-needed)

# base_dir makes paths relative, so that a clone in another folder hits the same entries.
cmake_path(SET ccache_dir NORMALIZE ${GAMAY_ENV}/../../ccache)
set(CMAKE_CXX_COMPILER_LAUNCHER
    ${GAMAY_ENV}/bin/ccache
    cache_dir=${ccache_dir}
    base_dir=${PROJECT_SOURCE_DIR}
    hash_dir=false
    depend_mode=true
    pch_external_checksum=true
    sloppiness=pch_defines,time_macros)
