// What the commands write to stdout and stderr.
#pragma once

#include <span>
#include <string_view>

#include "table/ignored_key.h"

namespace gamay {

// As it is.
void printText(std::string_view text);
// A line on stdout, and a line on stderr.
void printProgress(std::string_view sentence);
void printWarning(std::string_view sentence);
// It may quote a server or a file, so only its line breaks reach the terminal as they are.
void printError(std::string_view message);
void warnOfIgnoredKeys(std::string_view file, std::span<const IgnoredKey> keys);

}  // namespace gamay
