#include "net/http_responder.h"

namespace gamay {
namespace {

thread_local HttpResponder* current_responder = nullptr;

}  // namespace

HttpResponder* HttpResponder::current() { return current_responder; }

HttpResponder::HttpResponder(Socket& socket, HttpConnection& connection,
                             const HttpConnection::Incoming& incoming)
    : socket_(socket), connection_(connection), incoming_(incoming) {
  current_responder = this;
}

HttpResponder::~HttpResponder() { current_responder = nullptr; }

Status HttpResponder::begin(const HttpResponse& head) {
  has_begun_ = true;
  failure_ = connection_.writeOpenHead(head, incoming_);
  return failure_;
}

Status HttpResponder::write(std::string_view part, const std::function<Status()>& may_wait) {
  if (part.empty()) return failure_;  // An empty chunk would end the body.
  if (!incoming_.takes_chunks) return send(part, {}, may_wait);
  GAMAY_RETURN_IF_ERROR(send(fmt::format("{:x}\r\n", part.size()), part, may_wait));
  return send("\r\n", {}, may_wait);
}

Status HttpResponder::finish(const std::function<Status()>& may_wait) {
  GAMAY_RETURN_IF_ERROR(send(incoming_.takes_chunks ? "0\r\n\r\n" : "", {}, may_wait));
  is_finished_ = true;
  return {};
}

Status HttpResponder::send(std::string_view first, std::string_view second,
                           const std::function<Status()>& may_wait) {
  if (!failure_.ok() || incoming_.request.method == "HEAD") return failure_;
  Status patience;
  socket_.waitOnlyWhile([&] {
    patience = may_wait();
    return patience.ok();
  });
  const Status written = socket_.write(first, second);
  socket_.waitOnlyWhile(nullptr);
  failure_ = patience.ok() ? written : patience;
  return failure_;
}

}  // namespace gamay
