#include "query/running_queries.h"

#include "common/value_text.h"

namespace gamay {
namespace {

// A query may have megabytes, and a list a thousand queries.
constexpr size_t kListedBytesMax = size_t{16} << 10U;

}  // namespace

RunningQueries::Entry::Entry(RunningQueries& queries, uint64_t request_id, std::string_view sql,
                             std::string_view user)
    : queries_(queries), request_id_(request_id), sql_(sql), user_(user) {
  const std::scoped_lock lock(queries_.mutex_);
  queries_.entries_.push_back(this);
}

RunningQueries::Entry::~Entry() {
  const std::scoped_lock lock(queries_.mutex_);
  std::erase(queries_.entries_, this);
}

void RunningQueries::Entry::setClientId(const std::string& client_id) {
  const std::scoped_lock lock(queries_.mutex_);
  client_id_ = client_id;
}

std::vector<ListedQuery> RunningQueries::list() const {
  std::vector<ListedQuery> queries;
  const std::scoped_lock lock(mutex_);
  const int64_t now_ms = SystemClock().nowMillis();
  queries.reserve(entries_.size());
  for (const Entry* entry : entries_) {
    queries.push_back({entry->request_id_, std::string(entry->sql_.substr(0, kListedBytesMax)),
                       std::string(entry->user_), entry->started_ms_,
                       (now_ms - entry->started_ms_) * 1000});
    if (entry->sql_.size() > kListedBytesMax) queries.back().sql += "...";
  }
  return queries;
}

Status RunningQueries::cancel(const CancelRequest& request) {
  bool is_found = false;
  const std::scoped_lock lock(mutex_);
  for (Entry* entry : entries_) {
    if (!request.user.empty() && request.user != entry->user_) continue;
    if (request.is_client_id ? entry->client_id_ == request.id
                             : std::to_string(entry->request_id_) == request.id) {
      entry->cancelled_ = true;
      is_found = true;
    }
  }
  if (is_found) return {};
  return makeError(ErrorCode::kNotFound, "no running query has the {} {}",
                   request.is_client_id ? "clientQueryId" : "id", quoteForMessage(request.id));
}

}  // namespace gamay
