// `gamay CreateSegment` and `UploadSegment`: the two halves of a job, given by flags.
#pragma once

#include "cli/admin_command.h"

namespace gamay {

struct CreateSegmentOptions {
  std::string data_dir;
  std::string format;
  std::string out_dir;
  std::string config_file;
  std::string schema_file;
  std::string reader_config_file;  // A JSON object of the reader's properties.
  bool overwrite = false;
  size_t thread_count = 0;
};

struct UploadSegmentOptions {
  std::string segment_dir;
  std::string table_name;
  std::string table_type = "OFFLINE";
  ControllerOptions controller;
};

Status runCreateSegment(const CreateSegmentOptions& options);
Status runUploadSegment(const UploadSegmentOptions& options);

}  // namespace gamay
