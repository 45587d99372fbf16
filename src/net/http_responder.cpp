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

void HttpResponder::begin(const HttpResponse& head, std::string filler) {
  has_begun_ = true;
  filler_ = std::move(filler);
  queued_ = connection_.takeOpenHead(head, incoming_);
}

void HttpResponder::add(std::string_view part) {
  if (part.empty() || !hasBody()) return;  // An empty chunk would end the body.
  if (incoming_.takes_chunks) {
    queued_.append(fmt::format("{:x}\r\n", part.size())).append(part).append("\r\n");
  } else {
    queued_ += part;
  }
}

void HttpResponder::end() {
  has_ended_ = true;
  if (incoming_.takes_chunks && hasBody()) queued_ += "0\r\n\r\n";
}

Result<bool> HttpResponder::flush(const std::function<bool()>& may_wait) {
  bool is_patient = true;
  size_t sent_bytes = 0;
  is_flushing_ = true;
  socket_.waitOnlyWhile([&] { return is_patient = may_wait(); });
  while (failure_.ok() && is_patient && sent_bytes < queued_.size()) {
    const Result<size_t> count = socket_.writeSome(std::string_view(queued_).substr(sent_bytes));
    if (count.ok()) sent_bytes += *count;
    if (is_patient) failure_ = count.status();
  }
  socket_.waitOnlyWhile(nullptr);
  is_flushing_ = false;
  queued_.erase(0, sent_bytes);
  GAMAY_RETURN_IF_ERROR(failure_);
  return queued_.empty();
}

// A client that has closed its connection looks like one that has only ended its sending half and
// still reads. The first answers any further byte with a reset, so both are sent a few.
bool HttpResponder::hasClientLeft() {
  if (!socket_.hasPeerStoppedSending()) return false;
  if (!is_flushing_ && !has_ended_ && !std::exchange(has_probed_, true)) probeClient();
  return socket_.isBroken();
}

void HttpResponder::probeClient() {
  if (!has_begun_) return connection_.writeResponseLead();
  add(filler_);
  std::ignore = flush([] { return false; });
}

}  // namespace gamay
