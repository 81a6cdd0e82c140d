// Gives each distinct domain and name a number, for reports that group ranges by name.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/id_map.hpp"
#include "trace/source.hpp"

namespace pushpop::analysis {

using NameId = std::uint32_t;

struct Name {
  std::string name;
  std::string domain;
  NameId id = 0;
};

/// "domain:name", or the name alone in the default domain.
std::string qualified_name(std::string_view domain, std::string_view name);

/// Stands for the names, or call paths, that came after the limit.
inline constexpr std::string_view other_names = "(other names)";

/// Stands for the GPU work that was launched under no range.
inline constexpr std::string_view no_range = "(no range)";

bool is_no_range(const auto& row) { return row.name == no_range && row.domain.empty(); }

/// Adds the note that some names or call paths share a row.
void note_shared_rows(trace::Anomalies& anomalies, std::uint64_t count);

struct NameOptions {
  bool keep_suffixes = false;  ///< PyTorch's `, seq = N, op_id = M`.
  /// Later names are grouped with `#` for each number in them, and at last as `other_names`.
  std::size_t max_names = 1 << 20;

  /// The part of a recorded name that ranges are grouped by.
  std::string_view shown(std::string_view name) const;
};

/// Shared by a scan's workers. A name gets the same id every time, even past the limit.
class NameTable {
 public:
  explicit NameTable(const NameOptions& options = {}) : options_(options) {}

  /// May be called on several threads. The result lives as long as the table.
  const Name& intern(std::string_view domain, std::string_view name);

  /// The rest is for when no worker is running.
  const Name& operator[](NameId id) const { return names_[id]; }
  std::size_t size() const { return names_.size(); }
  /// Adds a note if names had to be grouped.
  void add_anomalies(trace::Anomalies& anomalies) const;

 private:
  friend class LabelResolver;

  struct Key {
    Key(std::string_view domain, std::string_view name);
    bool names(const Name& known) const { return known.name == name && known.domain == domain; }

    std::string_view domain, name;
    std::uint64_t hash;
  };

  Key key_of(std::string_view domain, std::string_view name) const;
  const Name& intern_locked(const Key& key);
  const Name* find_or_add(const Key& key, std::size_t limit);

  NameOptions options_;
  std::mutex mutex_;
  IdMap ids_;
  std::deque<Name> names_;
};

/// One worker's way into a NameTable: a look-up for each label, and at most one lock for a batch.
class LabelResolver {
 public:
  explicit LabelResolver(NameTable& table) : table_(&table) {}

  /// The ids by label, until the next call. Only those of ranges, of any kind, are meaningful.
  std::span<const NameId> resolve(const trace::Batch& batch);

 private:
  static constexpr std::size_t cache_size = 1 << 14;

  struct Miss {
    std::uint32_t label;
    NameTable::Key key;
  };

  void resolve_misses(const trace::Batch& batch);

  NameTable* table_;
  std::vector<const Name*> cache_ = std::vector<const Name*>(cache_size);
  std::vector<NameId> ids_;
  std::vector<Miss> misses_;
  std::vector<std::uint8_t> used_;
};

}  // namespace pushpop::analysis
