// Gathers values by name and style in a scan's workers, and merges them by the name nsys prints.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/id_map.hpp"
#include "analysis/names.hpp"
#include "analysis/summary.hpp"

namespace pushpop::analysis::nsys {

/// nsys folds no names, however many there are.
inline constexpr NameOptions exact_names{.keep_suffixes = true, .max_names = UINT32_MAX};

/// "domain:name", with a bare colon for the default domain.
inline std::string tag_of(const Name& name) { return name.domain + ':' + name.name; }

/// References to the values stay valid.
template <typename Value>
struct Groups {
  Value& at(std::uint64_t key) {
    const std::uint32_t id = ids.find_or_add(key);
    return id < values.size() ? values[id] : values.emplace_back();
  }
  Value& at(NameId name, Style style) { return at(IdMap::pair(name, unsigned(style))); }

  IdMap ids;
  std::deque<Value> values;
};

/// Sorts by `key_of`, and has the first of each key absorb the others.
template <typename Item, typename KeyOf>
void merge_equal(std::vector<Item>& items, KeyOf key_of) {
  std::sort(items.begin(), items.end(),
            [&](const Item& a, const Item& b) { return key_of(a) < key_of(b); });
  std::size_t kept = 0;
  for (Item& item : items) {
    if (kept > 0 && key_of(items[kept - 1]) == key_of(item)) {
      items[kept - 1].value->absorb(*item.value);
    } else if (Item& place = items[kept++]; &place != &item) {
      place = std::move(item);
    }
  }
  items.resize(kept);
}

template <typename Value>
struct NamedGroup {
  std::string tag;
  Style style = Style::push_pop;
  Value* value = nullptr;
};

/// The `groups` of all workers, one for each tag and style, in that order.
template <typename Value, typename Workers>
std::vector<NamedGroup<Value>> merge_groups(Workers& workers, const NameTable& names) {
  std::vector<NamedGroup<Value>> merged;
  for (auto& worker : workers) {
    for (std::uint32_t id = 0; id < worker.groups.ids.size(); ++id) {
      const auto [name, style] = IdMap::unpair(worker.groups.ids.key(id));
      merged.push_back({tag_of(names[name]), Style(style), &worker.groups.values[id]});
    }
  }
  merge_equal(merged,
              [](const NamedGroup<Value>& group) { return std::tie(group.tag, group.style); });
  return merged;
}

}  // namespace pushpop::analysis::nsys
