#pragma once

// The buffer protocol joined the stable ABI in Python 3.11, exactly as Python 3.10 already exports
// it. These declarations let one wheel serve that version too.

#include <Python.h>

#if defined(Py_LIMITED_API) && Py_LIMITED_API < 0x030B0000
extern "C" {

struct Py_buffer {
  void* buf;
  PyObject* obj;
  Py_ssize_t len;
  Py_ssize_t itemsize;
  int readonly;
  int ndim;
  char* format;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  Py_ssize_t* suboffsets;
  void* internal;
};

PyAPI_FUNC(int) PyObject_CheckBuffer(PyObject* object);
PyAPI_FUNC(int) PyObject_GetBuffer(PyObject* object, Py_buffer* view, int flags);
PyAPI_FUNC(void) PyBuffer_Release(Py_buffer* view);
}

constexpr int PyBUF_SIMPLE = 0;
constexpr int PyBUF_WRITABLE = 0x01;
constexpr int PyBUF_FORMAT = 0x04;
constexpr int PyBUF_ND = 0x08;
constexpr int PyBUF_STRIDES = 0x10 | PyBUF_ND;
constexpr int PyBUF_C_CONTIGUOUS = 0x20 | PyBUF_STRIDES;
constexpr int PyBUF_ANY_CONTIGUOUS = 0x80 | PyBUF_STRIDES;

#ifndef Py_bf_getbuffer
#define Py_bf_getbuffer 1
#endif
#endif
