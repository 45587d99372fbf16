// Controller, broker, server and minion in one process, with no outside service.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/service_options.h"
#include "common/status.h"
#include "exec/workload_options.h"

namespace gamay {

struct StandaloneOptions {
  std::filesystem::path data_dir;
  std::string host = "127.0.0.1";
  uint16_t controller_port = 9000;  // 0 picks a free port.
  uint16_t broker_port = 8099;
  std::optional<size_t> memory_bytes;  // By default, MemoryBudget::defaultLimitBytes().
  bool serialize_rpc = false;          // Forces every call between roles through its wire form.
  ServiceOptions service;
  WorkloadOptions workload = {.is_admitted_by_broker = true};
};

// Runs from start() until it is destroyed.
class Standalone {
 public:
  // Returns once both ports are listening; /health says when the data is loaded. Fails, naming the
  // cause, if a port is busy or another process has the data folder.
  static Result<std::unique_ptr<Standalone>> start(const StandaloneOptions& options);
  virtual ~Standalone() = default;

  virtual uint16_t controllerPort() const = 0;
  virtual uint16_t brokerPort() const = 0;
  // A line for each port.
  virtual std::string addresses(std::string_view host) const = 0;
  // What /health tells.
  virtual bool isReady() const = 0;
};

// `gamay standalone`: starts, prints the addresses, and stops cleanly on SIGINT or SIGTERM.
Status runStandalone(const StandaloneOptions& options);

}  // namespace gamay
