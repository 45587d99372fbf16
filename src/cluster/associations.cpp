#include "cluster/associations.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "cluster/dimension_version.h"
#include "common/bytes.h"
#include "common/checksum.h"
#include "common/value_text.h"

namespace gamay {
namespace {

const TableState& requireDimension(const ClusterState& state, std::string_view name) {
  const TableState* found = nullptr;
  for (const auto& [name_with_type, table] : state.tables) {
    if (!absl::EqualsIgnoreCase(table->definition->config.name, name)) continue;
    if (table->definition->config.stream) {
      fail(ErrorCode::kInvalidArgument, "{} reads a stream, so its rows change unseen", name);
    }
    found = table.get();
  }
  if (found == nullptr)
    fail(ErrorCode::kInvalidArgument, "there is no table {}", quoteForMessage(name));
  return *found;
}

const Field* requireField(const Schema& schema, std::string_view name) {
  const std::optional<size_t> position = schema.find(name);
  if (!position || schema.fields[*position].type.is_array) {
    fail(ErrorCode::kInvalidArgument, "{} has no single-value column {}", schema.name,
         quoteForMessage(name));
  }
  return &schema.fields[*position];
}

bool compareDirectly(Type a, Type b) {
  const auto is_integer = [](Type type) { return type == TypeId::kInt || type == TypeId::kLong; };
  return a == b || (is_integer(a) && is_integer(b));
}

}  // namespace

Result<Association> resolveAssociation(const ClusterState& state, const Schema& schema,
                                       uint64_t derivations, AssociationConfig config) {
  return catchFailure([&] {
    Association association{.dimension = &requireDimension(state, config.table)};
    const Schema& other = association.dimension->definition->schema;
    association.column = requireField(other, config.column);
    ByteWriter name;
    name.put(dimensionVersionOf(*association.dimension));
    name.put(derivations);
    name.putText(association.column->name);
    for (const auto& [own_name, other_name] : config.keys) {
      const auto [own, theirs] = association.keys.emplace_back(requireField(schema, own_name),
                                                               requireField(other, other_name));
      if (!compareDirectly(own->type, theirs->type)) {
        fail(ErrorCode::kInvalidArgument, "the key {} is {}, but {} is {}", own->name,
             own->type.name(), theirs->name, theirs->type.name());
      }
      name.putText(own->name);
      name.putText(theirs->name);
    }
    association.stored_name = fmt::format("{}{}${}", kAssociatedPrefix, association.column->name,
                                          idText(checksumOf(name.bytes())));
    association.config = std::move(config);
    return association;
  });
}

std::vector<Association> resolveAssociations(const ClusterState& state,
                                             const TableDefinition& table,
                                             std::span<const AssociationConfig> configs) {
  std::vector<Association> associations;
  for (const AssociationConfig& config : configs) {
    Result<Association> found =
        resolveAssociation(state, table.schema, derivationsOf(table), config);
    if (found.ok() &&
        std::ranges::count(associations, found->stored_name, &Association::stored_name) == 0) {
      associations.push_back(*std::move(found));
    }
  }
  return associations;
}

bool isServedAsRecorded(const TableState& table) {
  return std::ranges::all_of(table.segments, [&](const auto& entry) {
    const SegmentRecord& record = entry.second->record;
    return record.phase != SegmentPhase::kDurable || !table.isVisible(record) ||
           entry.second->isFileServed();
  });
}

}  // namespace gamay
