#pragma once

/* Marks what the shared library exports; everything else, LLVM included, is hidden. */
#define SPECFOLD_API __attribute__((visibility("default")))
