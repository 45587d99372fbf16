#include "ingest/job/segment_naming.h"

#include <absl/strings/strip.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "common/checksum.h"
#include "common/value_text.h"

namespace gamay {
namespace {

using Kind = SegmentNameSpec::Kind;

constexpr size_t kTimeBytesMax = 32;

void widen(FilePart& whole, const FilePart& part) {
  whole.has_supplied_times |= part.has_supplied_times;
  if (part.time_min.isNull()) return;
  if (whole.time_min.isNull() || part.time_min < whole.time_min) whole.time_min = part.time_min;
  if (whole.time_max < part.time_max) whole.time_max = part.time_max;
}

// The template as RE2 writes a replacement.
std::string rewriteOf(std::string name_template) {
  static const RE2 kGroup(R"(\\?\$\{filePathPattern:\\*(\d)\})");
  RE2::GlobalReplace(&name_template, kGroup, R"(\\\1)");
  return name_template;
}

std::string fillTemplate(const SegmentNameSpec& spec, std::string_view location) {
  // As in Pinot, the pattern sees a URI's path: for S3, that is a slash and the key.
  if (absl::ConsumePrefix(&location, "s3://")) {
    location.remove_prefix(std::min(location.size(), location.find('/')));
  }
  std::string name;
  if (!RE2::Extract(location, RE2(fmt::format("^(?:{})$", spec.path_pattern), RE2::Quiet),
                    rewriteOf(spec.name), &name)) {
    fail(ErrorCode::kInvalidArgument, "file.path.pattern must match all of {}", location);
  }
  return toNameText(name);
}

}  // namespace

std::string SegmentNameSpec::label() const {
  if (prefix.empty() && postfix.empty() && name.empty()) return "";
  return fmt::format("{} {} {}", prefix, postfix, name);
}

Status checkNameTemplate(const SegmentNameSpec& spec) {
  const RE2 pattern(spec.path_pattern, RE2::Quiet);
  std::string fault = pattern.error();
  if (pattern.ok() && pattern.CheckRewriteString(rewriteOf(spec.name), &fault)) return {};
  return makeError(ErrorCode::kInvalidArgument, "it does not suit file.path.pattern: {}", fault);
}

Result<NamedPart> SegmentNamer::name(const FilePart& part) {
  return catchFailure([&] {
    widen(whole_, part);
    NamedPart named{.name = nameOf(spec_.kind, part),
                    .source = {.uri = file_.location,
                               .label = spec_.label(),
                               .stamp = file_.stamp,
                               .fingerprint = file_.fingerprint,
                               .part = part.number}};
    if (part.is_last) {
      named.source.part_count = part.number + 1;
      // Every kind but that gave simple names once, and such a segment must still be replaced.
      named.source.whole_name =
          nameOf(spec_.kind == Kind::kFixed ? Kind::kFixed : Kind::kSimple, whole_);
    }
    // Parts that may be cut elsewhere get new names, so that one swap replaces them all.
    if (part.number > 0 || !part.is_last) {
      const uint64_t version =
          checksumOf(fmt::format("{} {} {}", file_.fingerprint, schema_.json, config_.json));
      named.name += fmt::format("_part{}-{:08x}", part.number, version >> 32U);
    }
    named.name += file_.run_stamp;
    failIfError(checkObjectName(named.name).withContext("the segment's name"));
    return named;
  });
}

std::string SegmentNamer::nameOf(Kind kind, const FilePart& rows) const {
  if (kind == Kind::kFixed) return spec_.name;
  if (kind == Kind::kInputFile) return fillTemplate(spec_, file_.location);

  std::vector<std::string> words = {spec_.prefix.empty() ? config_.nameWithType() : spec_.prefix};
  if (!file_.position && rows.has_supplied_times) {
    // Times from the clock would give the file a new name each time.
    words.push_back(fmt::format("{:016x}", file_.fingerprint));
  } else if (!file_.position && !rows.time_min.isNull()) {
    words.push_back(timeText(kind, rows.time_min));
    words.push_back(timeText(kind, rows.time_max));
  }
  words.push_back(spec_.postfix);
  if (spec_.with_file_id) {
    words.push_back(file_.position ? fmt::to_string(*file_.position)
                                   : fmt::format("{:016x}", checksumOf(file_.location)));
  }
  std::erase(words, "");
  return fmt::to_string(fmt::join(words, "_"));
}

std::string SegmentNamer::timeText(Kind kind, const Value& time) const {
  const Field& field = schema_.fields[schema_.find(config_.time_column).value()];
  const std::optional<int64_t> millis = field.format.toMillis(time);
  if (kind == Kind::kNormalizedDate && millis) {
    const std::chrono::milliseconds instant(*millis);
    const auto days = std::chrono::floor<std::chrono::days>(instant);
    std::string text;
    appendDate(text, days.count());
    if (config_.is_loaded_hourly) {
      text += fmt::format("-{:02}", std::chrono::floor<std::chrono::hours>(instant - days).count());
    }
    return toNameText(text);
  }
  if (time.type().physical() == Physical::kInteger) return fmt::to_string(time.as<int64_t>());
  return toNameText(time.as<std::string_view>().substr(0, kTimeBytesMax));
}

}  // namespace gamay
