// cluster/view_record.h and cluster/definition_service.h against view.thrift.
#pragma once

#include <view_types.h>

#include "cluster/definition_service.h"
#include "cluster/view_record.h"
#include "cluster/wire/mapping.h"

namespace gamay {

// These numbers are stored.
static_assert(Dialect::kSingleStage == Dialect{0} && Dialect::kMultiStage == Dialect{1} &&
              Dialect::kStandard == Dialect{2});

template <>
struct Mapping<Dialect> : EnumMapping<Dialect, Dialect::kStandard> {};

// clang-format off
GAMAY_MAP_STRUCT(Materialization,
    GAMAY_FIELD(id) GAMAY_FIELD(fact_table) GAMAY_FIELD(config_json) GAMAY_FIELD(is_advised));
GAMAY_MAP_STRUCT(CatalogView,
    GAMAY_FIELD(name) GAMAY_FIELD(sql) GAMAY_FIELD(dialect) GAMAY_FIELD(column_names)
    GAMAY_OPTIONAL_FIELD(materialization));
GAMAY_MAP_STRUCT(ViewRecord, GAMAY_FIELD(view));
GAMAY_MAP_STRUCT(LogicalTableRecord, GAMAY_FIELD(config_json));
GAMAY_MAP_STRUCT(ViewChange,
    GAMAY_FIELD(view) GAMAY_FIELD(drops) GAMAY_FIELD(replaces) GAMAY_FIELD(is_optional)
    GAMAY_FIELD(refresh_id));
GAMAY_MAP_STRUCT(ChangeReply,
    GAMAY_FIELD(is_changed) GAMAY_FIELD(warnings) GAMAY_FIELD(is_pending));
GAMAY_MAP_STRUCT(TableChange, GAMAY_FIELD(name) GAMAY_FIELD(bundle_json) GAMAY_FIELD(is_optional));
// clang-format on

}  // namespace gamay
