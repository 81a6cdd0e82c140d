// The ids by which the export's tables refer to strings, processes and threads.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "export/sqlite/inserter.hpp"
#include "trace/nsys/schema.hpp"
#include "trace/source.hpp"

namespace pushpop::exports::sqlite {

class Identifiers {
 public:
  Identifiers(const trace::nsys::Database& database, const trace::Source& source);

  /// Adds it to StringIds if it is new.
  std::int64_t string(std::string_view text);

  trace::nsys::GlobalId of(const trace::Process& process, std::int32_t tid = 0) const {
    return processes_[process.index] | (tid & trace::nsys::id_mask);
  }
  trace::nsys::GlobalId of(const trace::Thread& thread) const {
    return of(*thread.process, thread.tid);
  }

 private:
  Inserter string_rows_;
  std::map<std::string, std::int64_t, std::less<>> strings_;
  std::vector<trace::nsys::GlobalId> processes_;
};

}  // namespace pushpop::exports::sqlite
