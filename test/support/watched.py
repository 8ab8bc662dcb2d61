"""A desk whose sender runs a policy."""

import time

from aim_teleop_ros.senders import requests
from aim_teleop_ros.senders.policy.playing import policy_script
from aim_teleop_ros.senders.policy.server import Server
from support.desk import Desk
from support.waiting import wait_for


class Watched(Desk):
    def __init__(self, url, harness=None, task="tidy up", **options):
        super().__init__(harness, script=policy_script(lambda: Server(url), task, **options))
        self.start = self.tool()
        self.each_cycle.append(lambda _: time.sleep(0.0002))  # for the server's threads
        self.sender.submit(requests.SwitchScript())

    def sees(self, condition):
        wait_for(lambda: self.wait(0.1) or condition(), what=lambda: self.sender.view.notice)

    @property
    def driver(self):
        return self.harness.converter.reference().driver
