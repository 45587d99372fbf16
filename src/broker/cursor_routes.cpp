#include "broker/cursor_routes.h"

#include <fmt/ranges.h>

#include "broker/query_call.h"
#include "common/value_text.h"

namespace gamay {
namespace {

uint64_t requestIdOf(const HttpRequest& request) {
  const std::string& text = request.pathParameter("id");
  const std::optional<int64_t> id = parseInteger(text);
  if (!id) fail(ErrorCode::kNotFound, "{} is not a requestId", quoteForMessage(text));
  return static_cast<uint64_t>(*id);
}

bool isOpenTo(const StoredResponse& stored, const HttpRequest& request) {
  return request.user->is_admin || stored.owner == request.user->name;
}

HttpResponse getPage(const StoredResponse& stored, const HttpRequest& request,
                     MemoryBudget& memory) {
  const uint64_t offset = readCount(request, "offset", 0).value_or(0);
  const uint64_t row_count = readCount(request, "numRows", 1).value_or(kDefaultPageRows);
  if (offset > 0 && offset >= stored.result.row_count) {
    fail(ErrorCode::kInvalidArgument, "offset {} is past the end of the result, which has {} rows",
         offset, stored.result.row_count);
  }
  return HttpResponse::json(valueOrFail(pageToJson(stored, offset, row_count, memory)));
}

}  // namespace

void addCursorRoutes(HttpRouter& router, ResponseStore& store, MemoryBudget& memory) {
  const auto find = [&store](const HttpRequest& request) {
    auto stored = valueOrFail(store.find(requestIdOf(request)));
    if (!isOpenTo(*stored, request)) request.user->refuse("read another's result");
    return stored;
  };
  const auto describe = [&memory](const StoredResponse& stored) {
    return valueOrFail(pageToJson(stored, 0, 0, memory));
  };
  const auto add = [&](std::string_view method, std::string_view pattern, HttpHandler handler) {
    router.add(method, pattern, std::move(handler), Need::kLogin);
  };
  add("GET", "/responseStore", [&store, describe](const HttpRequest& request) {
    std::vector<std::string> all;
    for (const auto& stored : store.list()) {
      if (isOpenTo(*stored, request)) all.push_back(describe(*stored));
    }
    return HttpResponse::json(fmt::format("[{}]", fmt::join(all, ",")));
  });
  add("GET", "/responseStore/{id}", [find, describe](const HttpRequest& request) {
    return HttpResponse::json(describe(*find(request)));
  });
  add("GET", "/responseStore/{id}/results", [find, &memory](const HttpRequest& request) {
    return getPage(*find(request), request, memory);
  });
  add("DELETE", "/responseStore/{id}", [find, &store](const HttpRequest& request) {
    const uint64_t id = find(request)->request_id;
    failIfError(store.remove(id));
    return HttpResponse::text(fmt::format("Query Results for {} deleted.", id));
  });
}

}  // namespace gamay
