#include "ingest/job/build_settings.h"

#include <absl/strings/strip.h>

#include "net/json_text.h"

namespace gamay {
namespace {

constexpr const char* kInputClassKey = "input.fs.className";
constexpr const char* kPartSizeKey = "segmentPartMegabytes";

}  // namespace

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

BuildSettings readRequestConfig(std::map<std::string, std::string> config) {
  BuildSettings settings;
  std::erase_if(config, [&](const auto& entry) {
    std::string_view name = entry.first;
    if (absl::ConsumePrefix(&name, kInputFileSystemPrefix) && isS3Property(name)) {
      settings.s3.emplace(name, entry.second);
      return true;
    }
    if (name != kPartSizeKey && name != kInputClassKey) return false;
    ConfigDocument document(fmt::format("{{{}: {}}}", jsonString(name), jsonString(entry.second)));
    checkBuiltInClass(document.root()[kInputClassKey]);
    if (name == kPartSizeKey) settings.part_bytes = readPartBytes(document.root());
    return true;
  });
  settings.reader = valueOrFail(parseBatchConfig(config));
  return settings;
}

BuildSettings readBatchConfig(const ConfigNode& config) {
  for (const std::string_view key :
       {kInputClassKey, "recordReader.className", "recordReader.configClassName"}) {
    checkBuiltInClass(config[key]);
  }
  BuildSettings settings{
      .input = readInputFiles(config),
      .s3 = readS3Properties({config, kInputFileSystemPrefix}),
      .reader = readReaderOptions(config["inputFormat"], {config, kReaderPrefix}),
      .names = readSegmentNameSpec(config[kNameGeneratorKey], {config, kNameGeneratorPrefix}),
      .part_bytes = readPartBytes(config)};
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
  return static_cast<size_t>(object[kPartSizeKey].integer(1, kMegabytesMax, kDefault)) << 20U;
}

void checkBuiltInClass(const ConfigNode& node) {
  if (node.isSet() && !node.text().starts_with("org.apache.pinot.")) {
    node.refuse(fmt::format("the custom class {} is not supported; remove this key", node.text()));
  }
}

}  // namespace gamay
