#include "ingest/messages/schema_registry.h"

#include <curl/curl.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "common/machine_authorities.h"
#include "net/http.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

constexpr long kRequestTimeoutMillis = 5000;
constexpr size_t kReplyBytesMax = size_t{16} << 20;
constexpr size_t kReferencesMax = 200;
constexpr size_t kUnknownIdsMax = 10'000;
constexpr int kSchemaNotFound = 40403;
// One of a registry's servers can learn of a schema a moment after its first message is written.
constexpr std::chrono::seconds kRegistryLagMax(1);

size_t appendToReply(const char* bytes, size_t /*one*/, size_t size, std::string* reply) {
  if (reply->size() + size > kReplyBytesMax) return 0;
  reply->append(bytes, size);
  return size;
}

bool hasText(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string();
}

}  // namespace

// Throws a kUnavailable Failure.
class SchemaRegistry::Client {
 public:
  explicit Client(const SchemaRegistryConfig& config) : urls_(config.urls) {
    if (!curl_) throw std::bad_alloc();
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, "");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TIMEOUT_MS, kRequestTimeoutMillis);
    set(CURLOPT_WRITEFUNCTION, appendToReply);
    set(CURLOPT_WRITEDATA, &reply_);
    set(CURLOPT_CAINFO,
        (config.authority_file.empty() ? machineAuthoritiesFile() : config.authority_file).c_str());
    if (!config.bearer_token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, config.bearer_token.c_str());
    } else if (!config.user_and_password.empty()) {
      set(CURLOPT_USERPWD, config.user_and_password.c_str());
    }
  }

  std::optional<RegisteredSchema> find(int32_t id) {
    const std::optional<Json> reply = get(fmt::format("/schemas/ids/{}", id));
    if (!reply) return std::nullopt;
    RegisteredSchema schema{
        .type = hasText(*reply, "schemaType") ? reply->at("schemaType").get<std::string>() : "AVRO",
        .text = reply->at("schema").get<std::string>()};
    std::set<std::string> names;
    addReferences(*reply, names, schema.references);
    return schema;
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(curl_.get(), option, value); code != CURLE_OK) {
      failAsUnavailable(curl_easy_strerror(code));
    }
  }

  [[noreturn]] void failAsUnavailable(std::string_view cause) const {
    fail(ErrorCode::kUnavailable, "the schema registry at {}: {}", urls_.front(), cause);
  }

  void addReferences(const Json& referrer, std::set<std::string>& names,
                     std::vector<SchemaFile>& files) {
    if (!referrer.contains("references")) return;
    for (const Json& reference : referrer["references"]) {
      if (!hasText(reference, "name") || !hasText(reference, "subject") ||
          !reference.contains("version") || !reference["version"].is_number_integer()) {
        failAsUnavailable("a schema has a malformed reference");
      }
      const auto name = reference["name"].get<std::string>();
      if (!names.insert(name).second) continue;
      if (names.size() > kReferencesMax) failAsUnavailable("a schema has too many references");
      const std::optional<Json> reply = get(fmt::format(
          "/subjects/{}/versions/{}", percentEncode(reference["subject"].get<std::string>()),
          reference["version"].get<int64_t>()));
      if (!reply) failAsUnavailable("a schema refers to one that is gone");
      addReferences(*reply, names, files);
      files.push_back({name, reply->at("schema").get<std::string>()});
    }
  }

  // From the first server that answers, which is then asked first. If none does, the order ends as
  // it began, so a lasting fault has one text.
  std::optional<Json> get(const std::string& path) {
    Status failure;
    for (size_t tries = 0; tries < urls_.size(); ++tries) {
      Result<std::optional<Json>> reply = catchFailure([&] { return getFromFirst(path); });
      if (reply.ok()) return *std::move(reply);
      if (failure.ok()) failure = reply.status();
      std::ranges::rotate(urls_, urls_.begin() + 1);
    }
    throw Failure(failure);
  }

  // An object with a "schema", or nothing if there is no such schema.
  std::optional<Json> getFromFirst(const std::string& path) {
    reply_.clear();
    set(CURLOPT_URL, (urls_.front() + path).c_str());
    if (const CURLcode code = curl_easy_perform(curl_.get()); code != CURLE_OK) {
      failAsUnavailable(curl_easy_strerror(code));
    }
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    Json body = Json::parse(reply_, nullptr, /*allow_exceptions=*/false);
    if (status == 200 && hasText(body, "schema")) return std::optional<Json>(std::move(body));
    if (status == 404 && body.contains("error_code") && body["error_code"] == kSchemaNotFound) {
      return std::nullopt;
    }
    const bool is_refused = status == 401 || status == 403;
    failAsUnavailable(
        fmt::format("GET {} gave HTTP {}, and no schema; check stream.kafka.decoder.prop.{}", path,
                    status, is_refused ? "basic.auth.user.info" : "schema.registry.rest.url"));
  }

  std::vector<std::string> urls_;
  std::string reply_;
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(),
                                                                  curl_easy_cleanup};
};

SchemaRegistry::SchemaRegistry(const SchemaRegistryConfig& config)
    : client_(std::make_unique<Client>(config)) {}

SchemaRegistry::~SchemaRegistry() = default;

Result<std::map<int32_t, RegisteredSchema>> SchemaRegistry::fetch(const std::set<int32_t>& ids) {
  return catchFailure([&] {
    std::map<int32_t, RegisteredSchema> schemas;
    const auto is_found = [&](int32_t id) {
      std::optional<RegisteredSchema> schema = client_->find(id);
      if (!schema) return false;
      schemas.emplace(id, *std::move(schema));
      return true;
    };
    std::vector<int32_t> doubtful;
    for (const int32_t id : ids) {
      if (!is_found(id) && !unknown_before_.contains(id)) doubtful.push_back(id);
    }
    if (!doubtful.empty()) std::this_thread::sleep_for(kRegistryLagMax);
    if (unknown_before_.size() > kUnknownIdsMax) unknown_before_.clear();
    for (const int32_t id : doubtful) {
      if (!is_found(id)) unknown_before_.insert(id);
    }
    return schemas;
  });
}

}  // namespace gamay
