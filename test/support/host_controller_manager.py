"""Hosts the provisioned runtime's controller manager, which ships as a library with no executable.

    ./run exec python host_controller_manager.py ROBOT.urdf CONTROLLERS.yaml

The URDF needs a <ros2_control> tag, such as one for mock_components/GenericSystem. The runtime has
the joint state broadcaster and the joint trajectory controller; load them by the manager's services.
This calls C++ symbols of the pinned runtime by name, so it is for tests only.
"""

import ctypes
import sys
import threading
import time
from pathlib import Path

PERIOD = 0.01  # s
MANAGER = "_ZN18controller_manager17ControllerManager"
NEW_MANAGER = (
    f"{MANAGER}C1ESt10shared_ptrIN6rclcpp8ExecutorEERKNSt7__cxx1112basic_string"
    "IcSt11char_traitsIcESaIcEEEbSC_SC_RKNS2_11NodeOptionsE"
)
EXECUTOR = "_ZN6rclcpp9executors21MultiThreadedExecutor"
NEW_EXECUTOR = (
    f"{EXECUTOR}C1ERKNS_15ExecutorOptionsEmbNSt6chrono8durationIlSt5ratioILl1ELl1000000000EEEE"
)
INIT = "_ZN6rclcpp4initEiPKPKcRKNS_11InitOptionsENS_20SignalHandlerOptionsE"
ADD_NODE = "_ZN6rclcpp8Executor8add_nodeESt10shared_ptrINS_15node_interfaces17NodeBaseInterfaceEEb"
NO_SIGNAL_HANDLERS = 3

rcutils, rclcpp, library = (
    ctypes.CDLL(f"lib{name}.so", ctypes.RTLD_GLOBAL)
    for name in ("rcutils", "rclcpp", "controller_manager")
)
alive = []


class Allocator(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_void_p)
        for name in ("allocate", "deallocate", "reallocate", "zero_allocate", "state")
    )


def room(content=1 << 20):
    """Return memory that is never freed, by default enough for any C++ object."""
    alive.append(ctypes.create_string_buffer(content))
    return alive[-1]


def made(function, *arguments):
    """Call a constructor, or a function that returns an object, and return that object."""
    function(result := room(), *arguments)
    return result


def string(text):
    """Return a std::string."""
    data = text.encode()
    return (ctypes.c_size_t * 4)(ctypes.addressof(room(data)), len(data), len(data), 0)


def start(urdf, parameter_file):
    """Return a manager whose services are served on other threads."""
    rcutils.rcutils_get_default_allocator.restype = Allocator
    allocator = rcutils.rcutils_get_default_allocator()
    options = made(rclcpp._ZN6rclcpp11InitOptionsC1E19rcutils_allocator_s, allocator)
    words = (b"manager", b"--ros-args", b"--params-file", parameter_file.encode())
    rclcpp[INIT](len(words), (ctypes.c_char_p * len(words))(*words), options, NO_SIGNAL_HANDLERS)
    options = made(rclcpp._ZN6rclcpp15ExecutorOptionsC1Ev)
    executor = made(rclcpp[NEW_EXECUTOR], options, ctypes.c_size_t(2), False, ctypes.c_long(-1))
    manager = made(
        library[NEW_MANAGER],
        (ctypes.c_size_t * 2)(ctypes.addressof(executor), 0),  # a shared_ptr that owns nothing
        string(urdf),
        True,
        string("controller_manager"),
        string(""),
        made(library._ZN18controller_manager19get_cm_node_optionsEv),
    )
    node = made(rclcpp._ZN6rclcpp4Node23get_node_base_interfaceEv, manager)
    rclcpp[ADD_NODE](executor, node, True)
    threading.Thread(target=rclcpp[f"{EXECUTOR}4spinEv"], args=(executor,), daemon=True).start()
    return manager


def run(manager):
    period, now = made(rclcpp._ZN6rclcpp8DurationC1Eij, 0, round(PERIOD * 1e9)), room()
    steps = [
        library[f"{MANAGER}{name}ERKN6rclcpp4TimeERKNS1_8DurationE"]
        for name in ("4read", "6update", "5write")
    ]
    while True:
        rclcpp._ZNK6rclcpp4Node3nowEv(now, manager)
        for step in steps:
            step(manager, now, period)
        time.sleep(PERIOD - time.monotonic() % PERIOD)


if __name__ == "__main__":
    run(start(Path(sys.argv[1]).read_text(), sys.argv[2]))
