"""Connects to AWS IoT Core by MQTT5 over signed WebSockets, with the default credential chain."""

from pathlib import Path
from typing import Any

import boto3
import botocore.config
import botocore.exceptions
import botocore.session
from awscrt import auth, mqtt5
from awsiot import mqtt5_client_builder

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.twin.config import Config
from aim_teleop_ros.twin.settings import Endpoint, Settings, parse_endpoint
from aim_teleop_ros.twin.tls import trusted_certificates

_PORT = 443
_API = botocore.config.Config(connect_timeout=3, read_timeout=5, retries={"total_max_attempts": 2})
_BAD_CREDENTIALS = ("Signature", "Token", "UnrecognizedClient", "Expired")
_CREDENTIALS_ADVICE = (
    "check that the access key and secret are right and have not expired, and this machine's clock"
)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__


class AwsBroker:
    def __init__(self, settings: Settings, config: Config) -> None:
        self._settings, self._region = settings, config.region
        self._arn = f"arn:aws:iot:{config.region}:ACCOUNT"
        self.subscribe_advice = f"allow iot:Subscribe on {self._arn}:topicfilter/{config.topic}"
        receive = f"iot:Receive on {self._arn}:topic/{config.topic}"
        self.silence_advice = f"aws.region, and that the policy allows {receive}"
        self._session: Any = None
        self._ca_file = settings.ca_file
        if self._ca_file:
            trusted_certificates(self._ca_file)  # A faulty file is reported before any request.
        self._credentials: auth.AwsCredentials | None = None
        self._renewal_fault = ""

    def check_credentials(self) -> str:
        """Fetch or renew the credentials, and describe their source. Raises TeleopError on failure."""
        try:
            session = self._session
            if session is None:
                core = botocore.session.get_session()
                self._ca_file = self._ca_file or core.get_config_variable("ca_bundle")
                session = boto3.Session(botocore_session=core, region_name=self._region)
            found = session.get_credentials()
            frozen = found and found.get_frozen_credentials()
        except Exception as error:  # Each provider in the chain has errors of its own.
            raise TeleopError(
                f"the AWS credentials cannot be loaded: {_one_line(error)}; "
                "check AWS_PROFILE, or renew them (aws sso login)"
            ) from None
        if not frozen:
            raise TeleopError(
                "no AWS credentials were found; run `aws configure`, set AWS_PROFILE or attach an "
                "instance profile (source:=synthetic needs none)"
            )
        self._session = session
        self._credentials = auth.AwsCredentials(frozen.access_key, frozen.secret_key, frozen.token)
        return f"key ending in {frozen.access_key[-4:]}, from {found.method}"

    def find_endpoint(self) -> Endpoint:
        """Return the configured endpoint, or ask AWS for it. Call `check_credentials` first."""
        return parse_endpoint(self._settings.endpoint or self._describe_endpoint(), _PORT)

    def _describe_endpoint(self) -> str:
        verify = str(Path(self._ca_file).expanduser()) if self._ca_file else None
        try:
            iot = self._session.client("iot", config=_API, verify=verify)
            return str(iot.describe_endpoint(endpointType="iot:Data-ATS")["endpointAddress"])
        except botocore.exceptions.ClientError as error:
            code = error.response.get("Error", {}).get("Code", "")
            if any(word in code for word in _BAD_CREDENTIALS):
                cause = f"AWS refused the credentials ({code}); {_CREDENTIALS_ADVICE}"
            elif error.response["ResponseMetadata"].get("HTTPStatusCode") in (401, 403):
                cause = f"AWS denied it ({code}); allow iot:DescribeEndpoint on *, or set endpoint"
            else:
                cause = f"{_one_line(error)}; try again, or set endpoint"
        except (botocore.exceptions.BotoCoreError, ValueError) as error:
            cause = f"{_one_line(error)}; check the network and aws.region, or set endpoint"
        except KeyError:
            cause = "the answer names no endpoint; check any proxy on the way, or set endpoint"
        raise TeleopError(f"endpoint discovery failed: {cause}")

    def new_client(self, options: mqtt5.ClientOptions) -> mqtt5.Client:
        provider = auth.AwsCredentialsProvider.new_delegate(self._current_credentials)
        return mqtt5_client_builder.websockets_with_default_aws_signing(
            region=self._region,
            credentials_provider=provider,
            endpoint=options.host_name,
            client_options=options,
            ca_bytes=trusted_certificates(self._ca_file),
            enable_metrics_collection=False,
        )

    def _current_credentials(self) -> auth.AwsCredentials | None:
        """Give the AWS runtime credentials for a connection. An exception would print a traceback."""
        try:
            self.check_credentials()
            self._renewal_fault = ""
        except TeleopError as error:
            self._renewal_fault = str(error)
        return self._credentials

    def on_refusal(self, reason: str, during_handshake: bool) -> str:
        # boto3 never rereads a credentials file, which another program may since have renewed.
        self._session = None
        policy = f"allow iot:Connect on {self._arn}:client/isaac-sim-dt-*"
        if not during_handshake:
            return f"refused the connection ({reason}); {policy}"
        if self._renewal_fault:
            return f"refused the old credentials, and {self._renewal_fault}"
        return (
            f"refused the signed request; {_CREDENTIALS_ADVICE}; "
            f"aws.region ({self._region}) must be the endpoint's, and the policy must {policy}"
        )
