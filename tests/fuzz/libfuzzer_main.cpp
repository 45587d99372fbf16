// gamay_fuzzer --list
// gamay_fuzzer --target=NAME CORPUS [libFuzzer's flags]   Adds the seeds to CORPUS, and fuzzes.
// gamay_fuzzer --target=NAME FILE...                      Runs those inputs.
#include <fstream>

#include "common/log.h"
#include "fuzz/fuzz_target.h"

namespace gamay::fuzz {
namespace {

const FuzzTarget* chosen_target = nullptr;

void start(std::span<char*> arguments) {
  setLogLevel(LogLevel::kError);
  const std::string_view first = arguments.size() > 1 ? arguments[1] : "";
  for (const FuzzTarget* target : allTargets()) {
    if (first == "--list") fmt::println("{}", target->name);
    if (first == fmt::format("--target={}", target->name)) chosen_target = target;
  }
  if (first == "--list") std::exit(0);
  if (chosen_target == nullptr || arguments.size() < 3) {
    fmt::println(stderr, "usage: gamay_fuzzer --list | --target=NAME CORPUS_OR_FILE...");
    std::exit(2);
  }
  if (!std::filesystem::is_directory(arguments[2])) return;
  size_t number = 0;
  for (const std::string& seed : chosen_target->seeds())
    std::ofstream(fmt::format("{}/seed-{}", arguments[2], number++), std::ios::binary) << seed;
}

}  // namespace
}  // namespace gamay::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer looks for these names.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  gamay::fuzz::start({*arguments, static_cast<size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  std::ignore = gamay::fuzz::chosen_target->run({bytes, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
