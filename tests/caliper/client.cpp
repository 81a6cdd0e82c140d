// Annotated with Caliper alone, one scene for each argument.
#include <caliper/Caliper.h>
#include <caliper/ChannelController.h>
#include <caliper/cali.h>

#include <cstdint>
#include <string_view>
#include <thread>

namespace {

void marks() {
  CALI_MARK_BEGIN("outer");
  CALI_MARK_BEGIN("inner");
  CALI_MARK_END("inner");
  std::thread([] { CALI_CXX_MARK_SCOPE("inner"); }).join();
  CALI_MARK_PHASE_BEGIN("a phase");
  CALI_MARK_PHASE_END("a phase");
  CALI_MARK_END("outer");
}

void values() {
  cali::Caliper caliper;
  const auto region = [&](const char* name, cali_attr_type type, const cali::Variant& value) {
    const cali::Attribute attribute = caliper.create_attribute(name, type, CALI_ATTR_UNALIGNED);
    caliper.begin(attribute, value);
    caliper.end(attribute);
  };
  region("text", CALI_TYPE_STRING, cali::Variant(CALI_TYPE_STRING, "cut here", 3));
  region("int", CALI_TYPE_INT, cali_make_variant_from_int64(INT64_MIN));
  region("uint", CALI_TYPE_UINT, cali_make_variant_from_uint(UINT64_MAX));
  region("double", CALI_TYPE_DOUBLE, cali::Variant(0.25));
  region("bool", CALI_TYPE_BOOL, cali::Variant(true));
  region("type", CALI_TYPE_TYPE, cali::Variant(CALI_TYPE_DOUBLE));
}

void overlap() {
  cali::Annotation stage("stage", CALI_ATTR_UNALIGNED);
  stage.begin("load");
  CALI_MARK_BEGIN("work");
  stage.end();
  CALI_MARK_END("work");
}

void given_color() {
  cali::Caliper caliper;
  const cali::Attribute meta = caliper.create_attribute("nvtx.color", CALI_TYPE_UINT);
  const cali::Variant color = cali_make_variant_from_uint(0x123456);
  const cali::Attribute attribute =
      caliper.create_attribute("colored", CALI_TYPE_STRING, CALI_ATTR_NESTED, 1, &meta, &color);
  caliper.begin(attribute, cali::Variant("given"));
  caliper.end(attribute);
}

void late_channel() {
  cali::ChannelController channel(
      "late", 0,
      {{"CALI_SERVICES_ENABLE", "pushpop"}, {"CALI_PUSHPOP_BINDING_EXCLUDE_REGIONS", "noise"}});
  CALI_MARK_BEGIN("early");
  CALI_MARK_BEGIN("also early");
  channel.start();
  CALI_MARK_END("also early");
  CALI_MARK_END("early");
  { CALI_CXX_MARK_SCOPE("noise"); }
  { CALI_CXX_MARK_SCOPE("late"); }
  channel.stop();
  { CALI_CXX_MARK_SCOPE("stopped"); }
}

}  // namespace

int main(int count, char** arguments) {
  for (int i = 1; i < count; ++i) {
    const std::string_view scene = arguments[i];
    if (scene == "marks") marks();
    if (scene == "values") values();
    if (scene == "overlap") overlap();
    if (scene == "given_color") given_color();
    if (scene == "late_channel") late_channel();
  }
}
