// The standard's new and delete, for the host and its plugins. They do what libstdc++'s do, but lie
// among the host's busy code, so that a thread that has just woken touches fewer pages.
#include <cstdlib>
#include <new>

// A sanitizer brings its own, which check more.
#ifndef DAVIT_SANITIZED

[[gnu::noinline]] void* operator new(std::size_t size) {
  while (true) {
    if (void* const memory = std::malloc(size == 0 ? 1 : size)) return memory;
    const std::new_handler make_room = std::get_new_handler();
    if (make_room == nullptr) throw std::bad_alloc();
    make_room();
  }
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

#endif
