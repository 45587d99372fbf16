#include "net/multipart.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <random>

namespace gamay {
namespace {

constexpr size_t kPartsMax = 1000;
constexpr size_t kBoundaryBytesMax = 200;
constexpr size_t kNowhere = std::string_view::npos;

Status malformed(std::string_view fault) {
  return makeError(ErrorCode::kInvalidArgument, "the multipart/form-data body {}", fault);
}

// Takes a token or a quoted string off the front of `text`.
std::string takeValue(std::string_view& text) {
  if (!absl::ConsumePrefix(&text, "\"")) {
    const std::string_view token = text.substr(0, text.find(';'));
    text.remove_prefix(token.size());
    return std::string(absl::StripAsciiWhitespace(token));
  }
  std::string value;
  for (; !text.empty() && text[0] != '"'; text.remove_prefix(1)) {
    if (text.starts_with("\\\"")) text.remove_prefix(1);
    value += text[0];
  }
  return value;
}

// From a header like `form-data; name="file"`. Empty if it is absent.
std::string headerParameter(std::string_view header, std::string_view wanted) {
  for (size_t start = header.find(';'); start != kNowhere; start = header.find(';')) {
    header.remove_prefix(start + 1);
    const std::string_view name = header.substr(0, header.find_first_of("=;"));
    header.remove_prefix(name.size());
    if (!absl::ConsumePrefix(&header, "=")) continue;
    std::string value = takeValue(header);
    if (absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(name), wanted)) return value;
  }
  return {};
}

// `text` runs from just after one boundary up to the line break before the next.
Result<FormPart> parsePart(std::string_view text) {
  const size_t blank_line = text.find("\r\n\r\n");
  if (blank_line == kNowhere) return malformed("has a part with no blank line after its headers");
  FormPart part{.content = text.substr(blank_line + 4)};
  for (const std::string_view line : absl::StrSplit(text.substr(0, blank_line), "\r\n")) {
    if (absl::StartsWithIgnoreCase(line, "Content-Disposition:")) {
      part.name = headerParameter(line, "name");
      part.file_name = headerParameter(line, "filename");
    }
  }
  return part;
}

std::string escapeName(std::string_view name) {
  return absl::StrReplaceAll(name, {{"\"", "%22"}, {"\\", "%5C"}, {"\r", "%0D"}, {"\n", "%0A"}});
}

}  // namespace

bool isMultipart(const HttpRequest& request) {
  return absl::StartsWithIgnoreCase(request.header("Content-Type").value_or(""), "multipart/");
}

Result<std::vector<FormPart>> parseMultipart(const HttpRequest& request) {
  const std::string boundary =
      headerParameter(request.header("Content-Type").value_or(""), "boundary");
  if (!isMultipart(request) || boundary.empty() || boundary.size() > kBoundaryBytesMax) {
    return Status(ErrorCode::kInvalidArgument,
                  "expected Content-Type multipart/form-data with a boundary, as sent by "
                  "curl -F file=@NAME");
  }
  const std::string delimiter = "\r\n--" + boundary;
  std::string_view rest = request.content();
  // The first boundary needs no line break before it, but may follow a preamble.
  if (!absl::ConsumePrefix(&rest, std::string_view(delimiter).substr(2))) {
    const size_t first = rest.find(delimiter);
    if (first == kNowhere) return malformed("does not hold its boundary");
    rest.remove_prefix(first + delimiter.size());
  }

  std::vector<FormPart> parts;
  while (!rest.starts_with("--")) {
    const size_t end = rest.find(delimiter);
    if (end == kNowhere) return malformed("ends before its closing boundary");
    if (parts.size() == kPartsMax) return malformed(fmt::format("has over {} parts", kPartsMax));
    GAMAY_ASSIGN_OR_RETURN(FormPart part, parsePart(rest.substr(0, end)));
    parts.push_back(std::move(part));
    rest.remove_prefix(end + delimiter.size());
  }
  if (parts.empty()) return malformed("has no part");
  return parts;
}

void setMultipartBody(HttpRequest& request, const FormPart& part) {
  // With 128 random bits, the boundary is in no content.
  std::random_device random;
  const std::string boundary =
      fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  const std::string head = fmt::format(
      "--{}\r\nContent-Disposition: form-data; name=\"{}\"; filename=\"{}\"\r\n"
      "Content-Type: application/octet-stream\r\n\r\n",
      boundary, escapeName(part.name), escapeName(part.file_name));
  const std::string tail = fmt::format("\r\n--{}--\r\n", boundary);

  std::string body;
  body.reserve(head.size() + part.content.size() + tail.size());
  body.append(head).append(part.content).append(tail);
  request.body = std::move(body);
  request.headers.emplace_back("Content-Type", "multipart/form-data; boundary=" + boundary);
}

}  // namespace gamay
