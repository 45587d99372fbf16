// `gamay load`: from files to a table, with no schema, config or job spec to write.
#pragma once

#include <string>
#include <vector>

#include "cli/standalone.h"
#include "common/status.h"

namespace gamay {

struct LoadOptions {
  std::vector<std::string> files;              // Or folders, here or in S3.
  std::string table;                           // By default, after the first file.
  std::string format;                          // By default, each file's own.
  std::vector<std::string> reader_properties;  // Each "key=value".
  std::vector<std::string> s3_properties;      // Likewise.
  bool only_shows = false;
  std::string query;

  // If empty: the controller at the port of `server`, or else a server of the command's own.
  std::string controller_url;
  std::string broker_url;
  StandaloneOptions server;
};

Status runLoad(const LoadOptions& options);

}  // namespace gamay
