#include "cli/load_command.h"

#include <csignal>
#include <cstdio>
#include <future>
#include <map>

#include "cli/ingestion_job_command.h"
#include "cli/printing.h"
#include "cli/sql_command.h"
#include "cli/stop_signal.h"
#include "cli/trial_server.h"
#include "ingest/files/inferred_table.h"
#include "ingest/job/controller_client.h"
#include "ingest/job/job_spec.h"
#include "storage/file_store.h"
#include "table/table_name.h"

namespace gamay {
namespace {

using Properties = std::map<std::string, std::string>;

constexpr std::chrono::milliseconds kStopPollInterval(20);
constexpr int kExitInterrupted = 128 + SIGINT;

Properties propertiesOf(std::string_view flag, const std::vector<std::string>& pairs) {
  Properties properties;
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) {
      fail(ErrorCode::kInvalidArgument, "{}: write each as KEY=VALUE", flag);
    }
    properties[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return properties;
}

// Throws a Failure.
class Load {
 public:
  explicit Load(const LoadOptions& options)
      : options_(options), store_(propertiesOf("--s3", options.s3_properties)) {
    job_.build.s3 = propertiesOf("--s3", options.s3_properties);
    for (const std::string& argument : options.files) addFiles(argument);
    const std::string first = valueOrFail(resolveLocation(options.files.front()));
    job_.table_name = options.table.empty() ? tableNameFor(fileNameOf(first))
                                            : std::string(TableName::parse(options.table).bare);
    failIfError(checkObjectName(job_.table_name).withContext("--table"));
  }

  InferredTable inferAndShow() {
    ColumnSurvey survey;
    for (const JobFile& file : job_.files) {
      const auto input = valueOrFail(store_.open(file.location));
      failIfError(survey.add(*input, file.reader).withContext(file.location));
    }
    const std::vector<SurveyedColumn> columns = survey.columns();
    if (columns.empty()) fail(ErrorCode::kInvalidArgument, "the files have no columns");
    InferredTable table = inferTable(job_.table_name, columns);
    printText(fmt::format("Schema\n{}\n\nTable config\n{}\n\n", table.schema, table.config));
    for (const SurveyedColumn& column : columns) {
      if (!column.remark.empty()) printWarning(fmt::format("{}: {}", column.name, column.remark));
    }
    return table;
  }

  void loadInto(const std::string& controller_url) {
    const ControllerClient controller = valueOrFail(ControllerClient::forUrl(controller_url, ""));
    job_.controller_urls = {controller_url};
    if (has(controller_url, "/tables/" + job_.table_name + "_OFFLINE")) {
      printProgress(fmt::format("Loading into the existing table {}", job_.table_name));
      failIfError(runJobWithProgress(job_));
      return;
    }
    if (has(controller_url, "/schemas/" + job_.table_name)) {
      fail(ErrorCode::kAlreadyExists,
           "there is a schema named {}, but no OFFLINE table; create one with gamay AddTable, or "
           "choose another name with --table",
           job_.table_name);
    }
    const InferredTable table = inferAndShow();
    const std::string both = fmt::format(R"({{"tableName": "{}", "schema": {}, "offline": {}}})",
                                         job_.table_name, table.schema, table.config);
    valueOrFail(controller.send({.method = "POST", .path = "/tableConfigs", .body = both}));
    const Status loaded = runJobWithProgress(job_);
    if (!loaded.ok()) dropTable(controller);
    failIfError(loaded);
  }

  // Returns the query's answer, or else says how to ask one.
  // With `relay_url`, a controller's, the query goes there.
  std::string tryOut(const std::string& broker_url, const std::string& relay_url = "") const {
    if (!options_.query.empty()) {
      const bool is_relayed = !relay_url.empty();
      return '\n' + valueOrFail(answerAsText(
                        {options_.query, is_relayed ? relay_url : broker_url, is_relayed}));
    }
    return fmt::format("\nQuery it with: {} 'SELECT * FROM \"{}\" LIMIT 5'\n",
                       sqlCommandFor(broker_url), job_.table_name);
  }

 private:
  void addFiles(const std::string& argument) {
    const std::string location = valueOrFail(resolveLocation(argument));
    // Such as _SUCCESS and .DS_Store, which lie beside data.
    const auto is_data = [&](std::string_view found) {
      return found == location || fileNameOf(found).find_first_of("._") != 0;
    };
    const auto listed = valueOrFail(store_.list({.location = location, .is_wanted = is_data}));
    if (listed.empty()) fail(ErrorCode::kNotFound, "there is no file at {}", location);
    for (const ListedFile& file : listed) {
      if (std::ranges::count(job_.files, file.location, &JobFile::location) > 0) continue;
      job_.files.push_back({file.location, readerFor(file.location)});
    }
  }

  ReaderOptions readerFor(const std::string& location) {
    std::string format = options_.format;
    if (format.empty()) {
      const Result<FileFormat> guess =
          guessFileFormat(*valueOrFail(store_.open(location)), location);
      failIfError(guess.status().withContext(location));
      format = nameOf(*guess);
    }
    ReaderOptions reader = valueOrFail(
        parseReaderOptions(format, propertiesOf("--reader", options_.reader_properties)));
    if (job_.files.empty()) warnOfIgnoredKeys("--reader", reader.ignored);
    return reader;
  }

  static bool has(const std::string& controller_url, const std::string& path) {
    const HttpClient controller = valueOrFail(HttpClient::forUrl(controller_url));
    const HttpResponse reply = valueOrFail(controller.send(withCredentials({.path = path})));
    if (reply.status != 200 && reply.status != 404) {
      fail(reply.status == 401 || reply.status == 403 ? ErrorCode::kAccessDenied
                                                      : ErrorCode::kUnavailable,
           "the controller at {} answered {} for {}", controller_url, reply.status, path);
    }
    return reply.status == 200;
  }

  void dropTable(const ControllerClient& controller) const {
    const Result<std::string> dropped =
        controller.send({.method = "DELETE", .path = "/tableConfigs/" + job_.table_name});
    if (!dropped.ok()) {
      printWarning(
          fmt::format("the new table {} stays: {}", job_.table_name, dropped.status().message()));
    }
  }

  const LoadOptions& options_;
  FileStore store_;
  JobSpec job_{.builds = true, .pushes = true};
};

// Empty if the command is to start a server.
std::string findController(const LoadOptions& options) {
  if (!options.controller_url.empty()) return options.controller_url;
  if (!options.server.data_dir.empty() || options.server.controller_port == 0) return "";
  const HttpClient usual(options.server.host, options.server.controller_port);
  return usual.get("/health").ok() ? usual.url() : "";
}

void loadIntoOwnServer(const LoadOptions& options) {
  const StopSignal stop_signal;
  TrialServer server = valueOrFail(TrialServer::start(options.server));
  std::future<void> loading = std::async(std::launch::async, [&] {
    Load load(options);
    load.loadInto(server.controller().url());
    printText(load.tryOut(server.broker().url()));
  });
  while (loading.wait_for(kStopPollInterval) != std::future_status::ready) {
    if (stop_signal.waitFor({})) server.abandon(kExitInterrupted);
  }
  loading.get();
  if (!options.query.empty()) return;
  printText('\n' + server.description());
  stop_signal.wait();
}

}  // namespace

Status runLoad(const LoadOptions& options) {
  return catchFailure([&] {
    if (options.only_shows) {
      Load(options).inferAndShow();
    } else if (const std::string controller = findController(options); controller.empty()) {
      loadIntoOwnServer(options);
    } else {
      Load load(options);
      load.loadInto(controller);
      const HttpClient usual_broker(options.server.host, options.server.broker_port);
      printText(options.broker_url.empty() ? load.tryOut(usual_broker.url(), options.controller_url)
                                           : load.tryOut(options.broker_url));
    }
  });
}

}  // namespace gamay
