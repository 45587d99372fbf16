// Which files become segments, and how: what a job's spec and a table's batch config both say.
// The functions throw a Failure that names the key.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "ingest/job/input_files.h"
#include "ingest/job/segment_naming.h"
#include "ingest/reader_options.h"
#include "table/config_document.h"

namespace gamay {

struct BuildSettings {
  InputFiles input;
  S3Properties s3;
  ReaderOptions reader;
  SegmentNameSpec names;
  size_t part_bytes = SegmentsFromFile::kPartBytesDefault;
};

// A batch config is flat, so it groups keys by these.
inline constexpr std::string_view kReaderPrefix = "recordReader.prop.";
inline constexpr std::string_view kInputFileSystemPrefix = "input.fs.prop.";
inline constexpr std::string_view kNameGeneratorKey = "segmentNameGenerator.type";
inline constexpr std::string_view kNameGeneratorPrefix = "segmentNameGenerator.configs.";

// One of a table's batchConfigMaps, or a task's settings.
BuildSettings readBatchConfig(const ConfigNode& config);
// From batchConfigMapStr: only `s3`, `reader` and `part_bytes`, as the request says which file.
BuildSettings readRequestConfig(std::map<std::string, std::string> config);

// The keys of an object that begin with `prefix`.
struct KeyGroup {
  ConfigNode object;
  std::string_view prefix;

  ConfigNode operator[](std::string_view name) const;
  std::vector<std::string> names() const;
};

// The parts.
InputFiles readInputFiles(const ConfigNode& object);
std::optional<PathPattern> readPattern(const ConfigNode& node);
S3Properties readS3Properties(const KeyGroup& keys);
ReaderOptions readReaderOptions(const ConfigNode& format, const KeyGroup& keys);
SegmentNameSpec readSegmentNameSpec(const ConfigNode& type, const KeyGroup& keys);
size_t readPartBytes(const ConfigNode& object);
// Pinot's own classes say nothing that the other keys do not. Any other is refused.
void checkBuiltInClass(const ConfigNode& node);

}  // namespace gamay
