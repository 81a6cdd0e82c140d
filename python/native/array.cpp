#include "array.hpp"

namespace pushpop::python {
namespace {

/// What an exported struct points to. A consumer may move a child out, and release it later.
template <typename Struct>
struct Exported {
  explicit Exported(std::size_t child_count) : children(child_count) {
    for (Struct& child : children) child_addresses.push_back(&child);
  }
  Exported(const Exported&) = delete;
  ~Exported() {
    for (Struct& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }

  static void release(Struct* exported) {
    delete static_cast<Exported*>(exported->private_data);
    exported->release = nullptr;
  }

  std::vector<Struct> children;
  std::vector<Struct*> child_addresses;
  std::string name;
  std::vector<Buffer> buffers;
  std::vector<const void*> buffer_addresses;
};

}  // namespace

void export_schema(const Array& array, ArrowSchema& out) {
  auto owner = std::make_unique<Exported<ArrowSchema>>(array.children.size());
  owner->name = array.name;
  for (std::size_t index = 0; index < array.children.size(); ++index) {
    export_schema(array.children[index], owner->children[index]);
  }
  out = {.format = array.format,
         .name = owner->name.c_str(),
         .flags = arrow_flag_nullable,
         .n_children = std::int64_t(owner->children.size()),
         .children = owner->child_addresses.data(),
         .release = Exported<ArrowSchema>::release};
  out.private_data = owner.release();
}

void export_array(Array array, ArrowArray& out) {
  auto owner = std::make_unique<Exported<ArrowArray>>(array.children.size());
  owner->buffers = std::move(array.buffers);
  for (const Buffer& buffer : owner->buffers) owner->buffer_addresses.push_back(buffer.get());
  for (std::size_t index = 0; index < array.children.size(); ++index) {
    export_array(std::move(array.children[index]), owner->children[index]);
  }
  out = {.length = std::int64_t(array.length),
         .null_count = std::int64_t(array.null_count),
         .n_buffers = std::int64_t(owner->buffers.size()),
         .n_children = std::int64_t(owner->children.size()),
         .buffers = owner->buffer_addresses.data(),
         .children = owner->child_addresses.data(),
         .release = Exported<ArrowArray>::release};
  out.private_data = owner.release();
}

}  // namespace pushpop::python
