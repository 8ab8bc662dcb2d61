"""The EC2 instance metadata service (IMDSv2) on loopback, serving an instance profile."""

import datetime
import json

from support.aws_front import Handler, Served

_ROLES = "/latest/meta-data/iam/security-credentials/"
_TOKEN = "metadata-session"


class _MetadataHandler(Handler):
    def do_PUT(self):
        self.answer(200, _TOKEN)

    def do_GET(self):
        if self.headers["X-aws-ec2-metadata-token"] != _TOKEN:
            self.answer(401, "")
        elif self.path == _ROLES:
            self.answer(200, "twin-role")
        elif self.path == f"{_ROLES}twin-role":
            self.answer(200, json.dumps(self.server.owner.credentials))
        else:
            self.answer(404, "")


class Metadata(Served):
    def __init__(self):
        super().__init__(_MetadataHandler)
        self.credentials = {}
        self.environment = {
            "AWS_ACCESS_KEY_ID": "",
            "AWS_SECRET_ACCESS_KEY": "",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "AWS_EC2_METADATA_DISABLED": "false",
        }

    def issue(self, key, seconds=6 * 3600):
        """Serve new credentials from now on. Returns them as an entry for `AwsFront.keys`."""
        end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)
        secret, token = f"secret-of-{key}", f"token/of+{key}=="
        self.credentials = {
            "Code": "Success",
            "AccessKeyId": key,
            "SecretAccessKey": secret,
            "Token": token,
            "Expiration": end.strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
        return {key: (secret, token)}
