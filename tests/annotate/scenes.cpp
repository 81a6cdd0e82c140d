// Every use of annotate.hpp, one scene for each argument. The tests also build this file with each
// compiler, in each mode, with all warnings as errors.
#include <pushpop/annotate.hpp>

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <thread>

// Names that would capture any part of a macro that is not fully qualified.
namespace hostile {
namespace pushpop {}
namespace std {}
namespace detail {}
struct Local {
  int n;
};
PUSHPOP_DESCRIBE(Local, n);
inline void annotate() {
  // clang-format off
  PUSHPOP_RANGE("first"); PUSHPOP_RANGE("second"); PUSHPOP_FUNC_RANGE(); PUSHPOP_FUNC_RANGE();
  // clang-format on
  PUSHPOP_MARK("hostile mark");
  if (sizeof(Local) == 0) PUSHPOP_COUNTER("never", 1);
}
}  // namespace hostile

namespace scenes {

struct lib {
  static constexpr const char* name = "lib";
};
namespace {
struct wide {
  static constexpr const wchar_t* name = L"wide";
};
}  // namespace

int overloaded(int bytes) {
  PUSHPOP_FUNC_RANGE(bytes);
  return 0;
}
int overloaded(double share) {
  PUSHPOP_FUNC_RANGE(share, pushpop::color_by_index(1));
  return 0;
}
template <typename T>
void generic() {
  PUSHPOP_FUNC_RANGE_IN(lib);
}

void functions() {
  overloaded(7);
  overloaded(0.5);
  generic<char>();
  generic<float>();
  PUSHPOP_FUNC_RANGE_IN(lib, 3, 0x123456);
}

void scopes() {
  hostile::annotate();
  try {
    PUSHPOP_RANGE("unwound");
    throw 1;
  } catch (int) {
    PUSHPOP_MARK("caught");
  }
  if (overloaded(1) == 0) PUSHPOP_RANGE("unbraced");
  PUSHPOP_RANGE_IN(lib, "in lib");
  PUSHPOP_RANGE_IN(wide, "in wide");
  PUSHPOP_RANGE_IN(pushpop::DefaultDomain, "in default");
  PUSHPOP_MARK_IN(lib, "mark in lib", 4);
}

template <std::size_t size>
void array_parameter(const char (&name)[size]) {
  PUSHPOP_MARK(name);
}

#define SCENES_PREFIX "from a "

void literals() {
  for (int i = 0; i < 3; ++i) {
    PUSHPOP_FUNC_RANGE();
    PUSHPOP_RANGE("plain", i);
    PUSHPOP_RANGE(SCENES_PREFIX "macro");
    PUSHPOP_MARK("a \"quote\", a \\");
    PUSHPOP_MARK_IN(lib, R"x(raw )", "text)x", i);
  }
}

void changing_names() {
  static char shared[8];
  for (const char digit : {'0', '1'}) {
    const char constant[] = {'c', digit, '\0'};
    const char unterminated[2] = {'u', digit};
    const char parameter[] = {'t', digit, '\0'};
    const std::string text = std::string("s") + digit;
    const std::string longer = std::string("v") + digit + " and more";
    std::snprintf(shared, sizeof shared, "a%c", digit);
    PUSHPOP_MARK(shared);
    PUSHPOP_MARK(constant);
    PUSHPOP_MARK(unterminated);
    array_parameter(parameter);
    PUSHPOP_MARK(text);
    PUSHPOP_MARK(text.c_str());
    PUSHPOP_MARK(std::string_view(longer).substr(0, 2));
    PUSHPOP_MARK("s0" == text ? "q0" : "q1");
    PUSHPOP_MARK("<" + text + ">");
    PUSHPOP_RANGE(shared);
  }
}

void odd_names() {
  const char* null = nullptr;
  PUSHPOP_MARK(null);
  PUSHPOP_MARK(std::string_view());
  const std::string text(20001, 'x');
  PUSHPOP_MARK(std::string_view(text).substr(0, 1000));
  PUSHPOP_MARK(std::string_view(text).substr(0, 20000));
}

enum class Level : std::int8_t { low = -3 };
__extension__ using Int128 = __int128;

void payloads() {
  struct {
    unsigned bits : 3;
  } field{5};
  volatile int changing = 6;
  PUSHPOP_MARK("none");
  PUSHPOP_MARK("uint64", UINT64_MAX);
  PUSHPOP_MARK("int64", INT64_MIN);
  PUSHPOP_MARK("uint32", UINT32_MAX);
  PUSHPOP_MARK("int8", std::int8_t{-128});
  PUSHPOP_MARK("bool", true);
  PUSHPOP_MARK("enum", Level::low);
  PUSHPOP_MARK("bit field", field.bits);
  PUSHPOP_MARK("volatile", changing);
  PUSHPOP_MARK("float", 0.25F);
  PUSHPOP_MARK("double", 0.1);
  PUSHPOP_MARK("long double", 0.1L);
  PUSHPOP_MARK("small int128", Int128{INT64_MIN});
  PUSHPOP_MARK("large int128", Int128{UINT64_MAX});
  PUSHPOP_MARK("commas", std::array<int, 2>{8, 9}[1]);
}

void wide_payloads() { PUSHPOP_MARK("int128", -(Int128{1} << 100)); }

void colors() {
  for (std::size_t i = 0; i < 2 * pushpop::palette_size; ++i) {
    PUSHPOP_RANGE("palette", i, pushpop::color_by_index(i));
  }
  PUSHPOP_MARK("implied");
  PUSHPOP_MARK("default", pushpop::default_color);
  PUSHPOP_MARK("rgb", pushpop::Color(0x102030));
  PUSHPOP_MARK("argb", 1, 0x80102030);
}

void threads() {
  std::thread([] { pushpop::name_this_thread("silent"); }).join();
  std::thread([] {
    pushpop::name_this_thread(std::string_view("reader thread").substr(0, 6));
    PUSHPOP_RANGE("read");
  }).join();
  std::thread([] {
    PUSHPOP_MARK("before the name");
    pushpop::name_this_thread(std::string("late"));
  }).join();
}

void evaluation() {
  int count = 0;
  int only_annotated = 1;
  const auto next = [&count] { return ++count; };
  [only_annotated, &next](int parameter) {
    PUSHPOP_RANGE("r", next() + only_annotated + parameter);
  }(2);
  PUSHPOP_FUNC_RANGE(next());
  PUSHPOP_MARK(std::to_string(next()));
  PUSHPOP_COUNTER("c", next());
  std::printf("%d\n", count);
}

void counters() {
  for (int i = 0; i < 2; ++i) {
    PUSHPOP_COUNTER("depth", -i, "requests");
    PUSHPOP_COUNTER("depth", std::size_t{5});
    PUSHPOP_COUNTER_IN(lib, "depth", 0.5 + i);
    PUSHPOP_COUNTER("queue " + std::to_string(i), i);
  }
  PUSHPOP_COUNTER_IN(wide, "huge", UINT64_MAX);
}

struct Point {
  short x;
  float y;
};
PUSHPOP_DESCRIBE(Point, x, y);

struct Transfer {
  bool urgent;
  std::uint64_t bytes;
  int secret;
  Level level;
  char tag[4];
  const char* path;
  int shape[2][2];
  Point origin;
  std::array<Point, 2> corners;
};
// Out of order, and without `secret`.
PUSHPOP_DESCRIBE(Transfer, bytes, urgent, level, tag, path, shape, origin, corners);

namespace {
#pragma pack(push, 1)
struct Packed {
  std::uint8_t kind;
  double share;
};
#pragma pack(pop)
PUSHPOP_DESCRIBE(Packed, kind, share);
}  // namespace

void structs() {
  Transfer transfer{true,
                    UINT64_MAX,
                    9,
                    Level::low,
                    {'f', 'u', 'l', 'l'},
                    "/data",
                    {{1, 2}, {3, 4}},
                    {-1, 0.5F},
                    {{{1, 1.5F}, {2, 2.5F}}}};
  PUSHPOP_RANGE("transfer", transfer);
  transfer.bytes = 1;
  PUSHPOP_MARK("changed", transfer);
  PUSHPOP_RANGE_IN(lib, "point", Point{3, 4.5F}, pushpop::color_by_index(0));
  PUSHPOP_MARK("packed", Packed{7, 0.25});
}

struct Label {
  const char* text;
};
PUSHPOP_DESCRIBE(Label, text);
struct Labels {
  Label pair[2];
};
PUSHPOP_DESCRIBE(Labels, pair);

void borrowed_text() {
  char text[] = "before";
  PUSHPOP_RANGE("alone", Label{text});
  PUSHPOP_RANGE("nested", Labels{{{nullptr}, {text}}});
  text[0] = '\0';
}

#ifdef __CUDACC__
__host__ __device__ int on_both_sides(int n) {
  PUSHPOP_FUNC_RANGE(n);
  PUSHPOP_RANGE("both", n, pushpop::color_by_index(n));
  PUSHPOP_MARK_IN(lib, "both");
  return n;
}
__global__ void kernel(int* n) { *n = on_both_sides(*n); }
#endif

}  // namespace scenes

int main(int count, char** arguments) {
  using namespace scenes;
  const std::pair<std::string_view, void (*)()> all[] = {
      {"functions", functions},           {"scopes", scopes},       {"literals", literals},
      {"changing_names", changing_names}, {"odd_names", odd_names}, {"payloads", payloads},
      {"wide_payloads", wide_payloads},   {"colors", colors},       {"threads", threads},
      {"evaluation", evaluation},         {"counters", counters},   {"structs", structs},
      {"borrowed_text", borrowed_text}};
  for (int i = 1; i < count; ++i) {
    for (const auto& scene : all) {
      if (scene.first == arguments[i]) scene.second();
    }
  }
}
