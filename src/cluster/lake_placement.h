// Which servers read which files of a lake table. Every broker comes to the same answer, and a file
// mostly stays where it is cached as servers and other files come and go.
#pragma once

#include <span>
#include <vector>

#include "cluster/ids.h"
#include "lake/lake_file.h"

namespace gamay {

// For each file: the server that reads it, and then any that does so in that one's place.
std::vector<std::vector<InstanceId>> placeLakeFiles(
    std::span<const std::shared_ptr<const LakeFile>> files, std::span<const InstanceId> servers);

}  // namespace gamay
