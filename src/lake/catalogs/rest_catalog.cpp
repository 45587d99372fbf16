// The reading calls of Iceberg's REST protocol.
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <nlohmann/json.hpp>
#include <set>

#include "common/json_depth.h"
#include "common/value_text.h"
#include "ingest/job/controller_client.h"
#include "lake/catalogs/lake_source.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

constexpr std::chrono::seconds kSilenceMax(20);
constexpr std::string_view kLevelSeparator = "\x1f";
constexpr int kUnauthorized = 401;
constexpr int kTokenExpired = 419;
constexpr size_t kNamespacesMax = 100'000;

HttpResponse send(const LakeAccess& access, const std::string& url, HttpRequest request) {
  access.store.requireMayCall(url);
  const auto [origin, target] = splitUrl(url);
  request.path = target;
  const HttpClient client = valueOrFail(HttpClient::forUrl(origin, kSilenceMax));
  HttpResponse reply;
  failIfError(access.patience.retry([&]() -> Status {
    Result<HttpResponse> result = client.download(request);
    if (!result.ok()) return {ErrorCode::kUnavailable, result.status().message()};
    reply = *std::move(result);
    if (reply.status < 500 && reply.status != 429) return {};
    return makeError(ErrorCode::kUnavailable, "the catalog answers with HTTP {}", reply.status);
  }));
  return reply;
}

Json bodyOf(const HttpResponse& reply) {
  Json body = Json::parse(boundedJson(reply.content()), nullptr, /*allow_exceptions=*/false);
  if (reply.status == 200 && body.is_object()) return body;
  const Json::json_pointer message("/error/message");
  fail(reply.status == 404 ? ErrorCode::kUnknownTable : ErrorCode::kIoError,
       "the catalog answers with HTTP {}: {}", reply.status,
       body.contains(message) && body[message].is_string()
           ? quoteForMessage(body[message].get<std::string>())
           : "no reason that is understood");
}

class RestCatalog final : public LakeSource {
 public:
  explicit RestCatalog(const LakeConfig& config)
      : root_(fmt::format("{}/v1", absl::StripSuffix(config.uri, "/"))),
        settings_(config.rest),
        token_(config.rest.token) {}

  std::vector<std::string> listTables(const LakeAccess& access) override {
    return namingFile("the catalog's reply", [&] {
      std::vector<std::string> tables;
      std::set<std::string> seen;
      for (std::vector<std::string> parents = {""}; !parents.empty();) {
        const std::string parent = std::move(parents.back());
        parents.pop_back();
        for (const Json& levels : getAll(access, "/namespaces", "namespaces", parent)) {
          const std::string name =
              absl::StrJoin(levels.get<std::vector<std::string>>(), kLevelSeparator);
          if (!seen.insert(name).second) continue;
          if (seen.size() > kNamespacesMax)
            fail(ErrorCode::kResourceLimit, "the catalog has too many namespaces");
          parents.push_back(name);
          const std::string prefix = absl::StrReplaceAll(name, {{kLevelSeparator, "."}});
          for (const Json& table :
               getAll(access, fmt::format("/namespaces/{}/tables", percentEncode(name)),
                      "identifiers", ""))
            tables.push_back(fmt::format("{}.{}", prefix, table.at("name").get<std::string>()));
        }
      }
      return tables;
    });
  }

  SharedSnapshot read(const SnapshotRequest& request, std::string_view name) override {
    Result<std::string> metadata = catchFailure([&] { return metadataOf(request.access, name); });
    if (metadata.status().code() == ErrorCode::kUnknownTable) {
      // The catalog heeds case, and SQL does not.
      for (const std::string& listed : listTables(request.access)) {
        if (listed != name && absl::EqualsIgnoreCase(listed, name))
          metadata = metadataOf(request.access, listed);
      }
    }
    return readIcebergFrom(request, valueOrFail(std::move(metadata)));
  }

 private:
  std::string metadataOf(const LakeAccess& access, std::string_view name) {
    const size_t dot = name.rfind('.');
    if (dot == std::string_view::npos)
      fail(ErrorCode::kUnknownTable, "name a table as catalog.namespace.table");
    const std::string levels = absl::StrReplaceAll(name.substr(0, dot), {{".", kLevelSeparator}});
    const std::string path = fmt::format("/namespaces/{}/tables/{}", percentEncode(levels),
                                         percentEncode(name.substr(dot + 1)));
    return namingFile("the catalog's reply", [&] {
      return get(access, baseUrl(access) + path, {}).at("metadata").dump();
    });
  }

  Json getAll(const LakeAccess& access, const std::string& path, const char* key,
              const std::string& parent) {
    Json all = Json::array();
    Json token;
    do {
      access.patience.requireWanted();
      HttpFields query;
      if (!parent.empty()) query.emplace_back("parent", parent);
      if (token.is_string()) query.emplace_back("pageToken", token.get<std::string>());
      const std::string url = baseUrl(access) + path;
      Result<Json> reply = catchFailure([&] { return get(access, url, query); });
      // It has just been dropped or, as some catalogs say of their root, is empty.
      if (reply.status().code() == ErrorCode::kUnknownTable) break;
      const Json page = valueOrFail(std::move(reply));
      for (const Json& entry : page.value(key, Json())) all.push_back(entry);
      token = page.value("next-page-token", Json());
    } while (token.is_string() && !token.get<std::string>().empty());
    return all;
  }

  std::string baseUrl(const LakeAccess& access) {
    if (const std::scoped_lock lock(mutex_); !base_url_.empty()) return base_url_;
    HttpFields query;
    if (!settings_.warehouse.empty()) query.emplace_back("warehouse", settings_.warehouse);
    const Json config = get(access, root_ + "/config", std::move(query));
    const std::string prefix =
        config.value(Json::json_pointer("/overrides/prefix"),
                     config.value(Json::json_pointer("/defaults/prefix"), ""));
    const std::scoped_lock lock(mutex_);
    return base_url_ = prefix.empty() ? root_ : fmt::format("{}/{}", root_, prefix);
  }

  Json get(const LakeAccess& access, const std::string& url, HttpFields query) {
    HttpRequest request{.query = std::move(query)};
    const auto send_with = [&](const std::string& token) {
      if (!token.empty()) request.headers = {{"Authorization", "Bearer " + token}};
      return send(access, url, request);
    };
    std::unique_lock lock(mutex_);
    const std::string token = token_;
    lock.unlock();
    const bool can_renew = !settings_.credential.empty();
    if (!token.empty() || !can_renew) {
      const HttpResponse reply = send_with(token);
      if (!can_renew || (reply.status != kUnauthorized && reply.status != kTokenExpired))
        return bodyOf(reply);
    }
    return bodyOf(send_with(renewToken(access)));
  }

  std::string renewToken(const LakeAccess& access) {
    std::pair<std::string, std::string> client =
        absl::StrSplit(settings_.credential, absl::MaxSplits(':', 1));
    if (!absl::StrContains(settings_.credential, ':')) std::swap(client.first, client.second);
    const HttpRequest request{
        .method = "POST",
        .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
        .body = fmt::format("grant_type=client_credentials&client_id={}&client_secret={}&scope={}",
                            percentEncode(client.first), percentEncode(client.second),
                            percentEncode(settings_.scope))};
    const Json body = bodyOf(
        send(access, settings_.token_url.empty() ? root_ + "/oauth/tokens" : settings_.token_url,
             request));
    const std::scoped_lock lock(mutex_);
    return token_ = body.at("access_token");
  }

  const std::string root_;
  const RestSettings settings_;
  std::mutex mutex_;
  std::string token_;
  std::string base_url_;
};

}  // namespace

std::unique_ptr<LakeSource> openRestCatalog(const LakeConfig& config) {
  return std::make_unique<RestCatalog>(config);
}

}  // namespace gamay
