// While a process exits, its other threads and its own exit handlers may still call us. So the
// static objects of our libraries, LLVM's among them, are never destroyed. The linker sends their
// registrations here, and lets a plain `atexit` through.

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

using Destructor = void (*)(void*);

/// Without it, ThreadSanitizer would drop the handler's argument.
extern void* __dso_handle;
int __real___cxa_atexit(Destructor destroy, void* object, void* library);

int __wrap___cxa_atexit(Destructor /*destroy*/, void* /*object*/, void* /*library*/) { return 0; }

int __wrap_atexit(void (*handler)()) {
  const Destructor call = [](void* function) { reinterpret_cast<void (*)()>(function)(); };
  return __real___cxa_atexit(call, reinterpret_cast<void*>(handler), &__dso_handle);
}
}
// NOLINTEND(bugprone-reserved-identifier)
