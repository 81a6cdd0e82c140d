// One thread's state, and the way into it for a call that is not on the fast path.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "format/live.hpp"
#include "recorder/clock.hpp"
#include "recorder/event.hpp"
#include "recorder/label_cache.hpp"
#include "recorder/memory.hpp"
#include "recorder/regions.hpp"
#include "recorder/thread_pointer.hpp"
#include "recorder/window.hpp"

namespace pushpop::recorder {

inline constexpr std::size_t max_open_ranges = 4096;
inline constexpr std::size_t max_block_labels = 1 << 16;
inline constexpr std::uint64_t no_gate = UINT64_MAX;

/// An open push/pop range.
struct Frame {
  // In `state`, above the domain. With none of them, the push is in the records.
  static constexpr std::uint32_t dropped = 1 << 16;   ///< Filtered, or pushed before a fork.
  static constexpr std::uint32_t paused = 2 << 16;    ///< In the slot's paused_labels only.
  static constexpr std::uint32_t late = 4 << 16;      ///< Was `paused`; now in the records.
  static constexpr std::uint32_t captures = 8 << 16;  ///< Holds the --capture window open.

  std::uint64_t start_ticks;
  std::uint32_t state;
  std::uint32_t label;
  std::uint32_t attachments;  ///< Where in the block they start, if it has any.
  std::uint32_t origin;       ///< The sequence number of the first block that had it.

  std::uint32_t domain() const { return state & 0xFFFF; }
  bool is_in_records() const { return (state & (dropped | paused)) == 0; }
};

enum class Mode : std::uint32_t {
  unknown,  ///< New, or in a forked child.
  idle,
  busy,  ///< In an NVTX call. A signal handler that finds this writes to the `nested` thread.
};

/// Starts as zeros, in a mapping of its own whose pages cost nothing until they are touched.
struct Thread {
  // What the fast path uses comes first.
  const std::uint64_t* gate;
  std::uint64_t recording_gate;  ///< While *gate is this, the fast path may record...
  std::uint64_t paused_gate;     ///< ...or may keep the stack with no clock. Else no_gate.
  Frame* top;                    ///< frames[0] is a sentinel that matches no domain.
  format::Slot* slot;
  std::uint32_t cursor;    ///< Words used in the block.
  std::uint32_t capacity;  ///< 0 while there is no slot.
  std::uint64_t last_ticks;
  std::uint64_t due_ticks;  ///< When run_chores() must next be called.
  std::uint32_t sequence;
  std::uint32_t paused_count;

  std::uint64_t now;  ///< The time of the current call, once stamp() has read it.
  bool delayed;       ///< Slow work came after `now`.
  bool recording;
  WindowState window;
  std::uint64_t paused_since;

  Region region;
  std::uint32_t label_count;
  std::uint32_t label_words;
  std::uint32_t restarts;
  std::uint32_t block_flags;
  bool eventful;  ///< The block must be kept.
  std::uint64_t earliest_ticks;
  std::uint64_t latest_ticks;
  std::uint64_t last_block;

  std::uint32_t generation;
  std::uint32_t captures_generation;  ///< The last process whose window knew of its open frames.
  std::uint32_t stream;
  std::int32_t tid;
  std::uint64_t pthread;
  std::uint64_t birth_ticks;
  bool announced;  ///< The definitions have its stream and tid.
  std::array<char, 16> kernel_name;
  std::uint64_t nvtx_name_hash;
  int exit_rounds;
  Thread *nested, *interrupted;
  Thread *previous, *next;

  bool drops_starts;           ///< Its last start came past the limit.
  std::uint32_t excess_total;  ///< Open pushes that found the stack full.
  std::array<Frame, max_open_ranges + 1> frames;
  std::array<std::uint32_t, max_domains> depths;
  std::array<std::uint32_t, max_domains> excess;
  LabelCache labels;
  std::array<std::uint32_t, max_block_labels> label_offsets;
  std::array<char, max_name_size + 8> text_scratch;
  std::array<Blob, max_blobs + 1> blob_scratch;  ///< The last is for the table of addresses.
  std::array<const void*, max_blobs> blob_addresses;

  /// In the page before this struct, which a fork wipes.
  volatile Mode& mode() { return reinterpret_cast<volatile Mode*>(this)[-1]; }
  format::Word* words() const { return reinterpret_cast<format::Word*>(slot + 1); }
  std::span<Frame> open_frames() { return {&frames[1], top + 1}; }
  bool is_stack_full() const { return top == &frames.back(); }

  [[gnu::always_inline]] void enter() {
    mode() = Mode::busy;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  [[gnu::always_inline]] void leave() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    mode() = Mode::idle;
  }
};

/// Takes note of a window that has opened or closed.
void follow_window(Thread& thread);
void choose_fast_path(Thread& thread);
/// Anchors the clock, looks for a new thread name and for the end of --duration.
void run_chores(Thread& thread);

/// Sets thread.now. It may write records and pause the thread, so call it before reserve().
inline void stamp(Thread& thread) {
  const std::uint64_t ticks = read_ticks();
  thread.now = ticks > thread.last_ticks ? ticks : thread.last_ticks;
  thread.delayed = false;
  if (thread.now >= thread.due_ticks) [[unlikely]] {
    run_chores(thread);
  }
}

/// Makes, repairs or nests the calling thread's state. Null, and counted, if there is no memory.
Thread* find_thread();

/// Brackets one NVTX call: the process has started, the thread knows whether it is recording, and
/// if it is, thread.now is the time. Never nest two, and never make one under the Lock.
class Call {
 public:
  Call() : thread_(this_thread) {
    if (thread_ == nullptr || thread_->mode() != Mode::idle) [[unlikely]] {
      thread_ = find_thread();
      if (thread_ == nullptr) return;
    }
    thread_->enter();
    if (load_acquire(*thread_->gate) != thread_->window.gate ||
        thread_->window.phase == TimerPhase::before) [[unlikely]] {
      follow_window(*thread_);
    }
    if (thread_->recording) stamp(*thread_);
  }
  ~Call() {
    if (thread_ != nullptr) thread_->leave();
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  explicit operator bool() const { return thread_ != nullptr; }
  Thread& operator*() const { return *thread_; }
  Thread* operator->() const { return thread_; }

 private:
  Thread* thread_;
};

}  // namespace pushpop::recorder
