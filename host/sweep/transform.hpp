// Places new rows with a model.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "host/input/dataset.hpp"
#include "host/store/model.hpp"

namespace latentsweep::host {

// Calls `read_new_rows` with these.
using NewRowsReader =
    std::function<Input(const ReadSettings&, const StudyNeeds&, const ColumnLayout&)>;

using Remarks = std::function<void(const std::vector<std::string>&)>;

// Runs on the CPU. Gives a row for each that is read, with empty cells where --missing drops it.
// `reading` overrides the options that the model has. `remarks` hears what was assumed of the rows.
// Throws InputError.
engine::CellTable transform(const FittedModel& model, const std::vector<engine::StudyKind>& kinds,
                            const engine::Options& reading, const NewRowsReader& read,
                            const Remarks& remarks = {});

}  // namespace latentsweep::host
