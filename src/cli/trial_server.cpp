#include "cli/trial_server.h"

#include <cstdlib>
#include <thread>

#include "common/log.h"

namespace gamay {
namespace {

constexpr std::chrono::minutes kReadyTimeMax(5);
constexpr std::chrono::milliseconds kReadyPollInterval(10);

Status waitUntilReady(const Standalone& standalone) {
  const auto deadline = std::chrono::steady_clock::now() + kReadyTimeMax;
  while (!standalone.isReady()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return {ErrorCode::kTimeout, "the data folder's tables did not load in time"};
    }
    std::this_thread::sleep_for(kReadyPollInterval);
  }
  return {};
}

}  // namespace

Result<TrialServer> TrialServer::start(StandaloneOptions options) {
  setLogLevel(LogLevel::kWarning);
  TrialServer server;
  server.host_ = options.host == "0.0.0.0" ? "127.0.0.1" : options.host;
  server.data_ = options.data_dir.string();
  if (options.data_dir.empty()) {
    GAMAY_ASSIGN_OR_RETURN(server.temporary_, TemporaryDirectory::create("gamay-trial"));
    options.data_dir = server.temporary_->path();
    server.data_ = options.data_dir.string() + " (removed on exit; see --data-dir)";
  }
  GAMAY_ASSIGN_OR_RETURN(server.standalone_, Standalone::start(options));
  GAMAY_RETURN_IF_ERROR(waitUntilReady(*server.standalone_));
  return server;
}

std::string TrialServer::description() const {
  return fmt::format(
      "Gamay is running. Ctrl-C stops it. The controller's address opens the console.\n{}  Data    "
      "    {}\n",
      standalone_->addresses(host_), data_);
}

void TrialServer::abandon(int exit_status) {
  temporary_.reset();
  std::_Exit(exit_status);
}

}  // namespace gamay
