#include "net/http.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/check.h"
#include "common/value_text.h"
#include "net/json_text.h"

namespace gamay {
namespace {

std::optional<std::string_view> findHeader(const HttpFields& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (absl::EqualsIgnoreCase(key, name)) return value;
  }
  return std::nullopt;
}

int httpStatusOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
    case ErrorCode::kUnsupported:
    case ErrorCode::kSqlSyntax:
    case ErrorCode::kSqlValidation:
    case ErrorCode::kUnknownColumn:
    case ErrorCode::kSqlRuntime:
      return 400;
    case ErrorCode::kAccessDenied:
      return 403;
    case ErrorCode::kNotFound:
    case ErrorCode::kUnknownTable:
      return 404;
    case ErrorCode::kAlreadyExists:
    case ErrorCode::kConflict:
      return 409;
    case ErrorCode::kUnavailable:
    case ErrorCode::kResourceLimit:
    case ErrorCode::kCancelled:
      return 503;
    case ErrorCode::kTimeout:
      return 504;
    default:
      return 500;
  }
}

std::string decodeFormText(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return percentDecode(text);
}

}  // namespace

std::optional<std::string_view> HttpRequest::header(std::string_view name) const {
  return findHeader(headers, name);
}

std::optional<std::string_view> HttpRequest::queryParameter(std::string_view name) const {
  for (const auto& [key, value] : query) {
    if (key == name) return value;
  }
  return std::nullopt;
}

std::vector<std::string> HttpRequest::queryParameters(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : query) {
    if (key == name) values.push_back(value);
  }
  return values;
}

const std::string& HttpRequest::pathParameter(std::string_view name) const {
  for (const auto& [key, value] : path_parameters) {
    if (key == name) return value;
  }
  checkFailed(fmt::format("the route has the parameter {}", name));
}

HttpResponse HttpResponse::json(std::string body, int status) {
  return {.status = status, .content_type = std::string(kJsonContentType), .body = std::move(body)};
}

HttpResponse HttpResponse::text(std::string body, int status) {
  return {.status = status, .content_type = "text/plain; charset=utf-8", .body = std::move(body)};
}

HttpResponse HttpResponse::error(int status, std::string_view message) {
  return json(fmt::format(R"({{"code":{},"error":{}}})", status, jsonString(message)), status);
}

HttpResponse HttpResponse::error(const Status& error) {
  return HttpResponse::error(httpStatusOf(error.code()), error.message());
}

HttpResponse HttpResponse::unauthenticated(std::string_view message) {
  HttpResponse response = error(401, message);
  response.headers.emplace_back("WWW-Authenticate", R"(Basic realm="Gamay", charset="UTF-8")");
  return response;
}

std::optional<std::string_view> HttpResponse::header(std::string_view name) const {
  return findHeader(headers, name);
}

std::string percentEncode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || absl::StrContains("-._~", c)) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<uint8_t>(c));
    }
  }
  return encoded;
}

std::string percentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
        parseHex(text.substr(i + 1, 2), decoded)) {
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

HttpFields parseQueryString(std::string_view text) {
  HttpFields fields;
  for (const std::string_view piece : absl::StrSplit(text, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> field =
        absl::StrSplit(piece, absl::MaxSplits('=', 1));
    fields.emplace_back(decodeFormText(field.first), decodeFormText(field.second));
  }
  return fields;
}

}  // namespace gamay
