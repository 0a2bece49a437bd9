/* Times an OpenCL driver from C, through the system's loader. bench/driver.py compares drivers.
 *
 *     bench_opencl_calls PLATFORM cpu|gpu start|launch
 *
 * PLATFORM is part of a platform's name. Each line printed is a title, a colon and microseconds.
 * It needs only a C compiler and Khronos's headers: cc -O2 opencl_calls.c -l:libOpenCL.so.1 */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { items = 64, calls = 1000, batches = 9, max_platforms = 16 };

static const char* source = "kernel void add(global int* sums, int step) {\n"
                            "  sums[get_global_id(0)] += step;\n"
                            "}\n";

typedef struct {
  cl_command_queue queue;
  cl_kernel kernel;
  cl_mem sums;
  int expected; /* In each of `sums`. */
} Job;

static void stop(const char* reason, int code) {
  fprintf(stderr, "bench_opencl_calls: %s (%d)\n", reason, code);
  exit(1);
}

#define CHECK(call)                                                                                \
  do {                                                                                             \
    const cl_int status = (call);                                                                  \
    if (status != CL_SUCCESS) stop(#call " failed", status);                                       \
  } while (0)

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (1e6 * (double)now.tv_sec) + (1e-3 * (double)now.tv_nsec);
}

static cl_device_id find_device(const char* platform_name, cl_device_type type) {
  cl_platform_id platforms[max_platforms];
  cl_uint count = 0;
  CHECK(clGetPlatformIDs(max_platforms, platforms, &count));
  for (cl_uint i = 0; i < count && i < max_platforms; ++i) {
    char name[256];
    cl_device_id device = NULL;
    CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
    if (strstr(name, platform_name) != NULL &&
        clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS)
      return device;
  }
  stop("no platform of that name has such a device", CL_DEVICE_NOT_FOUND);
  return NULL;
}

/* As programs do, it sets an argument before each launch. */
static void enqueue(Job* job, cl_event* event) {
  const size_t size = items;
  const int step = 3;
  CHECK(clSetKernelArg(job->kernel, 1, sizeof step, &step));
  CHECK(clEnqueueNDRangeKernel(job->queue, job->kernel, 1, NULL, &size, &size, 0, NULL, event));
  job->expected += step;
}

static void check_sums(const Job* job) {
  int sums[items];
  CHECK(clEnqueueReadBuffer(job->queue, job->sums, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL));
  for (int i = 0; i < items; ++i)
    if (sums[i] != job->expected) stop("a sum is wrong", sums[i]);
}

static void enqueue_only(Job* job) { enqueue(job, NULL); }

static void enqueue_and_finish(Job* job) {
  enqueue(job, NULL);
  CHECK(clFinish(job->queue));
}

static void enqueue_and_await_event(Job* job) {
  cl_event event = NULL;
  enqueue(job, &event);
  CHECK(clWaitForEvents(1, &event));
  CHECK(clReleaseEvent(event));
}

static int ascending(const void* one, const void* other) {
  const double difference = *(const double*)one - *(const double*)other;
  return (difference > 0) - (difference < 0);
}

/* The median of the batches, each of which ends with a wait. */
static void time_calls(const char* title, Job* job, void (*call)(Job*)) {
  double times[batches];
  for (int batch = 0; batch < batches; ++batch) {
    const double start = microseconds();
    for (int turn = 0; turn < calls; ++turn) call(job);
    CHECK(clFinish(job->queue));
    times[batch] = (microseconds() - start) / calls;
  }
  check_sums(job);
  qsort(times, batches, sizeof *times, ascending);
  printf("%s: %.3f\n", title, times[batches / 2]);
}

int main(int count, char** arguments) {
  if (count != 4) stop("the arguments are PLATFORM cpu|gpu start|launch", count - 1);
  const double at_first_call = microseconds();
  cl_device_id device = find_device(
      arguments[1], strcmp(arguments[2], "gpu") == 0 ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);

  /* A call that fails gives no object, and the next checked call refuses that. */
  int zeros[items] = {0};
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  Job job = {.queue = clCreateCommandQueue(context, device, 0, NULL),
             .sums = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL)};
  check_sums(&job);

  const double at_source = microseconds();
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
  job.kernel = clCreateKernel(program, "add", NULL);
  CHECK(clSetKernelArg(job.kernel, 0, sizeof(cl_mem), (const void*)&job.sums));
  enqueue_only(&job);
  check_sums(&job);
  const double at_result = microseconds();

  if (strcmp(arguments[3], "start") == 0) {
    printf("from the source: %.0f\n", at_result - at_source);
    printf("from the first call: %.0f\n", at_result - at_first_call);
  } else {
    time_calls("enqueue and finish", &job, enqueue_and_finish);
    time_calls("enqueue and wait for the event", &job, enqueue_and_await_event);
    time_calls("enqueue", &job, enqueue_only);
  }
  return 0;
}
