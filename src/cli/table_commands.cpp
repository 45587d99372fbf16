#include "cli/table_commands.h"

#include <absl/strings/ascii.h>

#include <nlohmann/json.hpp>

#include "cli/load_command.h"
#include "cli/printing.h"
#include "controller/rest.h"
#include "ingest/byte_order_mark.h"
#include "ingest/job/controller_client.h"
#include "planner/row_expression.h"
#include "storage/file_system.h"

namespace gamay {
namespace {

// Each function throws a Failure.
class Admin {
 public:
  explicit Admin(const TableCommandOptions& options)
      : options_(options),
        client_(valueOrFail(ControllerClient::forUrl(options.controller_url, ""))) {}

  void print(std::string sql) const {
    failIfError(printAnswer(asking(std::move(sql), options_.format)));
  }
  Json rowsOf(std::string sql) const {
    return parseJson(valueOrFail(answerAsText(asking(std::move(sql), OutputFormat::kJson))),
                     "the reply");
  }
  std::string send(std::string method, std::string path, std::string body = "",
                   HttpFields query = {}) const {
    return valueOrFail(client_.send({.method = std::move(method),
                                     .path = std::move(path),
                                     .query = std::move(query),
                                     .body = std::move(body)}));
  }
  std::string pathOf(std::string_view root, std::string_view end = "") const {
    return fmt::format("/{}/{}{}", root, percentEncode(options_.table), end);
  }
  // By type.
  Json configs() const { return parseJson(send("GET", pathOf("tables")), "the reply"); }

 private:
  SqlOptions asking(std::string sql, OutputFormat format) const {
    return {.sql = std::move(sql),
            .broker_url = options_.controller_url,
            .is_relayed = true,
            .format = format};
  }

  const TableCommandOptions& options_;
  const ControllerClient client_;
};

void createTable(const Admin& controller, const std::vector<std::string>& files) {
  Json bundle = Json::object();
  for (const std::string& file : files) {
    const std::string text = valueOrFail(readLocalFile(file));
    const Json document = parseJson(withoutByteOrderMark(text), file);
    if (document.contains("schemaName")) {
      bundle["schema"] = document;
    } else if (document.contains("tableType") && document["tableType"].is_string() &&
               document.contains("tableName")) {
      bundle[absl::AsciiStrToLower(document["tableType"].get<std::string>())] = document;
      bundle["tableName"] = document["tableName"];
    } else if (document.contains("schema")) {
      bundle.update(document);
    } else {
      fail(ErrorCode::kInvalidArgument, "{} is neither a schema nor a table config", file);
    }
  }
  const std::string reply = controller.send("POST", "/tableConfigs", bundle.dump());
  const Json reasons = parseJson(reply, "the reply").value("ignoredBecause", Json::object());
  for (const auto& [path, reason] : reasons.items())
    printWarning(fmt::format("{} is ignored: {}", path, reason.get<std::string>()));
  printProgress(statusTextOf(reply));
}

void changeTable(const Admin& controller, const TableCommandOptions& options) {
  const std::string& verb = options.verb;
  if (verb == "pause" || verb == "resume") {
    controller.send("POST", controller.pathOf("tables", fmt::format("/{}Consumption", verb)));
    printProgress(fmt::format("{} is {}d", options.table, verb));
  } else if (verb == "reload") {
    controller.send("POST", controller.pathOf("segments", "/reload"));
    printProgress(fmt::format("{} is being reloaded", options.table));
  } else {
    const Json halves = controller.configs();
    for (const auto& [type, config] : halves.items()) {
      printProgress(statusTextOf(controller.send("PUT", controller.pathOf("tables", "/state"), "",
                                                 {{"type", type}, {"state", verb}})));
    }
  }
}

bool appendToStream(const Admin& controller, const std::string& file) {
  const Json reply = parseJson(
      controller.send("POST", controller.pathOf("ingest"), valueOrFail(readLocalFile(file))),
      "the reply");
  for (const Json& error : reply.at("errors")) {
    printWarning(fmt::format("{}, line {}: {}", file, error.at("line").dump(),
                             error.at("cause").get<std::string>()));
  }
  printProgress(fmt::format("{}: {} lines accepted, {} rejected", file, reply.at("accepted").dump(),
                            reply.at("rejected").dump()));
  return reply.at("rejected") == 0;
}

}  // namespace

Status runTableCommand(const TableCommandOptions& options) {
  return catchFailure([&] {
    const Admin controller(options);
    const std::string name = quoteIdentifier(options.table);
    if (options.verb == "list") {
      controller.print(
          "SELECT table_name, table_type, state, segments, sealed_rows, bytes FROM system.tables "
          "ORDER BY 1, 2");
    } else if (options.verb == "show") {
      for (const Json& row : controller.rowsOf("SHOW CREATE TABLE " + name)) {
        for (const auto line :
             std::views::split(row.at("statement").get<std::string>() + ';', '\n'))
          printProgress({line.begin(), line.end()});
      }
    } else if (options.verb == "drop") {
      printProgress(controller.rowsOf("DROP TABLE " + name).at(0).at("status").get<std::string>());
    } else if (options.verb == "create") {
      createTable(controller, options.files);
    } else {
      changeTable(controller, options);
    }
  });
}

Result<bool> runIngest(const TableCommandOptions& options) {
  return catchFailure([&] {
    const Admin controller(options);
    if (controller.configs().contains("OFFLINE")) {
      failIfError(runLoad({.files = options.files,
                           .table = options.table,
                           .controller_url = options.controller_url}));
      return true;
    }
    bool is_whole = true;
    for (const std::string& file : options.files) is_whole &= appendToStream(controller, file);
    return is_whole;
  });
}

Result<bool> runStatus(const TableCommandOptions& options) {
  return catchFailure([&] {
    const Admin controller(options);
    for (const char* sql :
         {"SELECT node_id, host, port, is_live, is_leader, is_enabled FROM system.nodes ORDER BY 1",
          "SELECT table_name, table_type, state, segments, unserved_segments, bytes FROM "
          "system.tables WHERE state IS NOT NULL ORDER BY 1, 2",
          "SELECT table_name, partition_id, server, \"lag\", rejected_messages, stall_reason FROM "
          "system.consumers ORDER BY 1, 2, 3"}) {
      controller.print(sql);
      printText("\n");
    }
    const Json faults = controller.rowsOf(
        "SELECT node_id || ' is not running' AS fault FROM system.nodes WHERE NOT is_live "
        "UNION ALL SELECT table_name || ' has segments that no server serves' FROM system.tables "
        "WHERE unserved_segments > 0 "
        "UNION ALL SELECT table_name || ' is stalled: ' || stall_reason FROM system.consumers "
        "WHERE stall_reason IS NOT NULL "
        "AND table_name NOT IN (SELECT table_name FROM system.tables WHERE state = 'PAUSED')");
    for (const Json& row : faults) printWarning(row.at("fault").get<std::string>());
    if (faults.empty()) printProgress("All is well.");
    return faults.empty();
  });
}

}  // namespace gamay
