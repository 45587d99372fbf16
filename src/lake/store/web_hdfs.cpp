#include "lake/store/web_hdfs.h"

#include <absl/strings/str_replace.h>

#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include "common/json_depth.h"
#include "common/value_text.h"
#include "ingest/job/controller_client.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

constexpr std::chrono::seconds kSilenceMax(10);
constexpr int kDefaultPort = 9870;

std::string addressOf(std::string_view origin) {
  const auto [scheme, authority] =
      std::pair(origin.substr(0, origin.find(':')), origin.substr(origin.find("://") + 3));
  if (scheme != "hdfs")
    return fmt::format("{}://{}", scheme == "swebhdfs" ? "https" : "http", authority);
  return fmt::format("http://{}:{}", authority.substr(0, authority.rfind(':')), kDefaultPort);
}

HttpResponse send(std::string_view url, const HttpRequest& request, const Patience& patience) {
  Result<HttpResponse> reply = valueOrFail(HttpClient::forUrl(url, kSilenceMax)).download(request);
  patience.requireWanted();
  if (!reply.ok()) fail(ErrorCode::kUnavailable, "{}", reply.status().message());
  return *std::move(reply);
}

std::string causeOf(const HttpResponse& reply) {
  const Json body = Json::parse(boundedJson(reply.content()), nullptr, /*allow_exceptions=*/false);
  const Json::json_pointer message("/RemoteException/message");
  if (!body.contains(message) || !body[message].is_string())
    return fmt::format("HTTP {}", reply.status);
  return quoteForMessage(body[message].get<std::string>());
}

}  // namespace

bool WebHdfs::serves(std::string_view scheme) {
  return scheme == "hdfs" || scheme == "webhdfs" || scheme == "swebhdfs";
}

WebHdfs::WebHdfs(const LakeStore& store, const StoreSettings& settings, const std::string& location,
                 const Patience& patience)
    : url_(settings.webhdfs_url.empty() ? addressOf(splitUrl(location).origin)
                                        : settings.webhdfs_url),
      user_(settings.webhdfs_user),
      patience_(patience) {
  store.requireMayCall(location);
  if (!settings.webhdfs_url.empty()) store.requireMayCall(url_);
}

HttpResponse WebHdfs::callOnce(const std::string& location, const HttpRequest& request) const {
  HttpResponse reply = send(url_, request, patience_);
  if (const auto next = reply.header("Location"); next && reply.status / 100 == 3) {
    const auto [origin, target] = splitUrl(*next);
    reply = send(origin, {.path = std::string(target)}, patience_);
  }
  if (reply.status == 200) return reply;
  // Any other server says 404 too, and its folders would pass for empty ones.
  if (reply.status == 404 && absl::StrContains(reply.content(), "FileNotFoundException"))
    fail(ErrorCode::kNotFound, "{} does not exist", location);
  fail(reply.status >= 500 || reply.status == 429 ? ErrorCode::kUnavailable : ErrorCode::kIoError,
       "{}: {}", location, causeOf(reply));
}

HttpResponse WebHdfs::call(const std::string& location, HttpFields query) const {
  if (!user_.empty()) query.emplace_back("user.name", user_);
  const std::string path = percentEncode(splitUrl(location).target);
  const HttpRequest request{.path = "/webhdfs/v1" + absl::StrReplaceAll(path, {{"%2F", "/"}}),
                            .query = std::move(query)};
  HttpResponse reply;
  failIfError(
      patience_.retry([&] { return catchFailure([&] { reply = callOnce(location, request); }); }));
  return reply;
}

bool WebHdfs::list(const std::string& folder, bool is_recursive,
                   std::vector<StoredFile>& files) const {
  const Result<HttpResponse> reply =
      catchFailure([&] { return call(folder, {{"op", "LISTSTATUS"}}); });
  if (reply.status().code() == ErrorCode::kNotFound) return false;
  failIfError(reply.status());
  namingFile(folder, [&] {
    const Json body = Json::parse(boundedJson(reply->content()));
    for (const Json& entry : body.at("FileStatuses").at("FileStatus")) {
      const auto name = entry.at("pathSuffix").get<std::string>();
      const std::string location = name.empty() ? folder : fmt::format("{}/{}", folder, name);
      if (entry.at("type") == "DIRECTORY") {
        if (is_recursive && !name.empty()) list(location, is_recursive, files);
        continue;
      }
      const auto modified_ms = entry.at("modificationTime").get<int64_t>();
      files.push_back({location, entry.at("length"), fmt::to_string(modified_ms), modified_ms});
    }
  });
  return true;
}

void WebHdfs::read(const StoredFile& file, uint64_t offset, std::span<char> target) const {
  if (target.empty()) return;
  const HttpResponse reply = call(file.location, {{"op", "OPEN"},
                                                  {"offset", fmt::to_string(offset)},
                                                  {"length", fmt::to_string(target.size())}});
  if (!file.tag.empty()) {
    std::vector<StoredFile> now;
    list(file.location, /*is_recursive=*/false, now);
    if (now.size() != 1 || now.front().tag != file.tag)
      fail(ErrorCode::kIoError, "{} has changed since it was listed", file.location);
  }
  if (reply.content().size() != target.size())
    fail(ErrorCode::kCorrupt, "{} is not of the size that is recorded", file.location);
  std::ranges::copy(reply.content(), target.begin());
}

std::string WebHdfs::readWhole(const std::string& location) const {
  return std::string(call(location, {{"op", "OPEN"}}).content());
}

}  // namespace gamay
