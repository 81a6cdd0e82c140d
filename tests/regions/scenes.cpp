// Uses of regions.hpp, one scene for each argument. It prints every status that is not `ok`.
#include <pushpop/regions.hpp>

#include <cstdint>
#include <cstdio>
#include <iostream>
#include <pushpop/annotate.hpp>
#include <string>
#include <string_view>
#include <thread>

namespace {
namespace regions = pushpop::regions;
using regions::Attribute;
using regions::Nesting;

void check(regions::Status status) {
  if (status != regions::Status::ok) std::puts(regions::describe(status));
}

template <typename Value>
void region(const Attribute& attribute, const Value& value) {
  check(regions::begin(attribute, value));
  check(regions::end(attribute));
}

void values() {
  const Attribute attribute(std::string_view("values, cut", 6));
  const char unterminated[2] = {'a', 'b'};
  region(attribute, "literal");
  region(attribute, unterminated);
  region(attribute, std::string("string"));
  region(attribute, std::string_view("view, cut", 4));
  region(attribute, INT64_MIN);
  region(attribute, UINT64_MAX);
  region(attribute, std::uint8_t{65});
  region(attribute, 0.1);
  region(attribute, 0.25F);
  enum class Phase : std::int8_t { before = -1 };
  region(attribute, Phase::before);
  __extension__ using Int128 = __int128;
  region(attribute, Int128{-7});
  const volatile bool yes = true;
  region(attribute, yes);
  region(attribute, false);
}

void wide_values() {
  __extension__ using Int128 = __int128;
  __extension__ using Uint128 = unsigned __int128;
  region(Attribute("wide"), static_cast<Int128>(Uint128{1} << 127));
  region(Attribute("wide"), ~Uint128{0});
  region(Attribute("wide"), Uint128{0});
}

void colors() {
  const Attribute by_value("by value");
  const Attribute by_attribute("by attribute", Nesting::own_domain,
                               regions::Coloring::by_attribute);
  const Attribute given("given", Nesting::own_domain, 0x40123456);
  for (int i = 0; i < 100; ++i) {
    for (const Attribute& attribute : {by_value, by_attribute, given}) region(attribute, i);
  }
  std::thread([&] {
    for (int i = 99; i >= 0; --i) region(by_value, std::to_string(i));
  }).join();
}

void foreign_ranges() {
  const Attribute nested("nested", Nesting::nested);
  PUSHPOP_RANGE("not a region");
  check(regions::end(nested));
  check(regions::begin(nested, "mine"));
  std::thread([&] { check(regions::end(nested)); }).join();
  check(regions::end(nested));
  check(regions::end(nested));
  PUSHPOP_MARK("still inside");
}

void racing_threads() {
  const auto use_all = [] {
    for (int i = 0; i < 200; ++i) {
      const std::string name = std::to_string(i);
      check(regions::begin(Attribute(name), "raced"));
      check(regions::end(Attribute(name)));
    }
  };
  std::thread threads[] = {std::thread(use_all), std::thread(use_all), std::thread(use_all)};
  for (std::thread& thread : threads) thread.join();
}

// Lines of "begin ATTRIBUTE VALUE" and "end ATTRIBUTE". Attributes that start with n are nested.
// A mark follows each line, so that tests can tell at which one a range closed.
void script() {
  int line = 0;
  for (std::string verb, name, value; std::cin >> verb >> name; ++line) {
    const Attribute attribute(name, name[0] == 'n' ? Nesting::nested : Nesting::own_domain);
    if (verb == "begin") std::cin >> value;
    check(verb == "begin" ? regions::begin(attribute, value) : regions::end(attribute));
    PUSHPOP_MARK("line", line);
  }
}

}  // namespace

int main(int count, char** arguments) {
  for (int i = 1; i < count; ++i) {
    const std::string_view scene = arguments[i];
    if (scene == "values") values();
    if (scene == "wide_values") wide_values();
    if (scene == "colors") colors();
    if (scene == "foreign_ranges") foreign_ranges();
    if (scene == "racing_threads") racing_threads();
    if (scene == "script") script();
  }
}
