// PartDecoder's payloads, and the records of NVTX's extensions.
#include <bit>

#include "trace/recording/part_decoder.hpp"

namespace pushpop::trace {
namespace {

Value value_of_scalar(const format::ScalarRecord& scalar) {
  const std::uint64_t bits = scalar.bits;
  const auto low = static_cast<std::uint32_t>(bits);
  switch (scalar.type) {
    case format::ScalarType::uint64:
      return {bits};
    case format::ScalarType::int64:
      return {static_cast<std::int64_t>(bits)};
    case format::ScalarType::float64:
      return {std::bit_cast<double>(bits)};
    case format::ScalarType::uint32:
      return {std::uint64_t{low}};
    case format::ScalarType::int32:
      return {std::int64_t{static_cast<std::int32_t>(low)}};
    case format::ScalarType::float32:
      return {double{std::bit_cast<float>(low)}};
  }
  return {};
}

}  // namespace

PartDecoder::Described PartDecoder::describe(std::uint32_t label, Attachments start,
                                             Attachments /*end*/) {
  Described described{label, no_payload};
  if (options_.payloads && !start.empty() && format::is_sized(start[0]) &&
      format::type_of(start[0]) == format::RecordType::scalar) {
    described.payload = batch_.payloads.size();
    batch_.payloads.push_back(
        value_of_scalar(format::load<format::ScalarRecord>(format::body_of(start.data()))));
  }
  return described;
}

void PartDecoder::read_extension_record(const format::Word* /*record*/, Nanos /*time_ns*/) {}

}  // namespace pushpop::trace
