// The files that the binary serves from within itself.
#pragma once

#include <array>
#include <string_view>

namespace gamay {

struct EmbeddedFile {
  std::string_view path;
  std::string_view content_type;
  std::string_view content;
};

extern const EmbeddedFile kOpenApiDocument;
extern const std::array<EmbeddedFile, 3> kConsoleFiles;

}  // namespace gamay
