// The standalone server that `quickstart` and `load` start for a newcomer.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/standalone.h"
#include "net/http_client.h"
#include "storage/temporary_directory.h"

namespace gamay {

class TrialServer {
 public:
  // Returns once it answers queries. Without a data folder, it takes one that ends with it.
  static Result<TrialServer> start(StandaloneOptions options);

  HttpClient controller() const { return {host_, standalone_->controllerPort()}; }
  HttpClient broker() const { return {host_, standalone_->brokerPort()}; }

  // Lines that say that it runs, and where.
  std::string description() const;
  // Ends the process at once, as a crash would, but leaves no temporary folder.
  [[noreturn]] void abandon(int exit_status);

 private:
  TrialServer() = default;

  std::string host_;
  std::string data_;
  std::optional<TemporaryDirectory> temporary_;
  std::unique_ptr<Standalone> standalone_;
};

}  // namespace gamay
