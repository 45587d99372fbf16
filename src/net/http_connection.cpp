#include "net/http_connection.h"

#include <absl/strings/match.h>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/status.hpp>
#include <cstring>

#include "common/spool.h"

namespace gamay {
namespace {

namespace http = boost::beast::http;
using BeastError = boost::beast::error_code;
using BeastText = boost::beast::string_view;

constexpr size_t kReadBytes = size_t{64} << 10U;
constexpr uint64_t kLargeBodyBytesMax = uint64_t{64} << 30U;
constexpr size_t kUsualHeadBytesMax = 256;
constexpr size_t kUsualFieldsMax = 8;
constexpr int kHttp11 = 11;
constexpr std::string_view kResponseLead = "HTTP/1.1 ";

// Line breaks become spaces, so that no text can add a header of its own.
void appendOnOneLine(std::string& head, std::string_view text) {
  head += text;
  std::ranges::replace_if(
      std::span(head).last(text.size()), [](char c) { return c == '\r' || c == '\n' || c == '\0'; },
      ' ');
}

void appendHeader(std::string& head, std::string_view name, std::string_view value) {
  appendOnOneLine(head, name);
  head += ": ";
  appendOnOneLine(head, value);
  head += "\r\n";
}

void finishHead(std::string& head, const HttpFields& headers, size_t body_bytes, bool keep_alive) {
  for (const auto& [name, value] : headers) appendHeader(head, name, value);
  head.append("Content-Length: ").append(fmt::format_int(body_bytes).c_str());
  head += keep_alive ? "\r\nConnection: keep-alive\r\n\r\n" : "\r\nConnection: close\r\n\r\n";
}

HttpResponse refusalFor(const BeastError& fault, const HttpLimits& limits, bool is_large) {
  if (fault == http::error::header_limit) {
    return HttpResponse::error(
        431, fmt::format("the URL and headers exceed {} bytes; send long SQL in a POST body",
                         limits.header_bytes_max));
  }
  if (fault == http::error::body_limit) {
    const std::string excess = is_large ? fmt::format("over {} GiB", kLargeBodyBytesMax >> 30U)
                                        : limits.body_limit->excess();
    return HttpResponse::error(413, fmt::format("the body is {}; send it in parts", excess));
  }
  return HttpResponse::error(400, fmt::format("not an HTTP/1.1 request: {}", fault.message()));
}

}  // namespace

// Collects a message's parts as Beast finds them.
template <bool IsRequest>
class HttpConnection::Parser final : public http::basic_parser<IsRequest> {
 public:
  explicit Parser(const HttpLimits& limits) : limits_(limits) {
    this->header_limit(limits.header_bytes_max);
    this->body_limit(limits.body_bytes_max);
    headers.reserve(kUsualFieldsMax);
  }

  BeastError fault;
  std::string method;
  std::string target;
  int version = 0;
  int status = 0;
  HttpFields headers;
  std::string body;
  std::shared_ptr<Spool> spool;  // Takes the body instead, where that may be large.
  Status spooled;
  Status taken;  // What take_body last said.

  void chooseLimit(std::string_view path) {
    if (!limits_.allows_large_body || !limits_.allows_large_body(path)) return;
    spool = std::make_shared<Spool>();
    this->body_limit(kLargeBodyBytesMax);
  }

  Result<LargeBody> largeBody() const {
    GAMAY_RETURN_IF_ERROR(spooled);
    if (!spool) return LargeBody();
    GAMAY_ASSIGN_OR_RETURN(const std::string_view bytes, spool->bytes());
    return LargeBody{bytes, spool};
  }

 private:
  void on_request_impl(http::verb, BeastText method_text, BeastText target_text, int version_number,
                       BeastError&) override {
    method = method_text;
    target = target_text;
    version = version_number;
    chooseLimit(std::string_view(target).substr(0, target.find('?')));
  }
  void on_response_impl(int code, BeastText, int, BeastError&) override { status = code; }
  void on_field_impl(http::field, BeastText name, BeastText value, BeastError&) override {
    headers.emplace_back(name, value);
  }
  void on_body_init_impl(const boost::optional<uint64_t>& bytes, BeastError&) override {
    if (bytes && !spool && !limits_.take_body) body.reserve(*bytes);
  }
  size_t on_body_impl(BeastText bytes, BeastError& error) override {
    if (limits_.take_body) {
      taken = limits_.take_body(bytes);
      if (!taken.ok()) error = http::error::body_limit;
      return bytes.size();
    }
    if (!spool) body += bytes;
    if (spool && spooled.ok()) spooled = spool->append(bytes);
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t, BeastText bytes, BeastError& error) override {
    return on_body_impl(bytes, error);
  }
  void on_trailer_field_impl(http::field, BeastText, BeastText, BeastError&) override {}
  void on_header_impl(BeastError&) override {}
  void on_chunk_header_impl(uint64_t, BeastText, BeastError&) override {}
  void on_finish_impl(BeastError&) override {}

  const HttpLimits& limits_;
};

Result<bool> HttpConnection::receive() {
  const size_t kept = input_.size() - parsed_bytes_;
  if (kept > 0) std::memmove(input_.data(), input_.data() + parsed_bytes_, kept);
  parsed_bytes_ = 0;
  const Result<size_t> count = socket_.read({input_.resize(kept + kReadBytes) + kept, kReadBytes});
  input_.resize(kept + (count.ok() ? *count : 0));
  if (!count.ok()) return count.status();
  return *count > 0;
}

template <bool IsRequest>
Status HttpConnection::feed(Parser<IsRequest>& parser, bool header_only) {
  bool is_starved = false;
  while (!parser.fault && !(header_only ? parser.is_header_done() : parser.is_done())) {
    if (is_starved || parsed_bytes_ == input_.size()) {
      GAMAY_ASSIGN_OR_RETURN(const bool has_more, receive());
      if (!has_more) {
        if (!parser.is_header_done() || !parser.need_eof()) {
          return {ErrorCode::kUnavailable, "the connection was closed"};
        }
        parser.put_eof(parser.fault);
        break;
      }
    }
    const boost::asio::const_buffer unparsed(input_.data() + parsed_bytes_,
                                             input_.size() - parsed_bytes_);
    parsed_bytes_ += parser.put(unparsed, parser.fault);
    is_starved = parser.fault == http::error::need_more;
    if (is_starved) {
      parser.fault = {};
      // Beast bounds the header, but not the line that starts a chunk.
      if (input_.size() - parsed_bytes_ > limits_.header_bytes_max) {
        parser.fault = http::error::header_limit;
      }
    }
  }
  return {};
}

Result<HttpConnection::Incoming> HttpConnection::readRequest() {
  Parser<true> parser(limits_);
  Incoming incoming;
  HttpRequest& request = incoming.request;
  GAMAY_RETURN_IF_ERROR(feed(parser, /*header_only=*/true));
  request.method = std::move(parser.method);
  request.headers = std::move(parser.headers);
  const std::string_view target = parser.target;
  const size_t mark = target.find('?');
  request.path = target.substr(0, mark);
  if (mark != std::string_view::npos) request.query = parseQueryString(target.substr(mark + 1));
  if (!parser.fault && limits_.screen) {
    incoming.refusal = limits_.screen(request, incoming.reply_headers);
    if (incoming.refusal) return incoming;
  }
  if (!parser.fault && !parser.is_done() && parser.version == kHttp11 &&
      absl::EqualsIgnoreCase(request.header("Expect").value_or(""), "100-continue")) {
    GAMAY_RETURN_IF_ERROR(socket_.write("HTTP/1.1 100 Continue\r\n\r\n"));
  }
  GAMAY_RETURN_IF_ERROR(feed(parser, /*header_only=*/false));
  if (parser.fault) {
    incoming.refusal = refusalFor(parser.fault, limits_, parser.spool != nullptr);
    return incoming;
  }
  Result<LargeBody> large_body = parser.largeBody();
  if (!large_body.ok()) {
    incoming.refusal = HttpResponse::error(large_body.status());
    return incoming;
  }
  request.large_body = *std::move(large_body);

  request.body = std::move(parser.body);
  incoming.keep_alive = parser.keep_alive();
  incoming.takes_chunks = parser.version >= kHttp11;
  return incoming;
}

std::string HttpConnection::beginHead(const HttpResponse& response, const Incoming& incoming) {
  const std::string_view lead = kResponseLead.substr(std::exchange(lead_bytes_sent_, 0));
  const std::string_view reason = http::obsolete_reason(static_cast<http::status>(response.status));
  std::string head;
  head.reserve(kUsualHeadBytesMax);
  head.append(lead).append(fmt::format_int(response.status).c_str());
  head.append(" ").append(reason).append("\r\n");
  if (!response.content_type.empty()) appendHeader(head, "Content-Type", response.content_type);
  for (const auto& [name, value] : incoming.reply_headers) appendHeader(head, name, value);
  return head;
}

Status HttpConnection::writeResponse(const HttpResponse& response, const Incoming& incoming) {
  std::string head = beginHead(response, incoming);
  finishHead(head, response.headers, response.content().size(), incoming.keep_alive);
  return incoming.request.method == "HEAD" ? socket_.write(head)
                                           : socket_.write(head, response.content());
}

void HttpConnection::writeResponseLead() {
  socket_.waitOnlyWhile([] { return false; });
  const Result<size_t> count = socket_.writeSome(kResponseLead.substr(lead_bytes_sent_));
  socket_.waitOnlyWhile(nullptr);
  if (count.ok()) lead_bytes_sent_ += *count;
}

std::string HttpConnection::takeOpenHead(const HttpResponse& response, const Incoming& incoming) {
  std::string head = beginHead(response, incoming);
  for (const auto& [name, value] : response.headers) appendHeader(head, name, value);
  if (incoming.takes_chunks) appendHeader(head, "Transfer-Encoding", "chunked");
  appendHeader(head, "Connection",
               incoming.takes_chunks && incoming.keep_alive ? "keep-alive" : "close");
  return head + "\r\n";
}

Status HttpConnection::writeRequest(const HttpRequest& request, std::string_view host,
                                    std::string_view target) {
  std::string head;
  appendOnOneLine(head, fmt::format("{} {} HTTP/1.1", request.method, target));
  head += "\r\n";
  appendHeader(head, "Host", host);
  finishHead(head, request.headers, request.content().size(), /*keep_alive=*/false);
  return socket_.write(head, request.content());
}

Result<HttpResponse> HttpConnection::readResponse(const HttpRequest& request) {
  Parser<false> parser(limits_);
  parser.skip(request.method == "HEAD");
  parser.chooseLimit(request.path);
  GAMAY_RETURN_IF_ERROR(feed(parser, /*header_only=*/false));
  GAMAY_RETURN_IF_ERROR(parser.taken);
  if (parser.fault) {
    return makeError(ErrorCode::kUnavailable, "the reply is not HTTP/1.1: {}",
                     parser.fault.message());
  }
  HttpResponse response{.status = parser.status, .body = std::move(parser.body)};
  GAMAY_ASSIGN_OR_RETURN(response.large_body, parser.largeBody());
  for (auto& [name, value] : parser.headers) {
    if (absl::EqualsIgnoreCase(name, "Content-Type")) {
      response.content_type = std::move(value);
    } else if (!absl::EqualsIgnoreCase(name, "Content-Length") &&
               !absl::EqualsIgnoreCase(name, "Transfer-Encoding") &&
               !absl::EqualsIgnoreCase(name, "Connection")) {
      // The three left out describe this connection, and would be wrong in a relayed response.
      response.headers.emplace_back(std::move(name), std::move(value));
    }
  }
  return response;
}

}  // namespace gamay
