// The records that open a block: the thread's open ranges, with their labels and payloads.
#pragma once

#include <span>

#include "recorder/thread.hpp"

namespace pushpop::recorder {

/// Copies them out of the old block, and points the frames at their places in the new one. The
/// words last as long as the Lock.
std::span<const format::Word> take_snapshot(const Lock&, Thread& thread);

/// Keeps the frames for their depths, but records nothing more of them.
void drop_open_frames(Thread& thread);

/// Calls `visit(frame, name, domain)` for each open range that no filter dropped, outermost first.
template <typename Visit>
void for_each_open_range(Thread& thread, Visit visit) {
  for (const Frame& frame : thread.open_frames()) {
    if ((frame.state & Frame::dropped) != 0) continue;
    const std::string_view body =
        format::body_of(thread.words() + thread.label_offsets[frame.label]);
    const Event event{format::load<format::LabelRecord>(body),
                      format::after<format::LabelRecord>(body)};
    visit(frame, name_of(event), domain_name(frame.domain()));
  }
}

}  // namespace pushpop::recorder
