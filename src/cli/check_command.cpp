#include "cli/check_command.h"

#include <absl/strings/ascii.h>

#include <nlohmann/json.hpp>

#include "cli/config_check.h"
#include "cli/ingestion_job_command.h"
#include "cli/printing.h"
#include "cli/query_file.h"
#include "controller/rest.h"
#include "index/index_type.h"
#include "ingest/byte_order_mark.h"
#include "ingest/job/job_spec.h"
#include "ingest/transform_plan.h"
#include "planner/option_resolver.h"
#include "planner/planner.h"
#include "sql/parser.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

using Verdict = Finding::Verdict;

// In the order of their checking, since each kind may rely on those before.
enum class FileKind : uint8_t { kSchema, kTableConfig, kJobSpec, kQueries };

struct CheckedFile {
  FileKind kind = FileKind::kQueries;
  std::string title;
  Json document;
};

void addFile(const std::string& path, std::vector<CheckedFile>& files) {
  const std::string content = valueOrFail(readLocalFile(path));
  const std::string text(withoutByteOrderMark(content));
  const std::string lower_path = absl::AsciiStrToLower(path);
  if (lower_path.ends_with(".yaml") || lower_path.ends_with(".yml")) {
    files.push_back({FileKind::kJobSpec, path, jsonOfYaml(text)});
    return;
  }
  if (!lower_path.ends_with(".json")) return files.push_back({FileKind::kQueries, path});
  const Json document = parseJson(text, "it");
  const size_t count = files.size();
  if (document.contains("schemaName")) files.push_back({FileKind::kSchema, path, document});
  if (document.contains("tableType")) files.push_back({FileKind::kTableConfig, path, document});
  // The replies of GET /tableConfigs/T and GET /tables/T.
  for (const std::string key : {"schema", "offline", "realtime", "OFFLINE", "REALTIME"}) {
    if (!document.contains(key) || !document[key].is_object()) continue;
    files.push_back({key == "schema" ? FileKind::kSchema : FileKind::kTableConfig,
                     fmt::format("{} ({})", path, key), document[key]});
  }
  if (files.size() == count)
    fail(ErrorCode::kInvalidArgument, "it has neither a schemaName nor a tableType");
}

class Checker final : public Catalog {
 public:
  explicit Checker(const CheckOptions& options)
      : job_overrides_(valueOrFail(overridesOf({.values = options.values}, SystemClock()))) {}

  std::vector<Finding> check(const CheckedFile& file) {
    if (file.kind == FileKind::kQueries) return checkQueries(file.title);
    return judgeKeys(file.document, [&](const std::string& json) {
      if (file.kind == FileKind::kJobSpec)
        return valueOrFail(parseJobSpec(json, job_overrides_)).ignored;
      return file.kind == FileKind::kSchema ? readSchema(json) : readTableConfig(json);
    });
  }

  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    const auto found = tables_.find(absl::AsciiStrToLower(TableName::parse(name).bare));
    return found == tables_.end() ? nullptr : found->second;
  }
  std::vector<std::string> tableNames() const override { return {}; }

 private:
  std::vector<IgnoredKey> readSchema(const std::string& json) {
    const Schema schema = valueOrFail(parseSchema(json));
    addTable(schema.name, schema);
    return (schemas_[schema.name] = schema).ignored;
  }

  std::vector<IgnoredKey> readTableConfig(const std::string& json) {
    TableConfig config = valueOrFail(parseTableConfig(json, indexSyntaxes()));
    if (const auto schema = schemas_.find(config.schema_name); schema != schemas_.end()) {
      failIfError(checkTable(config, schema->second));
      checkTasks(config, schema->second);
      addTable(config.name, schema->second);
    } else {
      printWarning(fmt::format("give the schema {} too, to check the columns, transforms and tasks",
                               config.schema_name));
    }
    return config.ignored;
  }

  void addTable(const std::string& name, const Schema& schema) {
    CatalogTable table{.name = name, .lookup_key = schema.primary_key};
    for (const Field& field : schema.fields) {
      table.columns.push_back(
          {columnIdFor(field.name), field.name, field.type, field.default_value});
    }
    tables_[absl::AsciiStrToLower(name)] = std::make_shared<const CatalogTable>(std::move(table));
  }

  std::vector<Finding> checkQueries(const std::string& path) const {
    std::vector<Finding> findings;
    for (const FiledQuery& query : valueOrFail(readQueryFile(path))) {
      const std::string subject = fmt::format("line {}: {}", query.line, excerptOf(query.sql));
      const Status planned =
          planQuery(query.sql, query.options, Dialect::kSingleStage, *this).status();
      if (planned.code() == ErrorCode::kUnknownTable) {
        findings.push_back({Verdict::kUnchecked, subject,
                            planned.message() + "; it parses, but give its schema too"});
      } else if (!planned.ok()) {
        findings.push_back({Verdict::kRefused, subject, planned.message()});
      } else {
        findings.push_back({Verdict::kHonoured, subject});
        for (const std::string& key :
             ignoredOptions(sql::parseStatement(query.sql), query.options)) {
          findings.push_back({Verdict::kIgnored,
                              fmt::format("line {}: the option {}", query.line, key),
                              "it has no effect"});
        }
      }
    }
    return findings;
  }

  const JobOverrides job_overrides_;
  std::map<std::string, Schema> schemas_;
  std::map<std::string, std::shared_ptr<const CatalogTable>> tables_;
};

}  // namespace

Result<bool> runCheck(const CheckOptions& options) {
  return catchFailure([&] {
    constexpr std::array<std::string_view, 4> kVerdicts = {"honoured", "ignored", "refused",
                                                           "unchecked"};
    std::vector<CheckedFile> files;
    for (const std::string& path : options.files)
      failIfError(catchFailure([&] { addFile(path, files); }).withContext(path));
    std::ranges::stable_sort(files, {}, &CheckedFile::kind);

    Checker checker(options);
    std::array<size_t, kVerdicts.size()> counts{};
    for (const CheckedFile& file : files) {
      printProgress(file.title);
      for (const Finding& finding : checker.check(file)) {
        const auto verdict = static_cast<size_t>(finding.verdict);
        ++counts.at(verdict);
        if (options.is_quiet && finding.verdict == Verdict::kHonoured) continue;
        printProgress(fmt::format("  {:<9}  {}{}{}", kVerdicts.at(verdict), finding.subject,
                                  finding.reason.empty() ? "" : ": ", finding.reason));
      }
    }
    printProgress(fmt::format("{} honoured, {} ignored, {} refused, {} unchecked", counts[0],
                              counts[1], counts[2], counts[3]));
    return counts[static_cast<size_t>(Verdict::kRefused)] == 0;
  });
}

}  // namespace gamay
