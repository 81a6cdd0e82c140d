// A tool that prints schemas, blobs, counters and samples as they arrive, one JSON array a line.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtSemanticsCounters.h>

#include <cinttypes>
#include <cstdio>
#include <pushpop/inject.hpp>

namespace {
namespace inject = pushpop::inject;
using Domain = nvtxDomainHandle_t;

std::uint64_t last_id = NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START;

std::uint64_t on_schema(Domain, const nvtxPayloadSchemaAttr_t* schema) {
  std::printf(R"(["schema", %)" PRIu64 R"(, "%s", %zu)", ++last_id, schema->name,
              schema->payloadStaticSize);
  for (std::size_t i = 0; i < schema->numEntries; ++i) {
    const nvtxPayloadSchemaEntry_t& entry = schema->entries[i];
    std::printf(R"(, ["%s", %)" PRIu64 ", %" PRIu64 ", %" PRIu64 "]", entry.name, entry.type,
                entry.offset, entry.arrayOrUnionDetail);
  }
  std::puts("]");
  return last_id;
}

int on_push(Domain, const nvtxEventAttributes_t* event) {
  const auto* blob = reinterpret_cast<const nvtxPayloadData_t*>(event->payload.ullValue);
  std::printf(R"(["blob", "%s", %)" PRIu64 ", \"", event->message.ascii, blob->schemaId);
  for (std::size_t i = 0; i < blob->size; ++i) {
    std::printf("%02x", static_cast<const unsigned char*>(blob->payload)[i]);
  }
  std::puts("\"]");
  return 0;
}

std::uint64_t on_counter(Domain, const nvtxCounterAttr_t* counter) {
  const auto* semantics = reinterpret_cast<const nvtxSemanticsCounter_t*>(counter->semantics);
  std::printf(R"(["counter", %)" PRIu64 R"(, "%s", "%s"])"
              "\n",
              ++last_id, counter->name, semantics->unit);
  return last_id;
}

void on_integer(Domain, std::uint64_t id, std::int64_t value) {
  std::printf("[\"sample\", %" PRIu64 ", %" PRId64 "]\n", id, value);
}

void on_double(Domain, std::uint64_t id, double value) {
  std::printf("[\"sample\", %" PRIu64 ", %f]\n", id, value);
}

void on_unsigned(Domain, std::uint64_t id, const void* value, std::size_t) {
  std::printf("[\"sample\", %" PRIu64 ", %" PRIu64 "]\n", id,
              *static_cast<const std::uint64_t*>(value));
}

constexpr auto handlers = inject::table(
    inject::on<NVTX_CBID_CORE2_DomainRangePushEx>(on_push),
    inject::on<NVTX_CBID_CORE2_DomainMarkEx>(
        [](Domain domain, const nvtxEventAttributes_t* event) { on_push(domain, event); }),
    inject::on<inject::Payload::PayloadSchemaRegister>(on_schema),
    inject::on<inject::Counter::Register>(on_counter),
    inject::on<inject::Counter::SampleInt64>(on_integer),
    inject::on<inject::Counter::SampleFloat64>(on_double),
    inject::on<inject::Counter::Sample>(on_unsigned));
}  // namespace

PUSHPOP_INJECT(handlers);
