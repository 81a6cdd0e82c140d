// Arrays in Arrow's layout. Their buffers never change once built, so arrays may share them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "arrow_abi.hpp"

namespace pushpop::python {

using Buffer = std::shared_ptr<const void>;

/// A column, or a record batch whose children are its columns.
struct Array {
  const char* format = "+s";
  std::string name;
  std::size_t length = 0;
  std::size_t null_count = 0;
  std::vector<Buffer> buffers{nullptr};  ///< The first says which rows are valid; null for all.
  std::vector<Array> children;
};

void export_schema(const Array& array, ArrowSchema& out);
void export_array(Array array, ArrowArray& out);

using Triple = std::array<std::uint32_t, 3>;

template <typename Elements>
Buffer to_buffer(Elements elements) {
  const auto owner = std::make_shared<const Elements>(std::move(elements));
  return {owner, owner->data()};
}

class Bitmap {
 public:
  explicit Bitmap(std::size_t length) : bytes_(length / 8 + 1, 0xFF) {}
  void clear(std::size_t row) { bytes_[row / 8] &= ~(1U << row % 8); }
  Buffer finish() { return to_buffer(std::move(bytes_)); }

 private:
  std::vector<std::uint8_t> bytes_;
};

/// Takes the values of one column, row by row in order; a null row gets `Value()`.
template <typename Value>
class ValueBuilder {
 public:
  explicit ValueBuilder(std::size_t length) : values_(length + 1) {}
  void set(std::size_t row, Value value) { values_[row] = value; }
  void finish(Array& array) {
    array.format = format();
    array.buffers.push_back(to_buffer(std::move(values_)));
  }

 private:
  static constexpr const char* format() {
    if constexpr (std::is_same_v<Value, std::int32_t>) {
      return "i";
    } else if constexpr (std::is_same_v<Value, std::int64_t>) {
      return "l";
    } else if constexpr (std::is_same_v<Value, std::uint64_t>) {
      return "L";
    } else if constexpr (std::is_same_v<Value, double>) {
      return "g";
    } else {
      static_assert(std::is_same_v<Value, __int128>);
      return "d:38,0";
    }
  }

  std::vector<Value> values_;  ///< One spare, since a buffer's address may not be null.
};

template <>
class ValueBuilder<bool> {
 public:
  explicit ValueBuilder(std::size_t length) : bits_(length) {}
  void set(std::size_t row, bool value) {
    if (!value) bits_.clear(row);
  }
  void finish(Array& array) {
    array.format = "b";
    array.buffers.push_back(bits_.finish());
  }

 private:
  Bitmap bits_;
};

/// Plain text with 64-bit offsets. Dictionaries would be smaller, but they would differ from batch
/// to batch, and many of Arrow's own functions refuse that.
template <>
class ValueBuilder<std::string_view> {
 public:
  explicit ValueBuilder(std::size_t length) : offsets_(length + 1) {}
  void set(std::size_t row, std::string_view value) {
    if (row == 0) text_.reserve(std::min<std::size_t>(value.size(), 64) * offsets_.size());
    text_ += value;
    offsets_[row + 1] = std::int64_t(text_.size());
  }
  void finish(Array& array) {
    array.format = "U";
    array.buffers.push_back(to_buffer(std::move(offsets_)));
    array.buffers.push_back(to_buffer(std::move(text_)));
  }

 private:
  std::vector<std::int64_t> offsets_;
  std::string text_;
};

template <>
class ValueBuilder<std::string> : public ValueBuilder<std::string_view> {
  using ValueBuilder<std::string_view>::ValueBuilder;
};

/// As lists: those of a fixed size cannot be null in Parquet.
template <>
class ValueBuilder<Triple> {
 public:
  explicit ValueBuilder(std::size_t length) : offsets_(length + 1), items_(3 * length) {}
  void set(std::size_t row, const Triple& value) {
    for (std::size_t axis = 0; axis < 3; ++axis) items_.set(3 * row + axis, value[axis]);
    offsets_[row + 1] = std::int64_t(3 * (row + 1));
  }
  void finish(Array& array) {
    array.format = "+L";
    array.buffers.push_back(to_buffer(std::move(offsets_)));
    items_.finish(array.children.emplace_back(Array{.name = "item", .length = 3 * array.length}));
  }

 private:
  std::vector<std::int64_t> offsets_;
  ValueBuilder<std::int64_t> items_;
};

/// The column of `get(row)`, which gives a value or an optional one.
template <typename Get>
Array make_column(std::string_view name, std::size_t length, const Get& get) {
  using Value = typename decltype(std::optional(get(length)))::value_type;
  Array array{.name = std::string(name), .length = length};
  ValueBuilder<Value> values(length);
  Bitmap valid(length);
  for (std::size_t row = 0; row < length; ++row) {
    if (const std::optional<Value> value = get(row)) {
      values.set(row, *value);
    } else {
      values.set(row, Value());
      valid.clear(row);
      ++array.null_count;
    }
  }
  if (array.null_count != 0) array.buffers[0] = valid.finish();
  values.finish(array);
  return array;
}

template <typename Value>
std::optional<Value> value_if(bool applies, const Value& value) {
  return applies ? std::optional(value) : std::nullopt;
}

}  // namespace pushpop::python
