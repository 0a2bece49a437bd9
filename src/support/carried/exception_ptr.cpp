// Since GCC 11, the copy constructor and the destructor of `std::exception_ptr` are inline, and
// call two members that older libraries do not export. Every library still exports the old pair.

namespace specfold::carried {

struct ExceptionPointer {
  void* object;
};

extern "C" void specfold_shared_copy(ExceptionPointer* to, const ExceptionPointer* from) noexcept;
extern "C" void specfold_shared_destroy(ExceptionPointer* pointer) noexcept;
// With their versions, these cannot bind to a copy of the inline functions.
asm(".symver specfold_shared_copy, _ZNSt15__exception_ptr13exception_ptrC1ERKS0_@CXXABI_1.3.3");
asm(".symver specfold_shared_destroy, _ZNSt15__exception_ptr13exception_ptrD1Ev@CXXABI_1.3.3");

void add_reference(const ExceptionPointer* self) noexcept
    asm("_ZNSt15__exception_ptr13exception_ptr9_M_addrefEv");
void release(ExceptionPointer* self) noexcept
    asm("_ZNSt15__exception_ptr13exception_ptr10_M_releaseEv");

void add_reference(const ExceptionPointer* self) noexcept {
  ExceptionPointer never_destroyed{};
  specfold_shared_copy(&never_destroyed, self);
}

void release(ExceptionPointer* self) noexcept { specfold_shared_destroy(self); }

} // namespace specfold::carried
