#include "fuzz/fuzz_target.h"

#include <fstream>

#include "common/check.h"

namespace gamay::fuzz {

Status FuzzTarget::run(std::string_view input) const {
  Status outcome = catchFailure([&] { parse(input); });
  if (outcome.code() == ErrorCode::kInternal) checkFailed(outcome.message());
  return outcome;
}

std::span<const FuzzTarget* const> allTargets() {
  static constexpr std::array kTargets = {&kConfigs,      &kDates,    &kFiles,     &kJsonQueries,
                                          &kLakeMetadata, &kMessages, &kMultipart, &kPostgres,
                                          &kRpc,          &kSegments, &kSql,       &kTextQueries};
  return kTargets;
}

std::string joinParts(std::initializer_list<std::string_view> parts) {
  return fmt::to_string(fmt::join(parts, kPartSeparator));
}

size_t takeChoice(std::string_view& input, size_t count) {
  if (input.empty()) return 0;
  const auto byte = static_cast<uint8_t>(input.front());
  input.remove_prefix(1);
  return byte % count;
}

std::string withChoice(size_t choice, std::string_view rest) {
  return std::string(1, static_cast<char>(choice)).append(rest);
}

const std::string& scratchFolder() {
  struct Scratch {
    Scratch() { GAMAY_CHECK(mkdtemp(path.data()) != nullptr); }
    ~Scratch() { std::filesystem::remove_all(path); }
    std::string path = std::filesystem::temp_directory_path() / "gamay-fuzz-XXXXXX";
  };
  static const Scratch kScratch;
  return kScratch.path;
}

void writeScratchFile(std::string_view relative_path, std::string_view bytes) {
  const auto path = std::filesystem::path(scratchFolder()) / relative_path;
  std::filesystem::create_directories(path.parent_path());
  // ext4 writes a file through to the disk if it was emptied and filled again.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace gamay::fuzz
