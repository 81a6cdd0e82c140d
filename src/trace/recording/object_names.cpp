#include "trace/recording/object_names.hpp"

#include "trace/text.hpp"

namespace pushpop::trace {

void add_object_names(const RecordedProcess& recorded, std::vector<ObjectName>& names) {
  for (const format::Entry& entry : recorded.definitions.entries()) {
    if (entry.kind != format::EntryKind::object_name) continue;
    const auto object = format::load<format::ObjectEntry>(entry.body);
    names.push_back({recorded.process, recorded.process->start_ns, "resource", object.handle,
                     to_utf8(format::after<format::ObjectEntry>(entry.body)),
                     std::string(recorded.definitions.domain(object.domain).value_or(""))});
  }
}

}  // namespace pushpop::trace
