// What the files that bind recordings share.
#pragma once

#include <string>
#include <vector>

#include "dispatch/recording.h"
#include "python/boundary.h"

namespace wb::python {

inline constexpr const char* kPhaseNames[] = {"forward", "backward", "update"};
inline constexpr const char* kRoleNames[] = {"constant", "variable", "watched", "computed",
                                             "detached"};
inline constexpr const char* kStandingNames[] = {"connected", "unconnected",  "unwatched",
                                                 "frozen",    "watched_late", "non_leaf",
                                                 "unasked",   "held"};

// (code, offset)
py::tuple to_python(const host::SourcePosition& position);
py::tuple to_python(const Statistics& statistics);
ValueIndex checked_value(const Recording& recording, int64_t index);

// columns.cpp
py::dict columns_of(const Recording& recording);
py::object statistics_of(Recording& recording, Part part);

// builder.cpp: an op that has only a name and attributes, for a node that cannot be run.
const Op& stand_in(const std::string& name, const std::vector<std::string>& attributes);

}  // namespace wb::python
