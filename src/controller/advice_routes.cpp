// /advice: what the advisor proposes for each table, and what it has added by itself.
#include <nlohmann/json.hpp>

#include "advisor/advice.h"
#include "common/view_database.h"
#include "controller/rest.h"
#include "query/view_listing.h"

namespace gamay {
namespace {

Json describe(const Proposal& proposal, const TableDefinition& table) {
  const AdvisorConfig::Addition& addition = proposal.addition;
  Json json = {{"table", table.name},
               {"id", addition.id},
               {"kind", proposal.aid.kindName()},
               {"summary", proposal.summary},
               {"queries", proposal.query_count},
               {"estimatedSpeedup", proposal.speedup},
               {"estimatedSavedMs", proposal.saved_ms},
               {"estimatedSizeBytes", addition.size_bytes},
               {"recordPreservingJoins", proposal.preserving_joins}};
  if (proposal.view) {
    json["statement"] = createStatementOf(*proposal.view);
  } else {
    json["configList"] = addition.list;
    json["configItem"] = Json::parse(addition.item);
  }
  return json;
}

HttpResponse getAdvice(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  std::vector<const TableState*> tables;
  if (const std::string_view name = request.queryParameter("tableName").value_or("");
      !name.empty()) {
    tables = selectTables(*state, name, std::nullopt);
  } else {
    for (const auto& [each, table] : state->tables) {
      if (request.user->may(Action::kManage, each) && !isInViewDatabase(each))
        tables.push_back(table.get());
    }
  }
  const Workload workload(context.member, *state);
  const auto may_read = [&](const std::string& table) {
    return request.user->may(Action::kRead, table);
  };
  Json proposals = Json::array();
  Json applied = Json::array();
  for (const TableState* table : tables) {
    const TableDefinition& definition = *table->definition;
    for (const Proposal& proposal : adviseOn(*state, *table, workload)) {
      if (std::ranges::all_of(proposal.preserving_joins, may_read))
        proposals.push_back(describe(proposal, definition));
    }
    for (const AdvisorConfig::Addition& addition : advisorConfigOf(definition.config).added) {
      applied.push_back({{"table", definition.name},
                         {"id", addition.id},
                         {"item", addition.item},
                         {"estimatedSizeBytes", addition.size_bytes}});
    }
  }
  return jsonReply({{"proposals", proposals}, {"applied", applied}});
}

}  // namespace

void addAdviceRoutes(Routes& routes) { routes.add("GET", "/advice", Need::kManage, getAdvice); }

}  // namespace gamay
