"""A real ROS node that watches and pokes the system under test."""

import contextlib
import itertools
import os
import sys

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from support.background import Background
from support.waiting import wait_for

_numbers = itertools.count()


class Probe(Background, Node):
    """Spins on a thread of its own, inside a `with` block.

    Jazzy's events executor cannot pass a message's info to a callback, so ask for that `with_info`.
    The executor that can do so is slow, because it rebuilds its wait set for each message.
    """

    def __init__(self, name=None, with_info=False):
        context = rclpy.Context()
        rclpy.init(context=context, args=[], signal_handler_options=SignalHandlerOptions.NO)
        super().__init__(name or f"probe_{os.getpid()}_{next(_numbers)}", context=context)
        kind = SingleThreadedExecutor if with_info else EventsExecutor
        with contextlib.redirect_stderr(
            sys.__stderr__
        ):  # It needs a real file, which capsys is not.
            self._spinner = kind(context=context)
        self._spinner.add_node(self)

    def cycle(self):
        self._spinner.spin_until_future_complete(rclpy.Future(), timeout_sec=0.05)

    def collect(self, kind, topic, qos=100):
        """A list that grows with the messages on `topic`."""
        messages = []
        self.create_subscription(kind, topic, messages.append, qos)
        return messages

    @contextlib.contextmanager
    def retrying(self, publisher, message):
        """Publish now and every 2 s. A subscriber drops a message until it discovers the publisher."""
        publisher.publish(message)
        timer = self.create_timer(2.0, lambda: publisher.publish(message))
        try:
            yield
        finally:
            timer.cancel()

    def drop(self, *subscriptions):
        """Unsubscribe on the spinning thread: from any other, that races with its waiting."""
        done = self._spinner.create_task(
            lambda: [self.destroy_subscription(s) for s in subscriptions]
        )
        wait_for(done.done)

    def call(self, kind, service, request=None):
        client = self.create_client(kind, service)
        wait_for(client.service_is_ready, what=service)
        future = client.call_async(request or kind.Request())
        wait_for(future.done, what=f"an answer from {service}")
        return future.result()

    def close(self):
        self._spinner.shutdown()
        self.destroy_node()
        self.context.shutdown()
