#include "cli/front_door.h"

#include <absl/strings/ascii.h>

#include <thread>

#include "access/gate.h"
#include "access/user_directory.h"
#include "broker/postgres/postgres_port.h"
#include "cli/embedded_files.h"
#include "cli/process_metrics.h"
#include "cli/roles.h"
#include "common/metrics.h"
#include "lake/cache/chunk_cache.h"
#include "net/http_client.h"
#include "net/json_text.h"

namespace gamay {
namespace {

constexpr std::chrono::milliseconds kDrainLookPeriod(10);

// CodeMirror writes its own style sheet.
constexpr const char* kConsolePolicy =
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'";

void addFileRoute(HttpRouter& router, const EmbeddedFile& file) {
  const auto serve = [&file](const HttpRequest&) {
    return HttpResponse{.content_type = std::string(file.content_type),
                        .body = std::string(file.content),
                        .headers = {{"Content-Security-Policy", kConsolePolicy},
                                    {"X-Content-Type-Options", "nosniff"},
                                    {"Cache-Control", "no-cache"}}};
  };
  router.add("GET", file.path, serve, Need::kNothing);
}

HttpResponse describeCaller(const HttpRequest& request) {
  const User& user = *request.user;
  return HttpResponse::json(fmt::format(R"({{"name":{},"admin":{},"monitor":{}}})",
                                        user.name.empty() ? "null" : jsonString(user.name),
                                        user.is_admin, user.mayMonitor()));
}

// Queries and rows come too often to be logged, and the query log has the first.
bool isChange(const HttpRequest& request) {
  const std::string& path = request.path;
  return request.method != "GET" && request.method != "HEAD" && request.method != "OPTIONS" &&
         path != "/query/sql" && path != "/query" && path != "/sql" &&
         !path.starts_with("/ingest/");
}

}  // namespace

std::string readSecretFile(const std::string& path, std::string_view flag) {
  if (path.empty()) return "";
  const Result<std::string> text = readLocalFile(path);
  failIfError(text.status().withContext(flag));
  const std::string_view secret =
      absl::StripAsciiWhitespace(std::string_view(*text).substr(0, text->find('\n')));
  if (secret.empty()) fail(ErrorCode::kInvalidArgument, "{}: {} is empty", flag, path);
  return std::string(secret);
}

FrontDoor::FrontDoor(const ServiceOptions& options, std::string host)
    : options_(options), host_(std::move(host)) {
  if (!options.users_file.empty()) {
    auto users = UserDirectory::open(options.users_file);
    failIfError(users.status().withContext("--users"));
    users_ = *std::move(users);
  } else if (!isLoopback(host_) && !options.allows_unauthenticated) {
    fail(
        ErrorCode::kInvalidArgument,
        "on {}, anyone who can reach this machine could read and delete all data: give --users, or "
        "--allow-unauthenticated if the network is closed",
        host_);
  }
  if (options.tls.certificate.empty() != options.tls.key.empty() ||
      (options.tls.certificate.empty() && !options.tls.authorities.empty())) {
    fail(ErrorCode::kInvalidArgument, "TLS takes both --tls-cert and --tls-key");
  }
  if (!options.tls.certificate.empty()) tls_ = valueOrFail(TlsContext::load(options.tls));
  if (users_ && !tls_ && !isLoopback(host_)) {
    logWarning("without --tls-cert, passwords and tokens cross the network in the clear");
  }
}

FrontDoor::~FrontDoor() = default;

std::string FrontDoor::urlOf(std::string_view host, uint16_t port) const {
  return HttpClient(std::string(host), port).withTls(tls_).url();
}

HttpServerOptions FrontDoor::portOptions(const RunningRole& role, uint16_t port) {
  HttpServerOptions options{
      .host = host_,
      .port = port,
      .tls = tls_,
      .screen = Gate{users_.get(), options_.allowed_origins, isLoopback(host_)},
      .on_answer = std::bind_front(&FrontDoor::noteAnswer, this)};
  if (role.role == Role::kBroker) options.body_size = limits::request_size;
  return options;
}

HttpRouter FrontDoor::routesOf(RunningRole& role, const std::vector<const RunningRole*>& roles,
                               const ProcessResources& process) {
  HttpRouter router = healthRoutes([this, &role] { return !is_draining_ && role.is_ready(); },
                                   std::move(role.routes));
  const auto scrape = [this, roles, &process](const HttpRequest&) {
    MetricsWriter out;
    writeMetrics(process, out);
    for (const RunningRole* each : roles) {
      out.add("gamay_ready", "1 while the role is ready for work.",
              !is_draining_ && each->is_ready() ? 1 : 0,
              {{"role", absl::AsciiStrToLower(roleName(each->role))}});
      each->write_metrics(out);
    }
    return HttpResponse{.content_type = std::string(MetricsWriter::kContentType),
                        .body = out.text()};
  };
  router.add("GET", "/metrics", scrape, Need::kMonitor);
  router.add("GET", "/whoami", describeCaller, Need::kLogin);
  addFileRoute(router, kOpenApiDocument);
  if (role.role == Role::kController) {
    for (const EmbeddedFile& file : kConsoleFiles) addFileRoute(router, file);
  }
  const auto listing = std::make_shared<std::string>();
  router.add(
      "GET", "/routes", [listing](const HttpRequest&) { return HttpResponse::json(*listing); },
      Need::kLogin);
  *listing = router.routesAsJson();
  return router;
}

std::unique_ptr<PostgresPort> FrontDoor::openPostgresPort(const RunningRole& role) const {
  if (!options_.pg_port || role.coordinator == nullptr) return nullptr;
  auto port = catchFailure([&] {
    return std::make_unique<PostgresPort>(
        *role.coordinator, PostgresOptions{host_, *options_.pg_port, tls_, users_.get()});
  });
  failIfError(port.status().withContext("--pg-port"));
  return *std::move(port);
}

void FrontDoor::drain(const RunningRole& role) {
  is_draining_ = true;
  role.begin_draining();
  if (role.is_idle()) return;
  logInfo("waiting up to {} ms for the running queries", options_.drain_ms);
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(options_.drain_ms);
  while (!role.is_idle() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kDrainLookPeriod);
  }
}

// The parameters are left out, since they may hold secrets.
void FrontDoor::noteAnswer(const HttpRequest& request, int status) {
  answer_counts_[static_cast<size_t>(status) % answer_counts_.size()].fetch_add(
      1, std::memory_order_relaxed);
  // A client may try without credentials first, to be asked for them.
  const bool is_denied = status == 403 || (status == 401 && request.header("Authorization"));
  if (!is_denied && (status == 401 || !isChange(request))) return;
  logEvent(is_denied ? LogLevel::kWarning : LogLevel::kInfo,
           is_denied ? "request denied" : "request",
           {{"method", request.method},
            {"path", request.path},
            {"status", int64_t{status}},
            {"user", request.user->name}});
}

void FrontDoor::writeMetrics(const ProcessResources& process, MetricsWriter& out) const {
  writeProcessMetrics(process.queries, out);
  process.chunks->writeMetrics(out);
  for (size_t status = 0; status < answer_counts_.size(); ++status) {
    const uint64_t count = answer_counts_[status];
    if (count == 0) continue;
    out.add("gamay_http_requests_total", "Requests that were answered.", count,
            {{"code", std::to_string(status)}});
  }
}

}  // namespace gamay
