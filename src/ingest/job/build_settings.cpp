#include "ingest/job/build_settings.h"

namespace gamay {

ConfigNode KeyGroup::operator[](std::string_view name) const {
  return object[fmt::format("{}{}", prefix, name)];
}

std::vector<std::string> KeyGroup::names() const {
  std::vector<std::string> names;
  for (const std::string& name : object.names()) {
    if (name.starts_with(prefix)) names.push_back(name.substr(prefix.size()));
  }
  return names;
}

BuildSettings readBatchConfigOfOneFile(const ConfigNode& config) {
  for (const std::string_view key :
       {"input.fs.className", "recordReader.className", "recordReader.configClassName"}) {
    checkBuiltInClass(config[key]);
  }
  return {.s3 = readS3Properties({config, kInputFileSystemPrefix}),
          .reader = readReaderOptions(config["inputFormat"], {config, kReaderPrefix}),
          .part_bytes = readPartBytes(config)};
}

BuildSettings readBatchConfig(const ConfigNode& config) {
  BuildSettings settings = readBatchConfigOfOneFile(config);
  settings.input = readInputFiles(config);
  settings.names = readSegmentNameSpec(config[kNameGeneratorKey], {config, kNameGeneratorPrefix});
  for (const std::string& name : config.names()) {
    if (name.starts_with("output") || name.starts_with("push.") || name == "overwriteOutput" ||
        name == "authToken") {
      config[name].ignore("a minion puts its segments straight into the deep store");
    }
  }
  return settings;
}

InputFiles readInputFiles(const ConfigNode& object) {
  const ConfigNode folder = object["inputDirURI"];
  return {.location = folder.require(resolveLocation(folder.text())),
          .recursive = object["searchRecursively"].flag(true),
          .include = readPattern(object["includeFileNamePattern"]),
          .exclude = readPattern(object["excludeFileNamePattern"])};
}

std::optional<PathPattern> readPattern(const ConfigNode& node) {
  if (!node.isSet()) return std::nullopt;
  return node.require(PathPattern::parse(node.text()));
}

S3Properties readS3Properties(const KeyGroup& keys) {
  S3Properties properties;
  for (const std::string& name : keys.names()) {
    if (isS3Property(name)) properties[name] = keys[name].text("");
  }
  return properties;
}

ReaderOptions readReaderOptions(const ConfigNode& format, const KeyGroup& keys) {
  std::map<std::string, std::string> properties;
  for (const std::string& name : keys.names()) {
    if (keys[name]) properties[name] = keys[name].text();
  }
  ReaderOptions options = format.require(parseReaderOptions(format.text(), properties));
  for (const IgnoredKey& key : std::exchange(options.ignored, {})) {
    keys[key.path.substr(1)].ignoreEvenIfEmpty(key.reason);
  }
  return options;
}

SegmentNameSpec readSegmentNameSpec(const ConfigNode& type, const KeyGroup& keys) {
  using Kind = SegmentNameSpec::Kind;
  static constexpr std::array<std::pair<std::string_view, Kind>, 5> kKinds = {
      {{"simple", Kind::kSimple},
       {"normalizedDate", Kind::kNormalizedDate},
       {"fixed", Kind::kFixed},
       {"inputFile", Kind::kInputFile},
       {"uploadedRealtime", Kind::kSimple}}};
  SegmentNameSpec names{.kind = type.isSet() ? type.choice(kKinds) : Kind::kSimple};
  if (type.text("") == "uploadedRealtime") type.ignore("segments get simple names");
  if (names.kind == Kind::kFixed) {
    names.name = keys["segment.name"].text();
    return names;
  }
  keys["use.global.directory.sequence.id"].accept();
  keys["append.uuid.to.segment.name"].ignore("a repeated job must give the same names");
  names.prefix = keys["segment.name.prefix"].text("");
  names.postfix = keys["segment.name.postfix"].text("");
  if (names.kind != Kind::kInputFile) {
    names.with_file_id = !keys["exclude.sequence.id"].flag(false);
    return names;
  }
  names.name = keys["segment.name.template"].text();
  names.path_pattern = keys["file.path.pattern"].text();
  failIfError(checkNameTemplate(names).withContext(keys["segment.name.template"].key()));
  return names;
}

size_t readPartBytes(const ConfigNode& object) {
  constexpr int64_t kMegabytesMax = 4096;
  constexpr int64_t kDefault = SegmentsFromFile::kPartBytesDefault >> 20U;
  return static_cast<size_t>(object["segmentPartMegabytes"].integer(1, kMegabytesMax, kDefault))
         << 20U;
}

void checkBuiltInClass(const ConfigNode& node) {
  if (node.isSet() && !node.text().starts_with("org.apache.pinot.")) {
    node.refuse(fmt::format("the custom class {} is not supported; remove this key", node.text()));
  }
}

}  // namespace gamay
