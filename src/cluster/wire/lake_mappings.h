// cluster/lake_record.h and cluster/definition_service.h against lake.thrift.
#pragma once

#include <lake_types.h>

#include "cluster/definition_service.h"
#include "cluster/wire/record_mappings.h"

namespace gamay {

template <>
struct Mapping<SideKind> : EnumMapping<SideKind, SideKind::kText> {};
template <>
struct Mapping<LakeChange::Action> : EnumMapping<LakeChange::Action, LakeChange::Action::kRefresh> {
};

// clang-format off
GAMAY_MAP_STRUCT(LakeIndex,
    GAMAY_FIELD(name) GAMAY_FIELD(table) GAMAY_FIELD(column) GAMAY_FIELD(kind));
GAMAY_MAP_STRUCT(LakeRecord,
    GAMAY_FIELD(id) GAMAY_FIELD(name) GAMAY_FIELD(is_catalog) GAMAY_FIELD(config_json)
    GAMAY_FIELD(indexes) GAMAY_FIELD(refresh_count));
GAMAY_MAP_STRUCT(LakeChange, GAMAY_FIELD(action) GAMAY_FIELD(source) GAMAY_FIELD(is_optional));
GAMAY_MAP_STRUCT(ClusteringWait, GAMAY_FIELD(table));
GAMAY_MAP_STRUCT(RowInsertion,
    GAMAY_FIELD(table) GAMAY_FIELD(id) GAMAY_FIELD(parquet) GAMAY_FIELD(staged)
    GAMAY_FIELD(commits));
GAMAY_MAP_STRUCT(StagedRows, GAMAY_FIELD(segments));
// clang-format on

}  // namespace gamay
