#include "cli/printing.h"

#include <fmt/format.h>

#include <cstdio>
#include <ranges>

#include "common/value_text.h"

namespace gamay {
namespace {

void printLine(std::FILE* stream, std::string_view text) {
  std::fputs((escapeControls(text) + '\n').c_str(), stream);
  std::fflush(stream);
}

}  // namespace

void printText(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void printProgress(std::string_view sentence) { printLine(stdout, sentence); }

void printWarning(std::string_view sentence) {
  printLine(stderr, fmt::format("warning: {}", sentence));
}

void printError(std::string_view message) {
  std::fputs("gamay: ", stderr);
  for (const auto line : std::views::split(message, '\n'))
    printLine(stderr, {line.begin(), line.end()});
}

void warnOfIgnoredKeys(std::string_view file, std::span<const IgnoredKey> keys) {
  for (const IgnoredKey& key : keys) {
    printWarning(fmt::format("{}: {} is ignored: {}", file, key.path, key.reason));
  }
}

}  // namespace gamay
