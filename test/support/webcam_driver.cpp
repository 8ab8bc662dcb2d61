// Stands in for a USB webcam's driver, under FFmpeg's real V4L2 input. Load it with LD_PRELOAD.
// The device is an ordinary file that holds the buffers. Words in its name choose its habits,
// and deleting it unplugs it. Its one size is 64 x 48, and it fills a buffer every 10 ms.
#include <linux/videodev2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ctime>

const unsigned WIDTH = 64, HEIGHT = 48, BUFFERS = 8, STRIDE = 8192, LATENCY_US = 40000;

static int fail(int number) { errno = number; return -1; }

extern "C" int ioctl(int fd, unsigned long request, void *argument) {
  static thread_local unsigned queued = 0, next = 0;
  if (_IOC_TYPE(request) != 'V') return syscall(SYS_ioctl, fd, request, argument);
  char link[32], path[4096] = {};
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  if (readlink(link, path, sizeof path - 1) < 0) return -1;
  auto is = [&](const char *habit) { return strstr(strrchr(path, '/'), habit) != nullptr; };
  if (is("(deleted)")) return fail(ENODEV);
  auto *buffer = static_cast<v4l2_buffer *>(argument);
  switch (static_cast<unsigned>(request)) {
    case VIDIOC_QUERYCAP:  // A webcam's metadata node also reports the whole device's abilities.
      static_cast<v4l2_capability *>(argument)->capabilities =
          V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case VIDIOC_G_INPUT:
      *static_cast<int *>(argument) = 0;
      return is("metadata") ? fail(ENOTTY) : 0;
    case VIDIOC_S_FMT: {
      if (is("busy")) return fail(EBUSY);
      auto &format = static_cast<v4l2_format *>(argument)->fmt.pix;
      printf("asked for %.4s at %ux%u\n", reinterpret_cast<char *>(&format.pixelformat),
             format.width, format.height);
      if (is("yuyv") || format.pixelformat != V4L2_PIX_FMT_MJPEG)
        format.pixelformat = V4L2_PIX_FMT_YUYV;
      format.width = WIDTH, format.height = HEIGHT, format.field = V4L2_FIELD_NONE;
      return 0;
    }
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM: {
      auto &capture = static_cast<v4l2_streamparm *>(argument)->parm.capture;
      capture.capability = V4L2_CAP_TIMEPERFRAME, capture.timeperframe = {1, 100};
      return 0;
    }
    case VIDIOC_REQBUFS:
      static_cast<v4l2_requestbuffers *>(argument)->count = BUFFERS;
      queued = next = 0;
      return 0;
    case VIDIOC_QUERYBUF:
      buffer->length = STRIDE, buffer->m.offset = STRIDE * buffer->index;
      return 0;
    case VIDIOC_QBUF:
      if (queued & 1 << buffer->index) return fail(EINVAL);
      queued |= 1 << buffer->index;
      return 0;
    case VIDIOC_STREAMON:
      return is("crowded") ? fail(ENOSPC) : 0;
    case VIDIOC_DQBUF: {
      do usleep(10000); while (!queued || is("hung"));
      while (!(queued & 1 << next % BUFFERS)) next++;
      buffer->index = next++ % BUFFERS, buffer->bytesused = 2 * WIDTH * HEIGHT;
      buffer->flags = next % 5 == 0 ? V4L2_BUF_FLAG_ERROR : 0;
      queued &= ~(1 << buffer->index);
      timespec now;
      clock_gettime(is("wallclock") ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
      long captured = now.tv_sec * 1000000 + now.tv_nsec / 1000 - LATENCY_US;
      buffer->timestamp = {captured / 1000000, captured % 1000000};
      return 0;
    }
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMOFF:
      return 0;
    default:
      return fail(ENOTTY);
  }
}
