// Builds record batches column by column.
#pragma once

#include <any>
#include <map>
#include <utility>

#include "array.hpp"

namespace pushpop::python {

/// Most columns have one value for a whole batch, and the same in the next. Those share their
/// buffers, and so cost neither time nor memory.
class BatchBuilder {
 public:
  void start(std::size_t length) { batch_ = {.length = length}; }
  Array finish() { return std::move(batch_); }

  template <typename Get>
  void add(std::string_view name, const Get& get) {
    batch_.children.push_back(make_column(name, batch_.length, get));
  }

  /// `name` is a literal.
  template <typename Value>
  void add_constant(std::string_view name, const std::optional<Value>& value) {
    using Owned = std::conditional_t<std::is_same_v<Value, std::string_view>, std::string, Value>;
    Constant& constant = constants_[name];
    const auto* const known = std::any_cast<std::optional<Owned>>(&constant.value);
    if (known == nullptr || *known != value || constant.column.length < batch_.length) {
      constant = {std::optional<Owned>(value),
                  make_column(name, batch_.length, [&](std::size_t) { return value; })};
    }
    Array& column = batch_.children.emplace_back(constant.column);
    column.length = batch_.length;
    column.null_count = value ? 0 : batch_.length;
  }

  /// As `add`, but looks first whether all rows are equal. `get` should be cheap.
  template <typename Get>
  void add_often_constant(std::string_view name, const Get& get) {
    std::size_t row = 1;
    if (batch_.length == 0) return add(name, get);
    const auto first = get(0);
    while (row < batch_.length && get(row) == first) ++row;
    row == batch_.length ? add_constant(name, std::optional(first)) : add(name, get);
  }

 private:
  struct Constant {
    std::any value;
    Array column;
  };

  Array batch_;
  std::map<std::string_view, Constant> constants_;
};

}  // namespace pushpop::python
