#include "export/stacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "export/anomalies.hpp"
#include "export/json.hpp"
#include "export/text.hpp"

namespace pushpop::exports {
namespace {

using analysis::OpenRange;
using analysis::ThreadStack;

constexpr std::size_t most_threads_named = 4, most_started_listed = 20;

std::string_view fate_in_words(trace::Fate fate) {
  switch (fate) {
    case trace::Fate::running:
      return "running";
    case trace::Fate::exited:
      return "exited";
    case trace::Fate::elsewhere:
      return "on another host";
    default:
      return "dead";
  }
}

std::string_view style_of_started(trace::AsyncKind kind) {
  if (kind == trace::AsyncKind::lock_wait) return "lock_wait";
  return kind == trace::AsyncKind::lock_hold ? "lock_hold" : "start_end";
}

std::string thread_in_words(const trace::Thread& thread) {
  const trace::Process& process = *thread.process;
  std::string text = process.rank ? fmt::format("rank {} ", *process.rank) : "";
  text += fmt::format("{} {}/{}", thread.name.empty() ? process.name : thread.name, process.pid,
                      thread.tid);
  if (process.fate == trace::Fate::elsewhere) text += " on " + process.host;
  return terminal_safe(text);
}

std::string range_in_words(const OpenRange& range) {
  return terminal_safe(range.domain.empty() ? range.name : range.domain + ": " + range.name);
}

std::string group_in_words(const std::vector<const ThreadStack*>& group) {
  const ThreadStack& first = *group.front();
  std::string text = fmt::format("{} thread{}, {}:", group.size(), group.size() == 1 ? "" : "s",
                                 fate_in_words(first.thread->process->fate));
  for (std::size_t index = 0; index < std::min(group.size(), most_threads_named); ++index) {
    text += (index == 0 ? " " : ", ") + thread_in_words(*group[index]->thread);
  }
  if (group.size() > most_threads_named)
    text += fmt::format(" and {} more", group.size() - most_threads_named);
  text += first.open.empty() ? "\n  no open range\n" : "\n";

  for (std::size_t level = 0; level < first.open.size(); ++level) {
    trace::Nanos youngest = INT64_MAX, oldest = 0;
    bool is_bound = false;
    for (const ThreadStack* stack : group) {
      youngest = std::min(youngest, stack->open[level].age_ns);
      oldest = std::max(oldest, stack->open[level].age_ns);
      is_bound = is_bound || stack->open[level].start_is_bound;
    }
    const std::string low = format_duration(youngest), high = format_duration(oldest);
    std::string age = is_bound ? "at most " : low == high ? "" : low + " to ";
    age += high;
    constexpr std::size_t deepest_indent = 20;
    text += fmt::format("  {:>18}  {:{}}{}\n", age, "", 2 * std::min(level, deepest_indent),
                        range_in_words(first.open[level]));
  }
  return text;
}

void write_open_range(const OpenRange& range, JsonWriter& json) {
  json.field("name", range.name);
  json.field("domain", range.domain);
  json.field("start_ns", range.start_ns);
  json.field("age_ns", range.age_ns);
  if (range.start_is_bound) json.field("clipped", true);
}

void write_stack_thread(const trace::Thread& thread, JsonWriter& json) {
  json.field("pid", thread.process->pid);
  json.field("tid", thread.tid);
  if (!thread.name.empty()) json.field("thread_name", thread.name);
  json.field("host", thread.process->host);
  if (thread.process->rank) json.field("rank", thread.process->rank);
}

}  // namespace

void print_stacks(const analysis::Stacks& stacks, std::FILE* file) {
  std::string text;
  for (const auto& group : analysis::group_stacks(stacks))
    text += (text.empty() ? "" : "\n") + group_in_words(group);
  if (!stacks.started.empty())
    text += text.empty() ? "Open start/end ranges:\n" : "\nOpen start/end ranges:\n";
  for (std::size_t index = 0; index < std::min(stacks.started.size(), most_started_listed);
       ++index) {
    const analysis::StartedRange& range = stacks.started[index];
    const std::string_view verb = range.kind == trace::AsyncKind::lock_wait   ? "awaited"
                                  : range.kind == trace::AsyncKind::lock_hold ? "held"
                                                                              : "started";
    text += fmt::format("  {:>18}  {}  ({} by {})\n", format_duration(range.age_ns),
                        range_in_words(range), verb, thread_in_words(*range.thread));
  }
  if (stacks.started.size() > most_started_listed) {
    text += fmt::format("  and {} younger ones, which --format json lists\n",
                        format_count(stacks.started.size() - most_started_listed));
  }
  write_text(file, text.empty() ? "No thread has a range open.\n" : text);
}

void write_stacks_json(const analysis::Stacks& stacks, std::FILE* file) {
  JsonWriter json;
  json.begin_object();
  json.key("threads");
  json.begin_array();
  for (const ThreadStack& stack : stacks.threads) {
    json.begin_object();
    write_stack_thread(*stack.thread, json);
    json.field("alive", stack.is_alive());
    json.key("open");
    json.begin_array();
    for (const OpenRange& range : stack.open) {
      json.begin_object();
      write_open_range(range, json);
      json.end_object();
    }
    json.end_array();
    json.end_object();
  }
  json.end_array();
  json.key("start_end");
  json.begin_array();
  for (const analysis::StartedRange& range : stacks.started) {
    json.begin_object();
    write_open_range(range, json);
    json.field("style", style_of_started(range.kind));
    write_stack_thread(*range.thread, json);
    json.end_object();
  }
  json.end_array();
  json.key("anomalies");
  write_anomalies(stacks.anomalies, json);
  json.end_object();
  json.end_line();
  write_text(file, json.text());
}

}  // namespace pushpop::exports
