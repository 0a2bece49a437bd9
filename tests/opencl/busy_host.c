/* A host that forks and exits while another of its threads compiles and launches, and that uses the
 * driver from an exit handler older than the driver. It passes by exiting with 0. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { items = 256, forks = 4 };

static cl_device_id device;
static cl_context context;
static atomic_int programs_made;
static atomic_int rounds_done;
static pid_t parent;

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "busy_host: %s\n", what);
  _exit(1);
}

/* Each program is new to every cache. */
static void compile_and_run(void) {
  const int number = ++programs_made;
  const char* source = "kernel void k(global int* p) { p[get_global_id(0)] = NUMBER; }";
  char options[32];
  snprintf(options, sizeof options, "-DNUMBER=%d", number);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  require(clBuildProgram(program, 0, NULL, options, NULL, NULL) == CL_SUCCESS, "the build failed");

  int values[items] = {0};
  const size_t size = items;
  cl_kernel kernel = clCreateKernel(program, "k", NULL);
  cl_mem buffer = clCreateBuffer(context, 0, sizeof values, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void*)&buffer);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
  require(values[0] == number && values[items - 1] == number, "the result is wrong");
  /* This one is left in flight. */
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
}

static void* keep_busy(void* unused) {
  for (;; ++rounds_done) compile_and_run();
  return unused;
}

static void await_a_whole_round(void) {
  for (const int seen = rounds_done; rounds_done < seen + 2;) usleep(1000);
}

static void at_exit(void) {
  compile_and_run();
  if (getpid() == parent) await_a_whole_round();
}

int main(void) {
  parent = getpid();
  atexit(at_exit);
  cl_platform_id platform = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS, "no CPU");
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  compile_and_run();

  pthread_t thread;
  require(pthread_create(&thread, NULL, keep_busy, NULL) == 0, "no thread");
  for (int turn = 0; turn < forks; ++turn) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      compile_and_run();
      return 0;
    }
    int status = -1;
    waitpid(child, &status, 0);
    require(status == 0, "a child failed");
  }
  return 0;
}
