// Each use of a macro here must fail to compile, with a message that says why.
#include <pushpop/annotate.hpp>

struct nameless {};
struct Plain {
  int n;
};
struct Derived : Plain {};
struct Outer {
  nameless inner;
};
struct Names {
  std::array<char, 4> names[2];
};
PUSHPOP_DESCRIBE(Names, names);
PUSHPOP_DESCRIBE(Plain, n);
PUSHPOP_DESCRIBE(Outer, inner);

void mistakes() {
  PUSHPOP_MARK(42);
  PUSHPOP_MARK("undescribed", Derived{});
  PUSHPOP_MARK("member", Outer{});
  PUSHPOP_MARK("strings", Names{});
  PUSHPOP_MARK_IN(nameless, "domain");
  PUSHPOP_COUNTER("counter", "text");
}
