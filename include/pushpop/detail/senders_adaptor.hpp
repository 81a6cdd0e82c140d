// The one sender behind push(), pop() and scoped(): it runs a Step when its predecessor completes,
// and is otherwise transparent.
#pragma once

#include <type_traits>

#include "senders_library.hpp"
#include "senders_ranges.hpp"

#if PUSHPOP_DETAIL_ENABLED
namespace pushpop::detail {
inline namespace PUSHPOP_DETAIL_MODE {

/// Asks an environment for the nearest frame. Only steps with the same `Pairing` pair up.
template <class Library, class Pairing>
struct FrameQuery {
  PUSHPOP_DETAIL_HOST_DEVICE static constexpr bool query(
      typename Library::forwarding_query) noexcept {
    return true;
  }
};

template <class Env, class Query, class... Arguments>
concept Answers = requires(const Env& env, Query tag, Arguments&&... arguments) {
  env.query(tag, static_cast<Arguments&&>(arguments)...);
};

template <class Query, class Library, class Env, class... Arguments>
concept PassesThrough =
    !std::is_same_v<Query, typename Library::on_stream_query> && Answers<Env, Query, Arguments...>;

template <class Library, class Object>
using EnvOf = std::invoke_result_t<typename Library::get_env, const Object&>;

/// The downstream environment, with one answer added.
template <class Library, class Pairing, class Base>
struct StepEnv {
  PUSHPOP_DETAIL_HOST_DEVICE Frame* query(FrameQuery<Library, Pairing>) const noexcept {
    return frame;
  }

  PUSHPOP_DETAIL_UNCHECKED
  template <class... Arguments, PassesThrough<Library, Base, Arguments...> Query>
  PUSHPOP_DETAIL_HOST_DEVICE constexpr decltype(auto) query(Query tag,
                                                            Arguments&&... arguments) const
      noexcept(noexcept(std::declval<const Base&>().query(tag, std::declval<Arguments>()...))) {
    return base.query(tag, static_cast<Arguments&&>(arguments)...);
  }

  Base base;
  Frame* frame;
};

template <class Library, class Pairing, class Receiver>
struct StepState {
  using Env = EnvOf<Library, Receiver>;

  /// On a stream, completions happen on the device, and start() launches all predecessors before
  /// it returns. The step then runs at that return.
  static constexpr bool on_stream = Answers<Env, typename Library::on_stream_query>;

  PUSHPOP_DETAIL_UNCHECKED
  PUSHPOP_DETAIL_HOST_DEVICE StepState(const SharedLabel& label, Receiver&& downstream)
      : receiver(static_cast<Receiver&&>(downstream)), step(label, nearest_frame(receiver)) {}

  PUSHPOP_DETAIL_UNCHECKED
  PUSHPOP_DETAIL_HOST_DEVICE static Frame* nearest_frame(const Receiver& downstream) noexcept {
    if constexpr (Answers<Env, FrameQuery<Library, Pairing>>) {
      return typename Library::get_env{}(downstream).query(FrameQuery<Library, Pairing>{});
    } else {
      return nullptr;
    }
  }

  PUSHPOP_DETAIL_HOST_DEVICE Receiver&& complete([[maybe_unused]] bool with_value) noexcept {
    if constexpr (!on_stream) step.run(with_value);
    return static_cast<Receiver&&>(receiver);
  }

  Receiver receiver;
  Step step;
};

template <class Library, class Pairing, class Receiver>
struct StepReceiver {
  using receiver_concept = typename Library::receiver_tag;

  PUSHPOP_DETAIL_UNCHECKED
  template <class... Values>
  PUSHPOP_DETAIL_HOST_DEVICE void set_value(Values&&... values) noexcept {
    state->complete(true).set_value(static_cast<Values&&>(values)...);
  }

  PUSHPOP_DETAIL_UNCHECKED
  template <class Error>
  PUSHPOP_DETAIL_HOST_DEVICE void set_error(Error&& error) noexcept {
    state->complete(false).set_error(static_cast<Error&&>(error));
  }

  PUSHPOP_DETAIL_UNCHECKED
  PUSHPOP_DETAIL_HOST_DEVICE void set_stopped() noexcept { state->complete(false).set_stopped(); }

  PUSHPOP_DETAIL_UNCHECKED
  PUSHPOP_DETAIL_HOST_DEVICE StepEnv<Library, Pairing, EnvOf<Library, Receiver>> get_env()
      const noexcept {
    return {typename Library::get_env{}(state->receiver), state->step.offered()};
  }

  StepState<Library, Pairing, Receiver>* state;
};

/// `Child` is a reference type.
template <class Library, class Pairing, class Child, class Receiver>
class StepOperation {
  using State = StepState<Library, Pairing, Receiver>;
  using Inner = StepReceiver<Library, Pairing, Receiver>;

 public:
  using operation_state_concept = typename Library::operation_tag;

  PUSHPOP_DETAIL_UNCHECKED
  PUSHPOP_DETAIL_HOST_DEVICE StepOperation(Child child, const SharedLabel& label,
                                           Receiver&& receiver)
      : state_(label, static_cast<Receiver&&>(receiver)),
        child_(typename Library::connect{}(static_cast<Child>(child), Inner{&state_})) {}
  // Never defined. Were it deleted, GCC would refuse to elide the move into when_all's tuple.
  PUSHPOP_DETAIL_HOST_DEVICE StepOperation(StepOperation&&) noexcept;

  PUSHPOP_DETAIL_UNCHECKED
  PUSHPOP_DETAIL_HOST_DEVICE void start() noexcept {
    child_.start();
    if constexpr (State::on_stream) state_.step.run(true);
  }

 private:
  State state_;
  std::invoke_result_t<typename Library::connect, Child, Inner> child_;
};

template <class Library, class Pairing, class Child>
class StepSender {
  template <class Self>
  using ChildOf = std::conditional_t<std::is_lvalue_reference_v<Self>, const Child&, Child>;

  // let_value adds an error completion after a sender whose connect may throw.
  template <class Reference, class Receiver>
  static constexpr bool connects_without_throwing =
      std::is_nothrow_invocable_v<typename Library::connect, Reference,
                                  StepReceiver<Library, Pairing, Receiver>>;

 public:
  using sender_concept = typename Library::sender_tag;

  StepSender(const SharedLabel& label, Child child) : label_(label), child_(std::move(child)) {}

  template <class Self, class... Env>
  PUSHPOP_DETAIL_HOST_DEVICE static constexpr auto get_completion_signatures() {
    return Library::template signatures<ChildOf<Self>, StepEnv<Library, Pairing, Env>...>();
  }

  PUSHPOP_DETAIL_UNCHECKED
  PUSHPOP_DETAIL_HOST_DEVICE EnvOf<Library, Child> get_env() const noexcept {
    return typename Library::get_env{}(child_);
  }

  PUSHPOP_DETAIL_UNCHECKED
  template <class Receiver>
  PUSHPOP_DETAIL_HOST_DEVICE StepOperation<Library, Pairing, Child&&, Receiver> connect(
      Receiver receiver) && noexcept(connects_without_throwing<Child&&, Receiver>) {
    return {static_cast<Child&&>(child_), label_, static_cast<Receiver&&>(receiver)};
  }

  PUSHPOP_DETAIL_UNCHECKED
  template <class Receiver>
  PUSHPOP_DETAIL_HOST_DEVICE StepOperation<Library, Pairing, const Child&, Receiver> connect(
      Receiver receiver) const& noexcept(connects_without_throwing<const Child&, Receiver>) {
    return {child_, label_, static_cast<Receiver&&>(receiver)};
  }

 private:
  SharedLabel label_;
  Child child_;
};

}  // namespace PUSHPOP_DETAIL_MODE
}  // namespace pushpop::detail
#endif
